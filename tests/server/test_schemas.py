"""Every reply of SmolLM2 that ends by itself fits its schema, as another library judges it."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from openai import OpenAI
from support import HERE, as_printed, quernel, user

CASES = json.loads((HERE / "schemas.json").read_text())
SEEDS = int(os.environ.get("QUERNEL_SCHEMA_SEEDS", "1"))
LIMIT = 160


def sample(client: OpenAI, name: str, seed: int) -> Any:
    wanted: Any = {"type": "json_schema", "json_schema": {"name": name, "schema": CASES[name]["schema"]}}
    messages = user(CASES[name]["question"])
    return client.chat.completions.create(
        model="any", messages=messages, response_format=wanted, seed=seed, max_tokens=LIMIT
    ).choices[0]


def test_replies_fit_their_schemas(client: OpenAI) -> None:
    formats = Draft202012Validator.FORMAT_CHECKER
    # Without the library for a format, jsonschema passes anything.
    assert {"date", "date-time", "time", "duration", "email", "hostname", "ipv4", "uuid"} <= set(
        formats.checkers
    )
    assert len(CASES) == 20

    jobs = list(product(CASES, range(SEEDS)))
    with ThreadPoolExecutor(8) as pool:
        choices = list(pool.map(lambda job: sample(client, *job), jobs))
    cut, faults = [], []
    for (name, seed), choice in zip(jobs, choices, strict=True):
        if choice.finish_reason == "length":
            cut.append((name, seed))
            continue
        assert choice.finish_reason == "stop"
        validator = Draft202012Validator(CASES[name]["schema"], format_checker=formats)
        errors = validator.iter_errors(json.loads(choice.message.content))
        faults += [(name, seed, choice.message.content, error.message) for error in errors]
    print(f"{len(jobs) - len(cut)} of {len(jobs)} replies ended within {LIMIT} tokens. The others: {cut}")
    assert not faults
    assert len(cut) <= len(jobs) / 5


def test_run_gives_the_same_json(client: OpenAI, smollm: str, tmp_path: Path) -> None:
    case, schema = CASES["person"], tmp_path / "schema.json"
    schema.write_text(json.dumps(case["schema"]))
    printed = quernel("run", smollm, case["question"], "--schema", schema, "--seed", "0", "-n", str(LIMIT))
    assert as_printed(sample(client, "person", 0).message.content) == printed
