"""A reply is the same alone, in a crowd, from the cache, with drafting, and in `quernel run`."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest
from replies import SETTINGS, Reply, Request, ask, mixed_requests, read, start
from serving import CHAT, COMPLETIONS, receive, wait_until
from slow_model import slow_model
from support import ENDLESS_CONTEXT, Served, as_printed, quernel, user

PLACES = 8
# Its reply does not repeat itself, so only a draft model can guess it. It is each case's last.
NOVEL = Request(
    COMPLETIONS,
    {"prompt": "the row", "temperature": 0, "presence_penalty": 2, "max_tokens": 16, "logprobs": 3},
)


@dataclass
class Case:
    name: str
    model: str | Path
    context: tuple[str, ...]
    requests: list[Request]
    expected: list[Reply]

    def serve(self, *options: str | Path) -> Served:
        return Served(self.model, *self.context, "--parallel", str(PLACES), "--queue", "64", *options)

    def check(self, replies: list[Reply]) -> None:
        for request, reply, expected in zip(self.requests, replies, self.expected, strict=True):
            assert reply.content() == expected.content(), request


def alone(server: Served, requests: list[Request]) -> list[Reply]:
    with closing(server.connect()) as connection:
        return [ask(connection, request) for request in requests]


def in_a_crowd(server: Served, requests: list[Request]) -> list[Reply]:
    """None starts until all are queued, so they meet however fast the model is."""
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(server.connect())) for _ in requests]
        with server.occupied(PLACES):
            for connection, request in zip(connections, requests, strict=True):
                start(connection, request)
            server.wait_for(queued=sum(request.body.get("n", 1) for request in requests))
        return [read(receive(connection)) for connection in connections]


def real_requests() -> list[Request]:
    rules = {"role": "system", "content": "You answer in few words, and repeat what you are asked to repeat."}
    questions = [
        ("Repeat: red green blue, red green blue, red green blue", {"temperature": 0}),
        ("Name a river.", {"n": 2, "frequency_penalty": 1}),
        ("Tell me a story.", {"temperature": 1, "stream": True}),
        ("Is the sky blue?", SETTINGS[-2]),
    ]
    common = {"seed": 1, "max_tokens": 14, "logprobs": True, "top_logprobs": 3}
    chats = [Request(CHAT, {**common, "messages": [rules, *user(text)], **more}) for text, more in questions]
    return [*chats, NOVEL]


@pytest.fixture(scope="module", params=["llama", "lfm2", "smollm"])
def case(request: pytest.FixtureRequest, tiny: Callable[..., Path]) -> Case:
    """lfm2 is a hybrid."""
    if request.param == "smollm":
        model = request.getfixturevalue("smollm")
        case = Case(request.param, model, (), real_requests(), [])
    else:
        case = Case(request.param, tiny(request.param), ENDLESS_CONTEXT, [*mixed_requests(32), NOVEL], [])
    with case.serve("--no-draft", "--prompt-cache", "0") as server:
        case.expected = alone(server, case.requests)
        metrics = server.metrics()
    assert metrics["drafted_tokens"] == metrics["cache_entries"] == 0
    assert not any(reply.cached for reply in case.expected)
    assert all(choice["finish_reason"] for reply in case.expected for choice in reply.choices.values())
    return case


def test_in_a_crowd_and_then_from_the_cache(case: Case) -> None:
    with case.serve("--no-draft") as server:
        replies = in_a_crowd(server, case.requests)
        case.check(replies)
        assert any(reply.cached for reply in replies), "no request used another's start"
        metrics = server.metrics()
        tokens = sum(reply.counts[1] for reply in replies)
        steps_while_queued = (metrics["generated_tokens"] - tokens) / PLACES
        assert metrics["steps"] - steps_while_queued < tokens / 2, "steps were not shared"
        assert metrics["drafted_tokens"] == 0

        replies = alone(server, case.requests)
        case.check(replies)
        assert sum(reply.cached for reply in replies) > sum(reply.counts[0] for reply in replies) / 2


def guesses_in_novel_text(server: Served, case: Case) -> float:
    """Asks for it once more, and gives the server's right guesses so far."""
    [reply] = alone(server, [NOVEL])
    assert reply.content() == case.expected[-1].content()
    return server.metrics()["accepted_tokens"]


def test_with_prompt_lookup(case: Case) -> None:
    with case.serve() as server:
        assert guesses_in_novel_text(server, case) == 0
        case.check(alone(server, case.requests))
        metrics = server.metrics()
        assert metrics["drafted_tokens"] >= metrics["accepted_tokens"] > 0
        case.check(in_a_crowd(server, case.requests))


def test_with_a_draft_model(case: Case, tiny: Callable[..., Path], tmp_path: Path) -> None:
    """A tiny model's draft is a coarser copy, and often wrong. SmolLM2 is its own, and seldom asked."""
    draft, is_tiny = case.model, case.name != "smollm"
    if is_tiny:
        case, draft = replace(case, model=slow_model(case.name, tmp_path)), tiny(case.name, "q4_0")
    with case.serve("--draft-model", draft) as server:
        if is_tiny:
            # Timings decide when a draft is asked.
            wait_until(lambda: guesses_in_novel_text(server, case) > 10, "the draft model has guessed right")
        case.check(alone(server, case.requests))
        case.check(in_a_crowd(server, case.requests))


RUNS: list[tuple[str, dict[str, Any]]] = [
    ("--temp 0", {"temperature": 0}),
    ("--seed 7", {"seed": 7}),
    (
        "--seed 8 --temp 1.5 --top-k 9 --top-p 0.8 --min-p 0.01 --repeat-penalty 1.5",
        {"seed": 8, "temperature": 1.5, "top_k": 9, "top_p": 0.8, "min_p": 0.01, "repeat_penalty": 1.5},
    ),
]


def test_the_text_is_that_of_run(case: Case) -> None:
    prompt = "Tell me a story about the river."
    with Served(case.model) as server:
        for options, settings in RUNS:
            run = ["run", case.model, prompt, "-n", "12", *options.split()]
            chat = server.post(CHAT, {"messages": user(prompt), "max_tokens": 12, **settings})
            assert as_printed(chat["choices"][0]["message"]["content"] or "") == quernel(*run)
        plain = server.post(COMPLETIONS, {"prompt": prompt, "max_tokens": 12, **settings})
        assert as_printed(plain["choices"][0]["text"]) == quernel(*run, "--raw")
