"""Write tests/fixtures/models/: a very small seeded random checkpoint of each architecture.

Beside each checkpoint go transformers' answers for it: `logits.f32` at every position of `ids.json`,
and `sample.json`, a text with its token ids. `tokenizers/` holds the kinds that no checkpoint uses.

tests/fixtures/seeded/ is for larger models, whose weights are not stored: `tensors.txt` says how to draw
them, and `logits.f32` has only the positions of `positions.json`.

usage: make_model_fixtures.py models|seeded     (needs torch, transformers 5 and tokenizers)
"""

import json
import math
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

OUT = Path(__file__).parent.parent / "fixtures" / "models"
POSITIONS = 40
SEEDED = OUT.parent / "seeded"
# Both sides of the edges of the cache's pieces, and of the seeded Gemma's window.
KEPT_POSITIONS = [0, 1, 40, 127, 128, 129, 159, 160, 161, 255, 256, 257, 288, 299]
CORPUS = [
    "The sky is blue because the air scatters the shorter waves of the light more than the longer ones.",
    "It's the user that asks, and it's the assistant that answers; the system sets the tone.\n\n",
    "In 2024 there were 2024 rows, then 20240 rows:    if the row is there then return the row\n\n",
]
SAMPLE = "Then it's 20245 rows,  the café's\n\n    other ones: 日本 🙂"
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2_SPLIT = LLAMA3_SPLIT.replace("{1,3}", "")


def byte_level(splits: list[Any], merges: int, **options: bool) -> Tokenizer:
    """A byte-level BPE. GPT-2's own split applies unless `splits` has a regular expression."""
    use_regex = not any(isinstance(split, pre_tokenizers.Split) for split in splits)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=use_regex)
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, as_bytes]) if splits else as_bytes
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=256 + merges, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def split_at(pattern: str) -> list[Any]:
    return [pre_tokenizers.Split(Regex(pattern), "isolated")]


def byte_fallback(special: list[str], size: int, prefix_space: bool) -> Tokenizer:
    """A SentencePiece-style BPE: characters, with a token for each byte of any other."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    learner.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=size, show_progress=False))
    learned = json.loads(learner.to_str())["model"]
    pieces = [*special, *(f"<0x{byte:02X}>" for byte in range(256)), *learned["vocab"]]
    vocab = {piece: i for i, piece in enumerate(pieces)}
    merges = [tuple(pair) for pair in learned["merges"]]
    tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    spaces = normalizers.Replace(" ", "▁")
    if prefix_space:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), spaces])
    else:
        tokenizer.normalizer = spaces
        tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.add_special_tokens(special)
    return tokenizer


def qwen_tokenizer() -> Tokenizer:
    tokenizer = byte_level(split_at(QWEN2_SPLIT), 26)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens(["<think>", "</think>"])
    return tokenizer


@dataclass(frozen=True)
class Family:
    tokenizer: Tokenizer
    config: dict[str, Any]
    bos: str | None
    ends: tuple[str, str]  # of a text, and of a turn
    turn_start: str
    dtype: torch.dtype = torch.float16
    unused_rows: int = 0
    shard_size: str = "1GB"


def shape(layers: int, width: int, ffn: int, heads: int, kv_heads: int, **more: Any) -> dict[str, Any]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": ffn,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "max_position_embeddings": 2048,
        "tie_word_embeddings": True,
        "pad_token_id": None,
    } | more


def families() -> dict[str, Family]:
    llama3_rope = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    chatml_ends = ("<|endoftext|>", "<|im_end|>")
    sliding, full = "sliding_attention", "full_attention"
    llama = shape(2, 64, 32, 4, 2, tie_word_embeddings=False, rope_parameters=llama3_rope)
    lfm2 = shape(
        3,
        64,
        40,
        4,
        2,
        layer_types=["conv", full, "conv"],
        block_multiple_of=32,
        block_auto_adjust_ff_dim=True,
    )
    gemma4 = shape(5, 32, 32, 2, 1, head_dim=16, global_head_dim=32, sliding_window=8) | {
        "layer_types": [sliding, sliding, full, sliding, full],
        "num_kv_shared_layers": 2,
        "pad_token_id": 0,
        "use_double_wide_mlp": True,
        "hidden_size_per_layer_input": 32,
        "final_logit_softcapping": 5.0,
    }
    return {
        "llama": Family(
            byte_level(split_at(LLAMA3_SPLIT), 25, ignore_merges=True),
            llama,
            "<|begin_of_text|>",
            ("<|end_of_text|>", "<|eot_id|>"),
            "<|start_header_id|>",
        ),
        "qwen2": Family(
            qwen_tokenizer(),
            shape(2, 96, 32, 6, 2),
            None,
            chatml_ends,
            "<|im_start|>",
            unused_rows=6,
            shard_size="120KB",
        ),
        "qwen3": Family(
            qwen_tokenizer(),
            shape(2, 32, 64, 10, 2, head_dim=32),
            None,
            chatml_ends,
            "<|im_start|>",
            dtype=torch.bfloat16,
            unused_rows=2,
        ),
        "lfm2": Family(
            byte_level(split_at(LLAMA3_SPLIT), 23), lfm2, "<|startoftext|>", chatml_ends, "<|im_start|>"
        ),
        "gemma4": Family(
            byte_fallback(["<pad>", "<eos>", "<bos>", "<unk>"], 45, prefix_space=False),
            gemma4,
            "<bos>",
            ("<eos>", "<turn|>"),
            "<|turn>",
        ),
    }


def chat_template(family: Family) -> str:
    start, end = family.turn_start, family.ends[1]
    return (
        ("{{ bos_token }}" if family.bos else "")
        + f"{{% for m in messages %}}{{{{ '{start}' + m.role + '\\n' + m.content + '{end}\\n' }}}}{{% endfor %}}"
        + f"{{% if add_generation_prompt %}}{{{{ '{start}assistant\\n' }}}}{{% endif %}}"
    )


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


def write_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    ids = tokenizer.encode(SAMPLE, add_special_tokens=False).ids
    write_json(folder / "sample.json", {"text": SAMPLE, "ids": ids})


def randomise(model: Any, arch: str, dtype: torch.dtype) -> None:
    """Give every tensor values that matter, exact both in f16 and in the checkpoint's own type."""
    for name, tensor in model.state_dict().items():
        noise = torch.randn_like(tensor)
        if tensor.dim() > 1:
            values = noise * tensor.shape[-1] ** -0.5
        else:
            values = noise * 0.2 + (0.0 if name.endswith("bias") else 1.0)
        if arch == "gemma4" and "q_norm" in name:  # it does not scale its attention scores
            values *= len(tensor) ** -0.5
        tensor.copy_(values.to(dtype).half())


