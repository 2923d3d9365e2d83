"""Write very small seeded encoders to tests/fixtures/seeded/, and what transformers makes of some texts.

`results.f32` has each text's mean hidden state, or a cross-encoder's score of each text against the first text
and then against the last. tests/fixtures/pooled/qwen3.f32 has a decoder's mean hidden state, and its last.

usage: make_encoder_fixtures.py     (needs torch, transformers 5 and tokenizers)
"""

import json
import string
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from make_model_fixtures import OUT, SEEDED, offset_and_shift, seeded_codes, write_json
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

Settings = dict[str, Any]

POSITIONS = 160
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "cat", "sleep", "##ing", "東", "京", *".,?!"]
PIECES += [start + letter for start in ("", "##") for letter in string.ascii_lowercase]
# The last but one is past a piece of the cache, and the last does not fit.
TEXTS = ["Is the cat sleeping?", "Crème brûlée, 東京 😀!", "", "a", "the quick cat. " * 17, "a lazy dog, " * 22]
SIZES: Settings = {
    "vocab_size": len(PIECES),
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": POSITIONS,
}
# As Nomic's own code has them.
NOMIC: Settings = {
    "model_type": "nomic_bert",
    "vocab_size": len(PIECES),
    "n_embd": 32,
    "n_inner": 64,
    "n_layer": 2,
    "n_head": 2,
    "n_positions": 8192,
    "max_trained_positions": POSITIONS,
    "activation_function": "swiglu",
    "layer_norm_epsilon": 1e-3,
    "rotary_emb_base": 500,
    "rotary_emb_fraction": 1.0,
    "prenorm": False,
}


def new_tokenizer() -> Tokenizer:
    ids = {piece: index for index, piece in enumerate(PIECES)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    tokenizer.add_special_tokens(PIECES[:4])
    return tokenizer


def write_floats(path: Path, rows: list[Any]) -> None:
    path.write_bytes(torch.cat(rows).numpy().astype("<f4").tobytes())


def seeded_model(name: str, kind: Any, config: Any, stated: Settings) -> Any:
    """Writes a model's description, and loads it from a file with its weights."""
    codes, lines, tensors = seeded_codes(), [], {}
    with tempfile.TemporaryDirectory() as scratch:
        kind.from_config(config).save_pretrained(scratch)
        weights = Path(scratch) / "model.safetensors"
        for key, tensor in sorted(load_file(weights).items()):
            dims = list(tensor.shape)
            offset, shift = offset_and_shift(name, key, dims)
            drawn = torch.tensor([next(codes) for _ in range(tensor.numel())])
            tensors[key] = offset + drawn.reshape(dims) / 2**shift
            lines.append(" ".join(map(str, [key, offset, shift, *dims])) + "\n")
        save_file(tensors, weights)
        model, report = kind.from_pretrained(scratch, dtype=torch.float32, output_loading_info=True)
    assert not report["missing_keys"], report
    (SEEDED / name).mkdir(exist_ok=True)
    (SEEDED / name / "config.json").write_text(json.dumps(stated, indent=2) + "\n", encoding="utf-8")
    (SEEDED / name / "tensors.txt").write_text("".join(lines), encoding="utf-8")
    if stated["model_type"] == "bert":  # for the command's tests, which cannot draw weights
        save_file({key: it.half() for key, it in tensors.items()}, SEEDED / name / "model.safetensors")
    return model.eval()


def write_encoders() -> None:
    tokenizer = new_tokenizer()
    (SEEDED / "bert").mkdir(exist_ok=True)
    write_json(SEEDED / "bert" / "tokenizer.json", json.loads(tokenizer.to_str()))
    write_json(SEEDED / "bert" / "tokenizer_config.json", {"do_lower_case": True})
    write_json(SEEDED / "bert" / "texts.json", TEXTS)
    tokenizer.enable_truncation(POSITIONS)

    def run(model: Any, *texts: str) -> Any:
        encoded = tokenizer.encode(*texts)
        return model(input_ids=torch.tensor([encoded.ids]), token_type_ids=torch.tensor([encoded.type_ids]))

    bert = {"model_type": "bert"} | SIZES
    rope = {"rope_type": "default", "rope_theta": 500.0}
    nomic = transformers.NomicBertConfig(**SIZES, layer_norm_eps=1e-3, rope_parameters=rope)
    for name, config, stated in [("bert", transformers.BertConfig(**SIZES), bert), ("nomic-bert", nomic, NOMIC)]:
        model = seeded_model(name, transformers.AutoModel, config, stated)
        write_floats(SEEDED / name / "results.f32", [run(model, it).last_hidden_state[0].mean(0) for it in TEXTS])

    kind, config = transformers.AutoModelForSequenceClassification, transformers.BertConfig(**SIZES, num_labels=1)
    model = seeded_model("bert-cross", kind, config, bert | {"id2label": {"0": "LABEL_0"}})
    scores = [run(model, query, text).logits[0] for query in (TEXTS[0], TEXTS[-1]) for text in TEXTS]
    write_floats(SEEDED / "bert-cross" / "results.f32", scores)


def write_decoder() -> None:
    model = transformers.AutoModel.from_pretrained(OUT / "qwen3", dtype=torch.float32).eval()
    ids = json.loads((OUT / "qwen3" / "ids.json").read_text(encoding="utf-8"))
    states = model(input_ids=torch.tensor([ids])).last_hidden_state[0]
    (OUT.parent / "pooled").mkdir(exist_ok=True)
    write_floats(OUT.parent / "pooled" / "qwen3.f32", [states.mean(0), states[-1]])


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    write_encoders()
    write_decoder()
