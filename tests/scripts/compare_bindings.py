"""Time one greedy answer from the command, the C example and Python, and check that it is the same.

usage: compare_bindings.py QUERNEL EXAMPLE MODEL [ROUNDS]

Run it with a Python that has quernel. EXAMPLE is runtime/c/example.c, compiled.
"""

import json
import subprocess
import sys
import time
from statistics import median

PROMPT = "Write a long story about a lighthouse keeper."
OPTIONS = {"temperature": 0, "max_tokens": 256, "draft": False}
FLAGS = ["--temp", "0", "-n", "256", "--no-draft"]
STREAM = f"""
import sys, quernel
for text in quernel.Model(sys.argv[1]).stream([dict(role="user", content={PROMPT!r})], **{OPTIONS}):
    print(text, end="", flush=True)
print(flush=True)
"""


def timed(line: list[str]) -> tuple[float, bytes]:
    """The seconds from the first byte of the answer to its last, and the answer."""
    text, moments = b"", []
    quiet = subprocess.DEVNULL
    with subprocess.Popen(line, bufsize=0, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as process:
        while process.stdout and (piece := process.stdout.read(4096)):
            text += piece
            moments.append(time.perf_counter())
    if process.returncode:
        sys.exit(f"{line[0]} failed")
    return moments[-1] - moments[0], text


def main(quernel: str, example: str, model: str, rounds: str = "15") -> None:
    lines = {
        "command": [quernel, "run", model, PROMPT, *FLAGS],
        "C": [example, model, PROMPT, json.dumps(OPTIONS)],
        "Python": [sys.executable, "-c", STREAM, model],
    }
    results = [{name: timed(line) for name, line in lines.items()} for _ in range(int(rounds))]
    if len({text for result in results for _, text in result.values()}) != 1:
        sys.exit("the answers differ")
    for name in lines:
        seconds = median(result[name][0] for result in results)
        ratios = [result["command"][0] / result[name][0] for result in results]
        print(f"{name:8} {seconds:.3f} s, {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
