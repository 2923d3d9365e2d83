"""Compare `quernel tokenize` with llama.cpp's `llama-tokenize`: the ids, and the CPU time of each process.

The text is made of Python's own library and of seeded runs of many scripts. A vocabulary that has llama.cpp's
test vectors beside it, in `.inp` and `.out` files, is checked against those too.
"""

import argparse
import json
import random
import resource
import struct
import subprocess
import sys
import sysconfig
import tempfile
import unicodedata
from pathlib import Path

BLOCKS = [
    (0x01, 0x7F),
    (0xA0, 0x36F),
    (0x370, 0x52F),
    (0x590, 0x6FF),
    (0x900, 0xE7F),
    (0x2000, 0x27BF),
    (0x3000, 0x30FF),
    (0x4E00, 0x9FFF),
    (0xAC00, 0xD7A3),
    (0x1D400, 0x1D7FF),
    (0x1F300, 0x1FAFF),
]
JOINS = [
    "",
    " ",
    " ",
    "  ",
    "\n",
    "\r\n",
    "\n" * 40,
    " \n ",
    "\t",
    "'s",
    "'LL ",
    " 12345",
    "> </",
    "<|im_end|>",
]


def corpus() -> str:
    """About 3 MB of prose, code and scripts."""
    library = Path(sysconfig.get_path("stdlib"))
    prose = (library / "pydoc_data" / "topics.py").read_text(encoding="utf-8")
    code = "".join(path.read_text(encoding="utf-8") for path in sorted(library.glob("*.py")))[:1_500_000]
    rng = random.Random(1)
    blocks = [[chr(c) for c in range(a, b + 1) if unicodedata.category(chr(c)) != "Cn"] for a, b in BLOCKS]
    runs = ("".join(rng.choices(rng.choice(blocks), k=rng.randint(1, 6))) for _ in range(70_000))
    return prose + code + "".join(run + rng.choice(JOINS) for run in runs)


def run(command: list[str]) -> tuple[list[int], float]:
    """The ids that a command prints, and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, capture_output=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(output), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def differs(ours: list[int], theirs: list[int]) -> bool:
    """Whether the ids differ, which is also printed."""
    if ours != theirs:
        at = next(i for i, (a, b) in enumerate(zip([*ours, -1], [*theirs, -2])) if a != b)
        print(f"  DIFFERENT at {at}: {ours[at : at + 8]} against {theirs[at : at + 8]}")
    return ours != theirs


def vectors(model: Path) -> list[tuple[bytes, list[int]]]:
    """The texts and ids of the test vectors beside a vocabulary."""
    texts, ids = Path(f"{model}.inp"), Path(f"{model}.out")
    if not texts.exists():
        return []
    rows = [[int(word) for word in line.split()] for line in ids.read_text().splitlines()]
    separator = b"\n__ggml_vocab_test__\n"
    return list(zip(texts.read_bytes().removesuffix(separator).split(separator), rows, strict=True))


def renamed(model: Path, name: str, folder: Path) -> Path:
    """A copy of a file without tensors, with another `tokenizer.ggml.pre`."""
    before, key, after = model.read_bytes().partition(b"tokenizer.ggml.pre" + struct.pack("<I", 8))
    (length,) = struct.unpack_from("<Q", after)
    copy = folder / f"{model.stem}-as-{name}.gguf"
    copy.write_bytes(before + key + struct.pack("<Q", len(name)) + name.encode() + after[8 + length :])
    return copy


def main() -> None:
    """Print a line for each vocabulary, and fail if any differs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quernel")
    parser.add_argument("llama_tokenize")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--pre-tokenizer", action="append", help="try each vocabulary under this name")
    args = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        text, sample = Path(folder) / "corpus.txt", Path(folder) / "sample.txt"
        print(text.write_bytes(corpus().encode()), "bytes")
        flags = ["-f", str(text), "--ids", "--no-bos", "--no-escape", "--no-parse-special", "--log-disable"]
        models = [Path(model) for model in args.models]
        if args.pre_tokenizer:
            models = [renamed(model, name, Path(folder)) for model in models for name in args.pre_tokenizer]
        for model in models:
            ours, our_time = run([args.quernel, "tokenize", str(model), "-f", str(text)])
            theirs, their_time = run([args.llama_tokenize, "-m", str(model), *flags])
            cases = vectors(model)
            times = f"{our_time:.2f} s against {their_time:.2f} s"
            print(f"{model.name}: {len(ours)} ids, {times}; {len(cases)} test vectors")
            failed |= differs(ours, theirs)
            for case, expected in cases:
                sample.write_bytes(case)
                failed |= differs(run([args.quernel, "tokenize", str(model), "-f", str(sample)])[0], expected)
    sys.exit(failed)


if __name__ == "__main__":
    main()
