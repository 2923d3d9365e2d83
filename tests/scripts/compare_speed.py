"""Time quernel and llama.cpp back to back on the same files, and print a Markdown table.

llama.cpp counts at whichever of its settings is fastest for each figure, and quernel runs with its defaults.
A ratio is the median of the rounds' ratios. Nothing else should be running.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

PHASES = ("prefill", "decode")


@dataclass
class Figure:
    """A measurement of each side, in each round."""

    ours: list[float]
    theirs: list[float]

    def ratio(self) -> float:
        return median(a / b for a, b in zip(self.ours, self.theirs, strict=True))

    def cells(self) -> str:
        return f"{median(self.ours):.1f} | {median(self.theirs):.1f} | **{self.ratio():.2f}x**"


def json_from(command: list[str]) -> Any:
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def measure(args: argparse.Namespace, model: str) -> list[Figure]:
    work = f"-p {args.prompt} -n {args.generate} -d {args.depth} -t {args.threads} -r 1".split()
    settings = ["--repack 0", "--repack 1"]
    if args.depth:
        settings = ["--repack 0 -fa on", "--repack 1 -fa on", "--repack 1 -fa off"]
    level = ["--isa", args.isa] if args.isa else []
    ours = []
    theirs: dict[str, list[list[float]]] = {setting: [] for setting in settings}
    for _ in range(args.rounds):
        report = json_from([args.quernel, "bench", model, "--json", *work, *level])
        ours.append([report[f"{phase}_tps"] for phase in PHASES])
        for setting, rounds in theirs.items():
            rows = json_from([args.llama_bench, "-m", model, "-o", "json", *work, *setting.split()])
            rounds.append([row["avg_ts"] for row in sorted(rows, key=lambda row: row["n_gen"])])
    return [
        Figure([r[phase] for r in ours], max(([r[phase] for r in rs] for rs in theirs.values()), key=median))
        for phase in range(len(PHASES))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--quernel", default="target/release/quernel")
    parser.add_argument("--llama-bench", default="llama-bench")
    parser.add_argument("--isa", help="quernel's instruction set")
    for name, default in {"rounds": 3, "prompt": 512, "generate": 64, "depth": 0, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    print("| Model | Prefill | llama.cpp | Ratio | Decode | llama.cpp | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for model in args.models:
        name = Path(model).stem + (f" at depth {args.depth}" if args.depth else "")
        print(f"| {name} | {' | '.join(figure.cells() for figure in measure(args, model))} |", flush=True)


if __name__ == "__main__":
    main()
