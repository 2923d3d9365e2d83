"""Time replies with a draft model and with `--no-draft`, back to back, and print a Markdown table.

It fails if the two replies differ. A ratio is the median of the rounds' ratios of decode speed, which includes the
draft's reading of the prompt. Nothing else should be running.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from statistics import geometric_mean, median

PROMPTS = {
    "Chat: explain": "Why is the sky blue?",
    "Chat: advise": "Give me tips for a job interview.",
    "Story: lighthouse": "Write a short story about a lighthouse keeper who finds a message in a bottle.",
    "Story: dragon": "Tell me a bedtime story about a dragon who is afraid of the dark.",
    "Code: Python": "Write a Python function that merges two sorted lists, with a docstring and tests.",
    "Code: C": "Write a C program that counts the lines, words and characters in a file.",
}
SAMPLINGS = {"greedy": ["--temp", "0"], "sampled": ["--seed", "1"]}
SUMMARY = re.compile(r"reply: \d+ tokens, ([\d.]+) tok/s(?:, (\d+ of \d+) guessed)?")


@dataclass
class Reply:
    text: bytes
    speed: float
    guessed: str


def reply(command: list[str]) -> Reply:
    ran = subprocess.run(command, check=False, capture_output=True, stdin=subprocess.DEVNULL)
    summary = SUMMARY.search(ran.stderr.decode())
    if ran.returncode or not summary:
        sys.exit(f"no reply to time from {command}:\n{ran.stderr.decode()}")
    return Reply(ran.stdout, float(summary[1]), summary[2] or "none")


def measure(args: argparse.Namespace, prompt: str, sampling: str) -> tuple[float, str]:
    """The ratio, and the cells that show it."""
    command = [args.quernel, "run", args.model, prompt, *SAMPLINGS[sampling]]
    command += ["-n", str(args.generate), "-t", str(args.threads), *args.options.split()]
    pairs = [
        (reply([*command, "--no-draft"]), reply([*command, "--draft-model", args.draft]))
        for _ in range(args.rounds)
    ]
    if any(plain.text != drafted.text for plain, drafted in pairs):
        sys.exit(f"the draft changed the {sampling} reply to: {prompt}")
    ratio = median(drafted.speed / plain.speed for plain, drafted in pairs)
    speeds = " | ".join(f"{median(pair[side].speed for pair in pairs):.1f}" for side in range(2))
    return ratio, f"{speeds} | {pairs[-1][1].guessed} | **{ratio:.2f}x**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("draft")
    parser.add_argument("--quernel", default="target/release/quernel")
    parser.add_argument("--options", default="", help="more for both commands, as in --options='--isa avx2'")
    parser.add_argument("--sampling", choices=SAMPLINGS, help="only this one")
    parser.add_argument("--only", default="", help="only the prompts with this in their name")
    for name, default in {"rounds": 3, "generate": 128, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    names = [name for name in PROMPTS if args.only in name]
    if not names:
        parser.error(f"--only matches none of: {', '.join(PROMPTS)}")

    print("| Prompt | Sampling | `--no-draft` | With the draft | Right guesses | Ratio |")
    print("|---|---|---|---|---|---|")
    for sampling in [args.sampling] if args.sampling else SAMPLINGS:
        ratios = []
        for name in names:
            ratio, cells = measure(args, PROMPTS[name], sampling)
            ratios.append(ratio)
            print(f"| {name} | {sampling} | {cells} |", flush=True)
        print(f"| Geometric mean | {sampling} | | | | **{geometric_mean(ratios):.2f}x** |", flush=True)


if __name__ == "__main__":
    main()
