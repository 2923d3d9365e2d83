"""Plain completions from SmolLM2."""

import json
import math
import struct
import subprocess
from itertools import accumulate
from typing import Any

import pytest
from openai import OpenAI
from openai.types import Completion
from support import QUERNEL, quernel

PROMPT = "The capital of France is"


def complete(client: OpenAI, prompt: Any = PROMPT, **settings: Any) -> Any:
    settings = {"temperature": 0, "max_tokens": 6, **settings}
    return client.completions.create(model="any", prompt=prompt, **settings)


def test_a_prompt_is_continued(client: OpenAI) -> None:
    raw = client.completions.with_raw_response.create(model="any", prompt=PROMPT, temperature=0, max_tokens=6)
    reply = Completion.model_validate_json(raw.text, strict=True)
    [choice] = reply.choices
    assert choice.text.startswith(" Paris") and choice.finish_reason == "length"
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.usage.total_tokens) == (5, 6, 11)
    [stopped] = complete(client, stop="ris").choices
    assert (stopped.text, stopped.finish_reason) == (" Pa", "stop")


@pytest.mark.parametrize("echo", [False, True])
def test_a_stream_adds_up_to_the_reply(client: OpenAI, echo: bool) -> None:
    whole = complete(client, echo=echo, logprobs=2)
    *chunks, last = complete(
        client, echo=echo, logprobs=2, stream=True, stream_options={"include_usage": True}
    )
    parts = [choice for chunk in chunks for choice in chunk.choices]
    assert "".join(part.text for part in parts) == whole.choices[0].text
    assert [part.finish_reason for part in parts] == [None] * (len(parts) - 1) + ["length"]
    for field, values in whole.choices[0].logprobs:
        assert [value for part in parts if part.logprobs for value in getattr(part.logprobs, field)] == values
    assert last.usage.total_tokens == whole.usage.total_tokens


def test_prompts_may_be_several_and_tokens(client: OpenAI, smollm: str) -> None:
    prompts = [PROMPT, "One, two, three,"]
    tokens = [json.loads(quernel("tokenize", smollm, prompt)) for prompt in prompts]
    alone = [complete(client, prompt).choices[0].text for prompt in prompts]
    assert complete(client, tokens[0]).choices[0].text == alone[0]
    for batch in (prompts, tokens):
        reply = complete(client, batch, n=2)
        expected = [alone[0], alone[0], alone[1], alone[1]]
        assert [(choice.index, choice.text) for choice in reply.choices] == list(enumerate(expected))
        assert reply.usage.prompt_tokens == sum(map(len, tokens))


def test_echo_scores_the_prompt_as_the_logits_do(client: OpenAI, smollm: str) -> None:
    [choice] = complete(client, echo=True, logprobs=1, max_tokens=0).choices
    scores = choice.logprobs
    assert choice.text == "".join(scores.tokens) == PROMPT
    assert scores.text_offset == [0, *accumulate(map(len, scores.tokens[:-1]))]
    assert scores.token_logprobs[0] is None and scores.top_logprobs[0] is None

    ids = json.loads(quernel("tokenize", smollm, PROMPT))
    data = subprocess.check_output([QUERNEL, "logits", smollm, "--ids", ",".join(map(str, ids))])
    rows = struct.iter_unpack(f"<{len(data) // 4 // len(ids)}f", data)
    expected = [
        row[token] - math.log(sum(map(math.exp, row))) for token, row in zip(ids[1:], rows, strict=False)
    ]
    assert scores.token_logprobs[1:] == pytest.approx(expected, abs=1e-4)


def test_a_reply_scores_the_same_when_it_is_given_back(client: OpenAI) -> None:
    [generated] = complete(client, echo=True, logprobs=3).choices
    [given] = complete(client, generated.text, echo=True, logprobs=3, max_tokens=0).choices
    assert generated.text == PROMPT + complete(client).choices[0].text
    assert given.logprobs == generated.logprobs
