"""Write a very small seeded model of each family that has no stored checkpoint, to tests/fixtures/seeded/.

Each `config.json` is written here, in the manner of the family's published ones: with their wrappers, their
older keys, and without what they leave to defaults. transformers then loads the folder from disk, so the
tensors have the names that they have in files.

usage: make_family_fixtures.py [NAME...]     (needs torch, transformers 5 and tokenizers)
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from make_model_fixtures import OUT, SEEDED, offset_and_shift, seeded_codes, shape, write_json
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

Settings = dict[str, Any]

WINDOW = 8
# Both sides of the window, and of the context that the scaled RoPEs started with.
POSITIONS = [0, 1, 7, 8, 9, 16, 33, 47]
VOCABULARY = Tokenizer.from_file(str(OUT / "llama" / "tokenizer.json")).get_vocab_size()
# One tensor of each of these is kept, for the importer to skip.
UNUSED_PARTS = ("vision_tower.", "visual.", "multi_modal_projector.")
FULL, SLIDING = "full_attention", "sliding_attention"


def text(model_type: str, layers: int = 2, width: int = 64, **more: Any) -> Settings:
    tokens = {"vocab_size": VOCABULARY, "bos_token_id": None, "eos_token_id": None}
    return {"model_type": model_type} | shape(layers, width, 32, width // 16, width // 32) | tokens | more


def wrapped(model_type: str, settings: Settings, **vision: Any) -> Settings:
    return {
        "model_type": model_type,
        "tie_word_embeddings": settings["tie_word_embeddings"],
        "text_config": settings,
        "vision_config": {"hidden_size": 8, "intermediate_size": 8, "patch_size": 2} | vision,
    }


def gemma3() -> Settings:
    settings = text("gemma3_text", head_dim=16, query_pre_attn_scalar=24, sliding_window=WINDOW) | {
        "sliding_window_pattern": 2,
        "rope_local_base_freq": 100.0,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
    }
    for left_to_default in ("num_attention_heads", "num_key_value_heads", "max_position_embeddings"):
        del settings[left_to_default]
    settings["hidden_size"] = 32
    return wrapped("gemma3", settings, num_hidden_layers=1, num_attention_heads=1, image_size=32)


def mistral3() -> Settings:
    rope = {
        "rope_type": "yarn",
        "rope_theta": 1e4,
        "factor": 128.0,
        "original_max_position_embeddings": 16,
        "mscale": 1.0,
        "mscale_all_dim": 1.0,
        "llama_4_scaling_beta": 0.3,
    }
    settings = text("ministral3", 1, head_dim=16, rope_parameters=rope, tie_word_embeddings=False)
    return wrapped("mistral3", settings, num_hidden_layers=1, num_attention_heads=1, head_dim=8)


def phi3(original_context: int, window: int) -> Settings:
    factors = {"short_factor": [1, 1.5, 1.5, 2, 2, 2.5], "long_factor": [1.25, 2, 4, 8, 16, 32]}
    return text("phi3", 1, partial_rotary_factor=0.75, sliding_window=window) | {
        "original_max_position_embeddings": original_context,
        "rope_scaling": {"type": "longrope"} | factors,
    }


def qwen35(model_type: str, **more: Any) -> Settings:
    rope = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 0.25}
    settings = text(f"{model_type}_text", 2, 32, head_dim=32, **more) | {
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 6,
        "linear_key_head_dim": 32,
        "linear_value_head_dim": 32,
        "rope_parameters": rope | {"mrope_section": [2, 1, 1], "mrope_interleaved": True},
    }
    return wrapped(model_type, settings, depth=1, num_heads=1, out_hidden_size=32, num_position_embeddings=4)


def configs() -> dict[str, Settings]:
    experts = {"num_experts": 5, "moe_intermediate_size": 32}
    routed = experts | {"num_experts_per_tok": 3}
    multipliers: Settings = {
        "embedding_multiplier": 12.0,
        "residual_multiplier": 0.22,
        "attention_multiplier": 0.4,
        "logits_scaling": 8.0,
    }
    gemma4 = text("gemma4_text", 2, 32, head_dim=16, global_head_dim=32, sliding_window=WINDOW) | {
        "layer_types": [SLIDING, FULL],
        "attention_k_eq_v": True,
        "num_global_key_value_heads": 1,
        "hidden_size_per_layer_input": 0,
        "enable_moe_block": True,
        "top_k_experts": 3,
    }
    hybrid = ["linear_attention", FULL]
    return {
        "gemma3": gemma3(),
        "smollm3": text("smollm3", 4, 32, no_rope_layers=[1, 1, 1, 0], rope_theta=5e3),
        "granite": text("granite", 1, rope_theta=5e3, rope_scaling=None, **multipliers),
        "mistral3": mistral3(),
        "phi3": phi3(original_context=16, window=262144),
        "phi3-short": phi3(original_context=512, window=WINDOW),
        "qwen35": qwen35("qwen3_5", full_attention_interval=2),
        "lfm3": text("lfm3", 3, 32, head_dim=16, sliding_window=WINDOW, layer_types=[SLIDING, "conv", FULL]),
        "qwen3moe": text("qwen3_moe", 2, 32, head_dim=16, norm_topk_prob=True, **routed),
        "qwen35moe": qwen35("qwen3_5_moe", layer_types=hybrid, shared_expert_intermediate_size=64, **routed),
        "lfm2moe": text("lfm2_moe", 3, 32, layer_types=["conv", FULL, "conv"], num_dense_layers=1, **routed),
        "gemma4-experts": gemma4 | experts,
    }


def stored_shapes(name: str, kind: Any, folder: Path) -> dict[str, list[int]]:
    """The tensors as transformers saves them. Qwen3.5's experts are published stacked, as it holds them."""
    model = kind.from_config(transformers.AutoConfig.from_pretrained(folder))
    model.save_pretrained(folder / "saved", save_original_format=name != "qwen35moe")
    shapes, unused = {}, set()
    for key, tensor in sorted(load_file(folder / "saved" / "model.safetensors").items()):
        part = next((part for part in UNUSED_PARTS if part in key), None)
        if part is None or part not in unused:
            shapes[key] = list(tensor.shape)
        unused.add(part)
    return shapes | ({"mtp.fc.weight": [2, 2]} if name.startswith("qwen35") else {})


