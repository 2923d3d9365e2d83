"""Time `quernel serve` with `--no-draft`, in alternating rounds, and print a Markdown table.

`clients` compares the decode speed of several clients together with that of one, and with
`llama-batched-bench` at its fastest setting. `schema` compares the time per token with a schema and without.
Both fail if a reply changes. A ratio is the median of the rounds' ratios. Nothing else should be running.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from compare_drafting import PROMPTS
from compare_speed import Figure
from serving import CHAT, Server, events, receive, send

QUESTIONS = list(PROMPTS.values())
SCHEMAS = Path(__file__).parents[1] / "server/schemas.json"


@dataclass
class Reply:
    text: str
    arrivals: list[float]
    """When each token came. One with only part of a character is missed, which understates the speed."""


def ask(server: Server, question: str, settings: dict[str, Any]) -> Reply:
    body = {"messages": [{"role": "user", "content": question}], "stream": True, **settings}
    reply = Reply("", [])
    with closing(server.connect()) as connection:
        send(connection, CHAT, body)
        for event in events(receive(connection)):
            if text := json.loads(event)["choices"][0]["delta"].get("content"):
                reply.text += text
                reply.arrivals.append(time.perf_counter())
    return reply


def decode_speed(replies: list[Reply]) -> float:
    """Tokens a second while every reply is being decoded, which leaves out the prompts."""
    start, end = max(reply.arrivals[0] for reply in replies), min(reply.arrivals[-1] for reply in replies)
    if end <= start:
        sys.exit("a reply ended before all had begun: raise --generate")
    return sum(start < arrival <= end for reply in replies for arrival in reply.arrivals) / (end - start)


def llama_speeds(args: argparse.Namespace, setting: str) -> list[float]:
    """With one sequence, and with all."""
    work = f"-npp 32 -ntg {args.generate} -npl 1,{args.clients} -t {args.threads} --output-format jsonl"
    room = f"-c {args.clients * (32 + args.generate + 256)}"
    command = [args.llama_batched_bench, "-m", args.model, *f"{work} {room} {setting}".split()]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [json.loads(line)["speed_tg"] for line in output.splitlines() if line.startswith("{")]


def compare_clients(args: argparse.Namespace, server: Server) -> None:
    settings = {"temperature": 0, "max_tokens": args.generate}
    questions = [f"{n + 1}. {QUESTIONS[n % len(QUESTIONS)]}" for n in range(args.clients)]
    alone = [ask(server, question, settings).text for question in questions]
    one, many = [], []
    theirs: dict[str, list[list[float]]] = {"": [], "--no-repack": []} if args.llama_batched_bench else {}
    for _ in range(args.rounds):
        one.append(decode_speed([ask(server, questions[0], settings)]))
        with ThreadPoolExecutor(args.clients) as pool:
            replies = list(pool.map(lambda question: ask(server, question, settings), questions))
        if [reply.text for reply in replies] != alone:
            sys.exit("a reply changed among the others")
        many.append(decode_speed(replies))
        for setting, rounds in theirs.items():
            rounds.append(llama_speeds(args, setting))

    print("| Tokens a second | quernel | Against | Ratio |")
    print("|---|---|---|---|")
    print(f"| {args.clients} clients, against one | {Figure(many, one).cells()} |")
    if theirs:
        for side, (name, ours) in enumerate([("One client", one), (f"{args.clients} clients", many)]):
            best = max(([speeds[side] for speeds in rounds] for rounds in theirs.values()), key=median)
            print(f"| {name}, against llama.cpp | {Figure(ours, best).cells()} |")


def time_per_token(server: Server, body: dict[str, Any]) -> tuple[float, Any]:
    """Milliseconds for the whole request, with compiling its schema, over its tokens. Also the response."""
    start = time.perf_counter()
    response = server.post(CHAT, body)
    return 1000 * (time.perf_counter() - start) / response["usage"]["completion_tokens"], response


def compare_schemas(args: argparse.Namespace, server: Server) -> None:
    print("| Schema | Tokens | ms a token | Without the schema | Ratio |")
    print("|---|---|---|---|---|")
    ratios = []
    for name, case in json.loads(SCHEMAS.read_text()).items():
        if args.only not in name:
            continue
        plain = {"messages": [{"role": "user", "content": case["question"]}], "seed": 1}
        wanted = {"type": "json_schema", "json_schema": {"name": name, "schema": case["schema"]}}
        # This puts the prompt in the cache, and tells how many tokens the plain reply should have too.
        _, first = time_per_token(server, {**plain, "response_format": wanted, "max_tokens": args.generate})
        plain["max_tokens"] = first["usage"]["completion_tokens"]
        constrained = {**plain, "response_format": wanted, "max_tokens": args.generate}
        times = Figure([], [])
        for _ in range(args.rounds):
            spent, response = time_per_token(server, constrained)
            if response["choices"] != first["choices"]:
                sys.exit(f"the reply for {name} changed")
            times.ours.append(spent)
            times.theirs.append(time_per_token(server, plain)[0])
        ratios.append(times.ratio())
        print(f"| {name} | {plain['max_tokens']} | {times.cells()} |", flush=True)
    if not ratios:
        sys.exit(f"--only matches no schema of {SCHEMAS}")
    print(f"| Geometric mean | | | | **{geometric_mean(ratios):.2f}x** |")


def main() -> None:
    modes = {"clients": compare_clients, "schema": compare_schemas}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("model")
    parser.add_argument("--quernel", default="target/release/quernel")
    parser.add_argument("--llama-batched-bench", help="its path, to compare with it on a GGUF file")
    parser.add_argument("--options", default="", help="more for the server, as in --options='--isa avx2'")
    parser.add_argument("--only", default="", help="only the schemas with this in their name")
    for name, default in {"rounds": 3, "generate": 32, "clients": 8, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    options = f"--no-draft -t {args.threads} --parallel {args.clients} {args.options}".split()
    with Server(args.quernel, args.model, options) as server:
        modes[args.mode](args, server)


if __name__ == "__main__":
    main()
