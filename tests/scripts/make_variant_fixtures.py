"""Write tests/fixtures/variants/: transformers' logits for the small checkpoints under other settings.

`variants.json` names each variant's checkpoint, and the settings that replace its own. `NAME.f32` has the logits
of the last two positions of its `ids.json`, and `NAME.safetensors` any biases that the settings add.

usage: make_variant_fixtures.py     (needs torch and transformers 5)
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

MODELS = Path(__file__).parent.parent / "fixtures" / "models"
OUT = MODELS.parent / "variants"
SLIDING, FULL = "sliding_attention", "full_attention"
PLAIN = {"rope_type": "default", "rope_theta": 500.0}
YARN = {"rope_type": "yarn", "rope_theta": 500.0, "factor": 4.0, "original_max_position_embeddings": 512}
LINEAR = {"rope_type": "linear", "rope_theta": 500.0, "factor": 3.0}
OLD_YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512, "attn_factor": 0.5}
MISTRAL = {"model_type": "mistral", "rope_parameters": PLAIN}
QWEN_WINDOW = {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1, "layer_types": None}
RAMP = {"beta_fast": 8.0, "beta_slow": 2.0, "truncate": False}

# A name starts with the checkpoint's.
VARIANTS: dict[str, dict[str, Any]] = {
    "llama-linear": {"rope_parameters": LINEAR},
    "llama-old-linear": {"rope_parameters": None, "rope_scaling": {"type": "linear", "factor": 3.0}},
    "llama-yarn": {"rope_parameters": YARN},
    "llama-yarn-ramp": {"rope_parameters": YARN | RAMP},
    "llama-biases": {"attention_bias": True, "mlp_bias": True},
    "llama-mistral": MISTRAL | {"sliding_window": None},
    "llama-mistral-window": MISTRAL | {"sliding_window": 8},
    "llama-ministral": MISTRAL | {"sliding_window": 8, "layer_types": [FULL, SLIDING]},
    "qwen2-old-yarn": {"rope_parameters": None, "rope_theta": 1000.0, "rope_scaling": OLD_YARN},
    "qwen2-window": QWEN_WINDOW,
    "qwen3-yarn-factor": {"rope_parameters": YARN | {"attention_factor": 0.8782488562869419}},
    "qwen3-yarn-mscale": {"rope_parameters": YARN | {"factor": None, "mscale": 3.0, "mscale_all_dim": 0.5}},
    "qwen3-biases": {"attention_bias": True},
    "lfm2-yarn": {"rope_parameters": YARN},
    "gemma4-yarn": {"rope_parameters": {FULL: YARN | {"attention_factor": 1.5}, SLIDING: PLAIN}},
}


def write_variant(name: str, settings: dict[str, Any], folder: Path) -> None:
    shutil.copytree(MODELS / name.split("-")[0], folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    config.get("text_config", config).update(settings)
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    torch.manual_seed(0)
    tensors = model.state_dict()
    biases = {key: (torch.randn_like(tensors[key]) * 0.2).half() for key in sorted(report["missing_keys"])}
    if biases:
        model.load_state_dict(biases, strict=False)
        save_file(biases, OUT / f"{name}.safetensors")
    ids = json.loads((folder / "ids.json").read_text(encoding="utf-8"))
    logits = model(torch.tensor([ids])).logits[0, -2:]
    (OUT / f"{name}.f32").write_bytes(logits.numpy().astype("<f4").tobytes())


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for variant in VARIANTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_variant(*variant, Path(scratch))
    lines = (f"  {json.dumps(name)}: {json.dumps(settings)}" for name, settings in VARIANTS.items())
    (OUT / "variants.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
