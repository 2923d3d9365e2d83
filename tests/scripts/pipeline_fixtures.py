"""Record what the tokenizers library makes of the steps that published checkpoints have.

Writes tests/fixtures/text/pipelines.json. Its two vocabularies are trained with no split, so that their
merges cross every place where a split might cut. Also writes whole_tokenizers.json, with WordPiece and with
added tokens that are like those of Phi and Gemma 3.
"""

import json
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

OUT = Path(__file__).resolve().parent.parent / "fixtures" / "text"
SAMPLES = [
    "It's camelCase, I'LL say: HTTPServer éÉa  12345 x\n\n",
    " a./\n/b  \r\n  c cafe\u0301s 字a。한 $5+`x`  ",
]
TEXTS = [*SAMPLES, "a whole", "a<s>a <s> a", "<s>a<think>a", " a", "<\uff5cUser\uff5c>a"]
WORDPIECE_TEXTS = [
    "",
    "The th\xe9 CAF\xc9S cafe\u0301s, caf\xe9! \u0130s \u039f\u03a3",
    "a\u5b57b \u5b57\u9f98 \uf900 \ud55c \u304c\u3002\U0002b820a",
    "a \U0001f600 b\U0001f600 \U0001f600\u200d\U0001f600\ufe0f",
    "a\x00b\x0bc\x85a\xadb\ufffd\ue000c\ta\r\nb\xa0c\u2028a \u0378",
    "a$b##c \u2014a\u2026 \u20aca \u2581 a\u2581",
    f"abz ab {'abc' * 33}a {'abc' * 33}ab {'e' + chr(0x301) * 200}",
    "[CLS] a[SEP]b [sep] anew-word NEW-WORD",
]
MARKED_TEXTS = ["<s> a \n<|user|>\n a \u3000<|end|>\u3000\n<|endoftext|> a</s> ", "a  c\n\n    a "]

ENDINGS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
BEFORE = r"[^\r\n\p{L}\p{N}]?"
SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
ASIAN = "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"
SIGNS = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+"
CASED = (
    "\\s?[A-Za-z\xb5\xc0-\xd6\xd8-\xf6\xf8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af\u0370-\u0373\u0376"
    "\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f"
    "\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b"
    "\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59"
    "\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3"
    "\u1fd6-\u1fdb\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124"
    "\u2126\u2128\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    "\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    "\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U0001044f"
    "\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2\U00010cc0-\U00010cf2"
    "\U000118a0-\U000118df\U0001e900-\U0001e943]+"
)


def gpt4(digits: str) -> str:
    return rf"{ENDINGS}|{BEFORE}\p{{L}}+|\p{{N}}{digits}|{SYMBOLS}[\r\n]*|{SPACES}"


def by_case(ending: str, digits: str) -> str:
    words = f"{BEFORE}{UPPER}*{LOWER}+{ending}|{BEFORE}{UPPER}+{LOWER}*{ending}"
    return rf"{words}|\p{{N}}{digits}|{SYMBOLS}[\r\n/]*|{SPACES}"


def byte_level(*steps: Any) -> Any:
    """A string stands for a split at each of its matches."""
    splits = [pre_tokenizers.Split(Regex(s), "isolated") if isinstance(s, str) else s for s in steps]
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([*splits, to_bytes])


def byte_level_cases() -> list[tuple[str, bool, Any]]:
    """The name that GGUF has for it, `ignore_merges`, and the pre-tokenizer."""
    lfm25 = (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s"
    )
    possessive = (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}"
        r"| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
    )
    qwen35 = rf"{ENDINGS}|{BEFORE}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{SPACES}"
    gpt4o = pre_tokenizers.Split(Regex(by_case(f"{ENDINGS}?", "{1,3}")), "removed", invert=True)
    digit, digits = (pre_tokenizers.Digits(individual_digits=alone) for alone in (True, False))
    return [
        ("llama-bpe", True, byte_level(gpt4("{1,3}"))),
        ("smaug-bpe", False, byte_level(gpt4("{1,3}"))),
        ("smaug-bpe", False, byte_level(lfm25)),
        ("qwen2", True, byte_level(possessive)),
        ("qwen35", False, byte_level(qwen35)),
        ("tekken", True, byte_level(by_case("", ""))),
        ("tekken", False, byte_level(by_case("", ""))),
        ("gpt-4o", False, byte_level(gpt4o)),
        ("minicpm5", True, byte_level(r"\p{N}{1,3}", gpt4("+"))),
        ("deepseek-coder", False, byte_level("[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", ASIAN, digit)),
        ("deepseek-llm", False, byte_level("[\r\n]", CASED, SIGNS, r"\s+$", ASIAN, digits)),
    ]