def write_family(name: str, config: Settings, scratch: Path) -> None:
    folder = SEEDED / name
    folder.mkdir(exist_ok=True)
    for place in (folder, scratch):
        (place / "config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    is_wrapped = "text_config" in config
    kind = transformers.AutoModelForImageTextToText if is_wrapped else transformers.AutoModelForCausalLM

    codes, lines, tensors = seeded_codes(), [], {}
    for key, dims in stored_shapes(name, kind, scratch).items():
        offset, shift = offset_and_shift(name.split("-")[0], key, dims)
        is_less_one = name.startswith(("gemma3", "qwen35")) and "linear_attn.norm" not in key
        if len(dims) == 1 and is_less_one:
            offset = -2 if key.endswith("A_log") else 0  # so that a state lasts for some tokens
        drawn = torch.tensor([next(codes) for _ in range(torch.Size(dims).numel())])
        tensors[key] = offset + drawn.reshape(dims) / 2**shift
        lines.append(" ".join(map(str, [key, offset, shift, *dims])) + "\n")
    save_file(tensors, scratch / "model.safetensors")
    model, report = kind.from_pretrained(scratch, dtype=torch.float32, output_loading_info=True)
    assert all(any(part in key for part in UNUSED_PARTS) for key in report["missing_keys"]), report

    torch.manual_seed(0)
    ids = torch.randint(VOCABULARY, (1, POSITIONS[-1] + 1))
    logits = model.eval()(input_ids=ids).logits[0, POSITIONS]
    (folder / "tensors.txt").write_text("".join(lines), encoding="utf-8")
    (folder / "logits.f32").write_bytes(logits.numpy().astype("<f4").tobytes())
    write_json(folder / "ids.json", ids[0].tolist())
    write_json(folder / "positions.json", POSITIONS)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    known = configs()
    if not set(sys.argv[1:]) <= set(known):
        sys.exit(f"{__doc__}\nNAME: {', '.join(known)}")
    for chosen in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory() as temporary:
            write_family(chosen, known[chosen], Path(temporary))