def new_model(arch: str, settings: dict[str, Any]) -> Any:
    if settings.get("model_type") == "gemma4_unified_text":
        unified = transformers.Gemma4UnifiedConfig(text_config=settings)
        return transformers.Gemma4UnifiedForConditionalGeneration(unified).eval()
    if arch == "gemma4":  # laid out as the published, multimodal checkpoint is
        text = settings | {"vocab_size_per_layer_input": settings["vocab_size"]}
        return transformers.Gemma4ForConditionalGeneration(transformers.Gemma4Config(text_config=text)).eval()
    config = transformers.AutoConfig.for_model(arch, **settings)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def write_checkpoint(arch: str, family: Family) -> None:
    folder, tokenizer = OUT / arch, family.tokenizer
    tokenizer.add_special_tokens([t for t in (family.bos, *family.ends, family.turn_start) if t])
    bos = tokenizer.token_to_id(family.bos) if family.bos else None
    if family.bos:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{family.bos} $A", special_tokens=[(family.bos, bos)]
        )
    ends = [tokenizer.token_to_id(token) for token in family.ends]
    vocab = tokenizer.get_vocab_size() + family.unused_rows
    settings = family.config | {"vocab_size": vocab, "bos_token_id": bos, "eos_token_id": ends[1]}

    torch.manual_seed(0)
    model = new_model(arch, settings)
    randomise(model, arch, family.dtype)
    ids = torch.randint(vocab - family.unused_rows, (1, POSITIONS))
    logits = model(ids).logits[0]

    model.generation_config.eos_token_id = ends
    model.to(family.dtype).save_pretrained(folder, max_shard_size=family.shard_size)
    (folder / "logits.f32").write_bytes(logits.numpy().astype("<f4").tobytes())
    write_json(folder / "ids.json", ids[0].tolist())
    write_tokenizer(tokenizer, folder)
    tokenizer_config = {"bos_token": family.bos, "eos_token": family.ends[1]}
    if arch.startswith("qwen"):  # the older place for a template
        tokenizer_config["chat_template"] = chat_template(family)
    else:
        (folder / "chat_template.jinja").write_text(chat_template(family), encoding="utf-8")
    write_json(folder / "tokenizer_config.json", tokenizer_config)


