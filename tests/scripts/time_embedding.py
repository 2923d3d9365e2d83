"""Time quernel, llama.cpp and ONNX Runtime on the same texts with one encoder, and print a Markdown table.

The others count at their fastest setting, and without the time that they take to tokenize and to print. quernel
runs with its defaults, and counts with both. A ratio is the median of the rounds' ratios. Nothing else should be
running.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import numpy.typing as npt
import onnxruntime
import tokenizers

Vectors = npt.NDArray[np.float32]
# Seconds, and the embeddings.
Outcome = tuple[float, Vectors]
# The words in a text, and the number of texts.
WORKLOADS = {"short": (12, 256), "long": (300, 16)}


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def time_quernel(args: argparse.Namespace, path: Path) -> Outcome:
    command = [args.quernel, "embed", args.gguf, "-t", str(args.threads)]
    start = time.perf_counter()
    run([*command, ""])
    loaded = time.perf_counter()
    lines = run([*command, "-f", str(path)]).stdout.splitlines()
    seconds = (time.perf_counter() - loaded) - (loaded - start)
    return seconds, np.array([json.loads(line) for line in lines], np.float32)


def time_llama(args: argparse.Namespace, path: Path, setting: str) -> Outcome:
    options = f"-t {args.threads} --embd-output-format raw --perf -lv 4 {setting}".split()
    done = run([args.llama_embedding, "-m", args.gguf, "-f", str(path), *options])
    milliseconds = re.findall(r"prompt eval time = *([\d.]+) ms", done.stderr)[-1]
    return float(milliseconds) / 1000, np.array(done.stdout.split(), np.float32)


def time_onnx(session: onnxruntime.InferenceSession, texts: list[list[int]], batch: int) -> Outcome:
    """Texts of like length share a batch, so that little is padded."""
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    vectors: dict[int, Vectors] = {}
    start = time.perf_counter()
    for first in range(0, len(order), batch):
        members = order[first : first + batch]
        ids = np.zeros((len(members), len(texts[members[-1]])), np.int64)
        for row, index in enumerate(members):
            ids[row, : len(texts[index])] = texts[index]
        inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)}
        for states, index in zip(session.run(None, inputs)[0], members, strict=True):
            vectors[index] = states[: len(texts[index])].mean(0)
    return time.perf_counter() - start, np.array([vectors[index] for index in range(len(texts))])


def least_cosine(ours: Vectors, theirs: Vectors) -> float:
    theirs = theirs.reshape(ours.shape)
    return float(((ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)).min())


def measure(args: argparse.Namespace, path: Path, ids: list[list[int]]) -> list[str]:
    settings = ["-c 512 -b 512 -fa on", "-c 512 -b 512 -fa off"]
    rivals: list[list[Callable[[], Outcome]]] = [[partial(time_llama, args, path, it) for it in settings]]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    for model in args.onnx:
        session = onnxruntime.InferenceSession(model, options)
        rivals.append([partial(time_onnx, session, ids, batch) for batch in (1, 16)])

    ours: list[float] = []
    theirs: list[list[list[float]]] = [[[] for _ in rival] for rival in rivals]
    for _ in range(args.rounds):
        seconds, expected = time_quernel(args, path)
        ours.append(seconds)
        for rival, times in zip(rivals, theirs, strict=True):
            for setting, rounds in zip(rival, times, strict=True):
                seconds, vectors = setting()
                if least_cosine(expected, vectors) < 0.95:
                    raise SystemExit(f"{setting} gives other embeddings")
                rounds.append(seconds)

    tokens = sum(map(len, ids))
    cells = [f"{tokens / median(ours):.0f}"]
    for best in (min(times, key=median) for times in theirs):
        ratio = median(b / a for a, b in zip(ours, best, strict=True))
        cells.append(f"{tokens / median(best):.0f}, **{ratio:.2f}x**")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("tokenizer", help="the model's tokenizer.json")
    parser.add_argument("text", type=Path, help="prose of at least 5000 words")
    parser.add_argument("--onnx", nargs="*", default=[])
    parser.add_argument("--quernel", default="target/release/quernel")
    parser.add_argument("--llama-embedding", default="llama-embedding")
    for name, default in {"rounds": 3, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    words, tokenizer = args.text.read_text().split(), tokenizers.Tokenizer.from_file(args.tokenizer)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    names = ["Texts", "quernel", "llama.cpp", *(Path(model).name for model in args.onnx)]
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|")
    for name, (length, count) in WORKLOADS.items():
        texts = [" ".join(words[index * length :][:length]) for index in range(count)]
        ids = [tokenizer.encode(text).ids for text in texts]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "texts.txt")
            path.write_text("\n".join(texts))
            label = f"{count} {name} ones, of {sum(map(len, ids)) / count:.0f} tokens"
            print(f"| {' | '.join([label, *measure(args, path, ids)])} |", flush=True)


if __name__ == "__main__":
    main()
