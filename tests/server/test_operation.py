"""What an operator sees: models, metrics, errors, the queue, clients that leave, and signals."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import openai
import pytest
from serving import COMPLETIONS, PATIENCE, receive, send
from support import ENDLESS, ENDLESS_CONTEXT, Served, user

SHORT: dict[str, Any] = {"model": "any", "prompt": "the row", "max_tokens": 5, "logit_bias": {"64": 100}}


@pytest.fixture
def server(tiny: Callable[..., Path]) -> Iterator[Served]:
    with Served(tiny("llama"), *ENDLESS_CONTEXT, *"--parallel 2 --queue 2 --alias small".split()) as served:
        yield served


def answers(server: Served) -> bool:
    return server.client.completions.create(**SHORT).choices[0].text == "aaaaa"


def test_the_model_is_listed_and_healthy(server: Served) -> None:
    server.get("/health")
    [model] = server.client.models.list()
    assert (model.id, model.object) == ("small", "model")
    assert server.client.models.retrieve("small") == model


def test_the_metrics_add_up_the_usage(server: Served) -> None:
    usages = [
        server.client.completions.create(**{**SHORT, "prompt": "the row " * 40}).usage for _ in range(3)
    ]
    server.wait_for(running=0, queued=0)
    metrics = server.metrics()
    assert metrics["prompt_tokens"] == sum(usage.prompt_tokens for usage in usages)
    assert metrics["cached_tokens"] == sum(usage.prompt_tokens_details.cached_tokens for usage in usages) > 0
    assert metrics["generated_tokens"] == sum(usage.completion_tokens for usage in usages) == 15
    assert metrics["cache_entries"] > 0 and metrics["cache_bytes"] > 0


def schema_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


REFUSED: list[tuple[str, Any]] = [
    ("messages", []),
    ("messages", [{"role": "narrator", "content": "Hello"}]),
    ("messages", [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]),
    ("temperature", -1),
    ("temperature", "hot"),
    ("top_p", 2),
    ("n", 0),
    ("max_tokens", -1),
    ("top_logprobs", 10**6),
    ("frequency_penalty", 3),
    ("logit_bias", {"999999": 1}),
    ("logit_bias", {"word": 1}),
    ("tool_choice", {"type": "function", "function": {"name": "missing"}}),
    ("response_format", {"type": "yaml"}),
    ("response_format", schema_format({"type": "array", "uniqueItems": True})),
    ("response_format", schema_format({"$ref": "#/$defs/missing"})),
    ("structured_outputs", {"regex": "("}),
    ("audio", {"voice": "alloy", "format": "wav"}),
    ("web_search_options", {"search_context_size": "low"}),
    ("temprature", 0),
]


@pytest.mark.parametrize(("name", "value"), REFUSED, ids=[name for name, _ in REFUSED])
def test_a_parameter_that_cannot_be_honoured_is_named(server: Served, name: str, value: Any) -> None:
    for stream in (False, True):
        with pytest.raises(openai.BadRequestError) as refusal:
            extra = {"logprobs": True, name: value}
            server.client.chat.completions.create(
                model="any", messages=user("Hi"), stream=stream, extra_body=extra
            )
        assert refusal.value.type == "invalid_request_error"
        assert refusal.value.param.startswith(name)
    assert answers(server)


def test_a_prompt_that_does_not_fit_has_openais_code(tiny: Callable[..., Path]) -> None:
    with Served(tiny("llama"), "--ctx", "64") as server:
        with pytest.raises(openai.BadRequestError) as refusal:
            server.client.chat.completions.create(model="any", messages=user("x" * 100))
        assert refusal.value.code == "context_length_exceeded"
        filled = server.client.chat.completions.create(
            model="any", messages=user("x"), logit_bias={"64": 100}
        )
        assert filled.choices[0].finish_reason == "length"


def test_an_unknown_route_is_not_found(server: Served) -> None:
    with pytest.raises(openai.NotFoundError) as refusal:
        server.client.files.list()
    assert refusal.value.body["message"]


def test_a_key_is_checked_and_neither_it_nor_a_prompt_is_logged(tiny: Callable[..., Path]) -> None:
    with Served(tiny("llama"), "--api-key", "sesame") as server:
        for key in ("unused", "sesam", "sesame1"):
            with pytest.raises(openai.AuthenticationError):
                server.client.with_options(api_key=key).completions.create(**SHORT)
        assert server.client.with_options(api_key="sesame").completions.create(**SHORT).choices
        server.get("/health")
        assert "sesam" not in server.log() and SHORT["prompt"] not in server.log()


def test_a_full_queue_is_a_rate_limit(server: Served) -> None:
    with ThreadPoolExecutor(2) as pool:
        with server.occupied(2):
            waiting = [pool.submit(answers, server) for _ in range(2)]
            server.wait_for(queued=2)
            for stream in (False, True):
                with pytest.raises(openai.RateLimitError):
                    server.client.completions.create(**SHORT, stream=stream)
            server.get("/health")
        assert all(request.result() for request in waiting)


def test_a_client_that_leaves_the_queue_frees_its_place(server: Served) -> None:
    with server.occupied(2):
        with closing(server.connect()) as connection:
            send(connection, COMPLETIONS, SHORT)
            server.wait_for(queued=1)
        server.wait_for(running=2, queued=0)


def test_a_client_that_closes_its_stream_frees_its_place(server: Served) -> None:
    with server.client.completions.create(model="any", stream=True, **ENDLESS) as stream:
        next(stream)
    server.wait_for(running=0)
    assert server.metrics()["generated_tokens"] < ENDLESS["max_tokens"]


def test_a_long_prompt_lets_others_through_and_can_be_left(server: Served) -> None:
    with closing(server.connect()) as connection:
        send(connection, COMPLETIONS, {**SHORT, "prompt": [64] * 900_000})
        server.wait_for(running=1)
        assert answers(server)
    server.wait_for(running=0)
    assert server.metrics()["generated_tokens"] == SHORT["max_tokens"]


def test_a_client_that_stops_reading_delays_nobody(server: Served) -> None:
    body = {**ENDLESS, "stream": True, "logprobs": 20}
    with closing(server.connect()) as stalled, closing(server.connect()) as reading:
        send(stalled, COMPLETIONS, body)
        with receive(stalled):
            send(reading, COMPLETIONS, body)
            # The first stream is as long by then, which is more than its sockets hold.
            with receive(reading) as response:
                assert len(response.read(8 << 20)) == 8 << 20
    server.wait_for(running=0)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "Ctrl-C"])
def test_a_signal_ends_an_idle_server(server: Served, stop: int) -> None:
    assert answers(server)
    server.process.send_signal(stop)
    assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "Ctrl-C"])
def test_a_signal_tells_those_who_are_waiting(server: Served, stop: int) -> None:
    create = server.client.completions.create
    with ThreadPoolExecutor(2) as pool:
        whole = pool.submit(create, model="any", **ENDLESS)
        streamed = pool.submit(lambda: list(create(model="any", stream=True, **ENDLESS)))
        server.wait_for(running=2)
        server.process.send_signal(stop)
        assert server.process.wait(PATIENCE) == 0
    assert whole.exception().status_code == 503
    # Any subclass would mean a broken connection, and not an error in the stream.
    assert type(streamed.exception()) is openai.APIError