def write_checkpoints() -> None:
    for name, entry in families().items():
        write_checkpoint(name, entry)
    write_tokenizer(byte_level([], 27), OUT / "tokenizers" / "gpt-2")
    digits = pre_tokenizers.Digits(individual_digits=True)
    write_tokenizer(byte_level([digits], 27), OUT / "tokenizers" / "smollm")
    write_tokenizer(
        byte_fallback(["<unk>", "<s>", "</s>"], 56, prefix_space=True), OUT / "tokenizers" / "spm"
    )


def seeded_shapes() -> dict[str, dict[str, Any]]:
    """A name starts with the architecture, whose small checkpoint lends its tokenizer."""
    sliding, full = "sliding_attention", "full_attention"
    llama3_rope = families()["llama"].config["rope_parameters"]
    lfm2 = {"layer_types": ["conv", full], "block_auto_adjust_ff_dim": False}
    gemma4 = shape(3, 64, 32, 4, 2, head_dim=16, global_head_dim=32, sliding_window=160) | {
        "layer_types": [sliding, full, full],
        "attention_k_eq_v": True,
        "num_global_key_value_heads": 1,
        "hidden_size_per_layer_input": 0,
        "pad_token_id": 0,
    }
    return {
        "llama-long": shape(2, 288, 32, 2, 1, head_dim=16, rope_parameters=llama3_rope),
        "qwen2-wide-ffn": shape(1, 64, 4864, 2, 1),
        "qwen3-wide-stream": shape(1, 4128, 32, 2, 1, head_dim=16),
        "lfm2-long": shape(2, 288, 32, 6, 1, **lfm2),
        "gemma4-keys-as-values": gemma4,
        "gemma4-unified": {key: value for key, value in gemma4.items() if key != "hidden_size_per_layer_input"}
        | {"model_type": "gemma4_unified_text"},
    }


def seeded_codes() -> Iterator[int]:
    """Integers from -127 to 127, as `Random::code` in tests/platforms draws them."""
    state = 0
    while True:
        state = (state * 6364136223846793005 + 1) % 2**64
        yield max((state >> 56) - 128, -127)


def offset_and_shift(arch: str, name: str, dims: list[int]) -> tuple[int, int]:
    """A value is `offset + code / 2**shift`, so a matrix is exact in F16, BF16 and Q8_0."""
    if len(dims) > 1:
        return 0, round(math.log2(74 * dims[-1] ** 0.5))  # 74 is the codes' RMS
    if arch == "gemma4" and "q_norm" in name:  # it does not scale its attention scores
        return 0, 8
    return (0 if name.endswith("bias") else 1), 8


def write_seeded(name: str, settings: dict[str, Any]) -> None:
    arch, folder = name.split("-")[0], SEEDED / name
    vocab = Tokenizer.from_file(str(OUT / arch / "tokenizer.json")).get_vocab_size()
    model = new_model(arch, settings | {"vocab_size": vocab, "bos_token_id": None, "eos_token_id": None})
    codes, lines = seeded_codes(), []
    for key, tensor in model.state_dict().items():
        if key == "lm_head.weight":  # it is the embedding
            continue
        dims = list(tensor.shape)
        offset, shift = offset_and_shift(arch, key, dims)
        drawn = torch.tensor([next(codes) for _ in range(tensor.numel())])
        tensor.copy_(offset + drawn.reshape(dims) / 2**shift)
        lines.append(" ".join(map(str, [key, offset, shift, *dims])) + "\n")
    torch.manual_seed(0)
    ids = torch.randint(vocab, (1, KEPT_POSITIONS[-1] + 1))
    logits = model(ids).logits[0, KEPT_POSITIONS]

    model.config.save_pretrained(folder)
    (folder / "tensors.txt").write_text("".join(lines), encoding="utf-8")
    (folder / "logits.f32").write_bytes(logits.numpy().astype("<f4").tobytes())
    write_json(folder / "ids.json", ids[0].tolist())
    write_json(folder / "positions.json", KEPT_POSITIONS)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    if sys.argv[1:] == ["models"]:
        shutil.rmtree(OUT, ignore_errors=True)
        write_checkpoints()
    elif sys.argv[1:] == ["seeded"]:
        for seeded in seeded_shapes().items():
            write_seeded(*seeded)
    else:
        sys.exit(__doc__)
