"""Train tiny vocabularies, and record what tokenizers, sentencepiece and transformers make of them.

Writes tests/fixtures/text/: a GGUF file for each vocabulary, ids.json and chats.json.
"""

import io
import json
from pathlib import Path
from typing import Any

import gguf
import sentencepiece
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

OUT = Path(__file__).resolve().parent.parent / "fixtures" / "text"
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CONTROLS = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
ADDED = ["<think>", "</think>"]
SIZE = 520
TEXTS = [
    "",
    " ",
    "the theory of the other thing, and then the rest of them",
    "I'll say it's THEY'RE who've   won't 'sat 'T",
    "1 12 123 1234567  890 3.14159 x2y ²½Ⅷ ٣٤ 1234 1234",
    "fn main() {\r\n\tlet x = [1, 2];\r\n\r\n    return x->y; // done!!\n}\n\n\n",
    "<p>one</p> </div> </div> </div>",
    "日本語の文章と中文，한국어。日本語",
    "👩‍👩‍👧 😀😀 flags 🇫🇷!",
    "cafe\u0301 café नमस्ते שָׁלוֹם ภาษาไทย",
    "a  b   c\u00a0\u00a0d \n \n  e\t\t f      ",
    "aaaaaaaaaaaaaaaaaaaaaaa bbbbbbb abababab",
]
UNSEEN = ["  Zebras\x00quiz\x7f ǅ 𝔘 龘\u2028there\ufeff", "the whole wholesale", "then▁the"]
CHATS = [
    [("user", "Why is the sky blue?")],
    [
        ("system", "  Be brief.\x1f\n"),
        ("user", '\n the "café" 😀 <'),
        ("assistant", "<think>\nthe theory\n</think>\n\nthe rest"),
        ("user", "and then the other one?"),
    ],
]


def write_gguf(name: str, model: str, tokens: list[str], **extra: Any) -> None:
    """Write a file that holds only a vocabulary."""

    def kind(token: str) -> int:
        special = {"<unk>": 2} | dict.fromkeys(CONTROLS, 3) | dict.fromkeys(ADDED, 4)
        return special.get(token, 6 if token.startswith("<0x") else 1)

    out = gguf.GGUFWriter(OUT / f"{name}.gguf", "llama")
    out.add_tokenizer_model(model)
    out.add_token_list(tokens)
    out.add_token_types([kind(token) for token in tokens])
    out.add_bos_token_id(tokens.index("<s>"))
    out.add_eos_token_id(tokens.index("</s>"))
    for key, value in extra.items():
        getattr(out, f"add_{key}")(value)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.close()


def train_bpe(name: str) -> Tokenizer:
    """Train the BPE tokenizer with this pre-tokenizer, or Gemma 4's."""
    split, byte_level = pre_tokenizers.Split, pre_tokenizers.ByteLevel
    to_bytes = byte_level(add_prefix_space=False, use_regex=False)
    stages = {
        "gpt-2": [byte_level(add_prefix_space=False)],
        "smollm": [pre_tokenizers.Digits(individual_digits=True), byte_level(add_prefix_space=False)],
        "qwen2": [split(Regex(LLAMA3.replace("{1,3}", "")), "isolated"), to_bytes],
        "llama-bpe": [split(Regex(LLAMA3), "isolated"), to_bytes],
        "gemma4": [split(Regex(r"\n+"), "isolated")],
    }
    is_gemma = name == "gemma4"
    tokenizer = Tokenizer(models.BPE(byte_fallback=is_gemma, ignore_merges=name == "llama-bpe"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(stages[name])
    if is_gemma:
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
    alphabet = [] if is_gemma else byte_level.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE, initial_alphabet=alphabet, max_token_length=8, show_progress=False
    )
    tokenizer.train_from_iterator(TEXTS, trainer)

    config = json.loads(tokenizer.to_str())
    vocab = config["model"]["vocab"]
    # No merge makes "Ġwhole", so only a tokenizer that takes whole words finds it.
    for token in [f"<0x{byte:02X}>" for byte in range(256)] if is_gemma else ["Ġwhole"]:
        vocab[token] = len(vocab)
    tokenizer = Tokenizer.from_str(json.dumps(config))
    tokenizer.add_special_tokens(CONTROLS)
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in ADDED])
    tokens = [tokenizer.id_to_token(i) for i in range(tokenizer.get_vocab_size())]
    merges = [" ".join(pair) for pair in config["model"]["merges"]]
    write_gguf(name, "gemma4" if is_gemma else "gpt2", tokens, token_merges=merges, tokenizer_pre=name)
    return tokenizer


def train_sentencepiece() -> Any:
    """Train a tokenizer with Llama 2's settings."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        model_type="bpe",
        vocab_size=SIZE,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        control_symbols=CONTROLS[2:],
        user_defined_symbols=ADDED,
        minloglevel=2,
    )
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tokens = [trained.id_to_piece(i) for i in range(SIZE)]
    write_gguf("sentencepiece", "llama", tokens, token_scores=[trained.get_score(i) for i in range(SIZE)])
    return trained


def render_chats(tokenizer: Tokenizer) -> list[dict[str, Any]]:
    """Put each conversation through each template, with thinking on, off and unset."""
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>")
    cases = []
    for path in sorted((OUT / "templates").glob("*.jinja")):
        for chat, thinking in [(CHATS[0], None), (CHATS[0], False), (CHATS[1], True)]:
            text = wrapped.apply_chat_template(
                [{"role": role, "content": content} for role, content in chat],
                chat_template=path.read_text(encoding="utf-8"),
                tokenize=False,
                add_generation_prompt=True,
                **({} if thinking is None else {"enable_thinking": thinking}),
            )
            ids = tokenizer.encode(text).ids
            cases.append(
                {"template": path.name, "chat": chat, "thinking": thinking, "text": text, "ids": ids}
            )
    return cases


def write_json(name: str, rows: list[dict[str, Any]]) -> None:
    """Write one row on each line."""
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    (OUT / name).write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def main() -> None:
    """Write every fixture."""
    trained = {name: train_bpe(name) for name in ["gpt-2", "smollm", "qwen2", "llama-bpe", "gemma4"]}
    pieces = train_sentencepiece()
    rows = [
        {"text": text, "sentencepiece": pieces.encode(text)}
        | {name: tokenizer.encode(text).ids for name, tokenizer in trained.items()}
        for text in TEXTS + UNSEEN
    ]
    write_json("ids.json", rows)
    write_json("chats.json", render_chats(trained["qwen2"]))


if __name__ == "__main__":
    main()
