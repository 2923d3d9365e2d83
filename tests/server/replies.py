"""A varied load for tiny models, and replies in a form that can be compared exactly."""

import json
import random
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from typing import Any

from serving import CHAT, COMPLETIONS, events, receive, send
from support import user

WORDS = "the row that a water answer star boat river".split()
SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "boolean"}, "row": {"enum": ["the star", "the boat"]}},
    "required": ["answer", "row"],
    "additionalProperties": False,
}
SETTINGS: list[dict[str, Any]] = [
    {"temperature": 0},
    {},
    {"temperature": 1.3, "top_k": 0, "top_p": 1, "min_p": 0},
    {"temperature": 0, "presence_penalty": 0.5, "frequency_penalty": 0.5},
    {"n": 2, "repeat_penalty": 1.2},
    # A reply of few tokens repeats itself, so that prompt lookup guesses, rightly and wrongly.
    {"logit_bias": {"64": 100, "65": 100}},
    {"temperature": 0, "logit_bias": {"66": 100}},
    {"stop": ["e", "th"]},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}}},
    {"structured_outputs": {"regex": "(the row |a star )+"}},
]


@dataclass
class Request:
    path: str
    body: dict[str, Any]


def mixed_requests(count: int) -> list[Request]:
    """Their prompts have many lengths, and each starts with one of three long texts."""
    chance = random.Random(1)

    def words(length: int) -> str:
        return " ".join(chance.choices(WORDS, k=length))

    openings = [words(length) for length in (15, 30, 110)]
    requests = []
    for number in range(count):
        opening, question = chance.choice(openings), words(chance.randint(1, 20))
        body = {"seed": number, "max_tokens": chance.randint(8, 48), "stream": chance.random() < 0.5}
        body |= SETTINGS[number % len(SETTINGS)]
        if number % 3 or "response_format" in body:
            messages = [{"role": "system", "content": opening}, *user(question)]
            requests.append(
                Request(CHAT, {**body, "messages": messages, "logprobs": True, "top_logprobs": 2})
            )
        else:
            prompt = f"{opening} {question}"
            requests.append(
                Request(COMPLETIONS, {**body, "prompt": prompt, "logprobs": 2, "echo": number % 9 == 0})
            )
    return requests


def merge(whole: dict[str, Any], part: dict[str, Any]) -> None:
    for key, value in part.items():
        if isinstance(value, dict):
            merge(whole.setdefault(key, {}), value)
        elif value:
            whole[key] = whole[key] + value if key in whole else value


@dataclass
class Reply:
    choices: dict[int, Any]
    """Each with its chunks joined. Floats are left as the server spelled them."""
    counts: tuple[int, int]
    cached: int

    def content(self) -> Any:
        """All that must never vary."""
        return self.choices, self.counts


def start(connection: HTTPConnection, request: Request) -> None:
    usage = {"stream_options": {"include_usage": True}} if request.body.get("stream") else {}
    send(connection, request.path, {**request.body, **usage})


def read(response: HTTPResponse) -> Reply:
    is_stream = response.headers.get_content_type() == "text/event-stream"
    choices: dict[int, Any] = {}
    for data in events(response) if is_stream else [response.read()]:
        chunk = json.loads(data, parse_float=str)
        assert "error" not in chunk
        for choice in chunk["choices"]:
            merge(choices.setdefault(choice.pop("index"), {}), choice)
    usage = chunk["usage"]
    counts = usage["prompt_tokens"], usage["completion_tokens"]
    return Reply(choices, counts, usage["prompt_tokens_details"]["cached_tokens"])


def ask(connection: HTTPConnection, request: Request) -> Reply:
    start(connection, request)
    return read(receive(connection))