def train(pre_tokenizer: Any, alphabet: list[str], unmerged: list[str], *, byte_fallback: bool) -> Any:
    """The contents of a `tokenizer.json`, with the `unmerged` tokens that no merge makes."""
    tokenizer = Tokenizer(models.BPE(byte_fallback=byte_fallback))
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, max_token_length=4, show_progress=False)
    tokenizer.train_from_iterator(SAMPLES, trainer)
    config = json.loads(tokenizer.to_str())
    for token in unmerged:
        config["model"]["vocab"][token] = len(config["model"]["vocab"])
    tokenizer = Tokenizer.from_str(json.dumps(config))
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in ["<think>", "<\uff5cUser\uff5c>"]])
    return json.loads(tokenizer.to_str())


def record(base: Any, name: str, ignore_merges: bool, pre_tokenizer: Any) -> dict[str, Any]:
    tokenizer = Tokenizer.from_str(json.dumps(base))
    tokenizer.pre_tokenizer, tokenizer.model.ignore_merges = pre_tokenizer, ignore_merges
    return {
        "name": name,
        "ignore_merges": ignore_merges,
        "pre_tokenizer": json.loads(tokenizer.to_str())["pre_tokenizer"],
        "ids": [tokenizer.encode(text).ids for text in TEXTS],
    }


def wordpiece(*, lowercase: bool, strip_accents: bool | None) -> Tokenizer:
    letters = "abcefhistACEFST\xe9\xc9\u03bf\u03c3\u03c2\u5b57\u8c48\u1112\u1161\u11ab\ud55c\u304b\U0001f600"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters)]
    pieces += [*",!$#[]\u2014\u3002\u2581", "##\u2581", "the", "The", "caf", "cafe", "##es", "ab", "##abc"]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase, strip_accents=strip_accents)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(pieces[:4])
    tokenizer.add_tokens(["new-word"])
    return tokenizer


def with_markers(base: Any, normalizer: Any, pre_tokenizer: Any, *, lstrip: bool) -> Tokenizer:
    """With Phi's markers, most of which take the white space after them."""
    tokenizer = Tokenizer.from_str(json.dumps(base))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    trimming = ["</s>", "<|user|>", "<|end|>", "<|placeholder1|>"]
    tokenizer.add_special_tokens([AddedToken(token, lstrip=lstrip, rstrip=True) for token in trimming])
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def whole_tokenizers(of_bytes: Any, of_text: Any) -> list[dict[str, Any]]:
    mark_spaces = normalizers.Replace(" ", "\u2581")
    gemma3 = Tokenizer.from_str(json.dumps(of_text))
    gemma3.normalizer, gemma3.pre_tokenizer = mark_spaces, pre_tokenizers.Split(" ", "merged_with_previous")
    runs = ["\u2581\u2581", "\n\n", "</s>", "</blockquote>"]
    gemma3.add_tokens([AddedToken(token, normalized=False) for token in runs])
    prefixed = normalizers.Sequence([normalizers.Prepend("\u2581"), mark_spaces])
    cases = [
        ("uncased", wordpiece(lowercase=True, strip_accents=None), WORDPIECE_TEXTS),
        ("cased", wordpiece(lowercase=False, strip_accents=None), WORDPIECE_TEXTS),
        ("uncased with accents", wordpiece(lowercase=True, strip_accents=False), WORDPIECE_TEXTS),
        ("cased without accents", wordpiece(lowercase=False, strip_accents=True), WORDPIECE_TEXTS),
        ("phi3", with_markers(of_text, prefixed, None, lstrip=False), MARKED_TEXTS),
        ("phi4", with_markers(of_bytes, None, byte_level(gpt4("{1,3}")), lstrip=True), MARKED_TEXTS),
        ("gemma3", gemma3, MARKED_TEXTS),
    ]
    return [
        {
            "name": name,
            "tokenizer": json.loads(tokenizer.to_str()),
            "texts": texts,
            "ids": [tokenizer.encode(text, add_special_tokens=False).ids for text in texts],
        }
        for name, tokenizer, texts in cases
    ]


def write_json(name: str, rows: list[dict[str, Any]]) -> None:
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    (OUT / name).write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def main() -> None:
    metaspace = [
        pre_tokenizers.Metaspace(prepend_scheme=s, split=False) for s in ("never", "first", "always")
    ]
    of_bytes = train(byte_level(), pre_tokenizers.ByteLevel.alphabet(), ["Ġwhole"], byte_fallback=False)
    of_text = train(metaspace[0], [], [f"<0x{byte:02X}>" for byte in range(256)], byte_fallback=True)
    groups = [
        (of_bytes, byte_level_cases()),
        (of_text, [("default", False, step) for step in metaspace]),
    ]
    rows = [
        {"tokenizer": base, "texts": TEXTS, "cases": [record(base, *case) for case in cases]}
        for base, cases in groups
    ]
    write_json("pipelines.json", rows)
    write_json("whole_tokenizers.json", whole_tokenizers(of_bytes, of_text))


if __name__ == "__main__":
    main()
