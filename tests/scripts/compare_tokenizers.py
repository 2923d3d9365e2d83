"""Compare `quernel tokenize` with llama.cpp's `llama-tokenize`: the ids, and the CPU time of each process.

The text is made of Python's own library and of seeded runs of many scripts.
"""

import argparse
import json
import random
import resource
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


def main() -> None:
    """Print a line for each vocabulary, and fail if any differs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quernel")
    parser.add_argument("llama_tokenize")
    parser.add_argument("models", nargs="+")
    args = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder) / "corpus.txt"
        print(text.write_bytes(corpus().encode()), "bytes")
        flags = ["-f", str(text), "--ids", "--no-bos", "--no-escape", "--no-parse-special", "--log-disable"]
        for model in args.models:
            ours, our_time = run([args.quernel, "tokenize", model, "-f", str(text)])
            theirs, their_time = run([args.llama_tokenize, "-m", model, *flags])
            print(f"{Path(model).name}: {len(ours)} ids, {our_time:.2f} s against {their_time:.2f} s")
            if ours != theirs:
                failed = True
                at = next(i for i, (a, b) in enumerate(zip([*ours, -1], [*theirs, -2])) if a != b)
                print(f"  DIFFERENT at {at}: {ours[at : at + 8]} against {theirs[at : at + 8]}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
