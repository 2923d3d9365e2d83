"""Chat completions from SmolLM2."""

import json
import math
import re
from typing import Any, Literal

import openai
import pytest
from openai import OpenAI
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic import BaseModel, Field
from support import quernel, user

CAPITAL = user("What is the capital of France?")
STORY = user("Tell me a story.")


def chat(client: OpenAI, messages: list[Any] = CAPITAL, **settings: Any) -> Any:
    settings = {"temperature": 0, "max_tokens": 16, **settings}
    return client.chat.completions.create(model="any", messages=messages, **settings)


def say(client: OpenAI, messages: list[Any] = CAPITAL, **settings: Any) -> Any:
    return chat(client, messages, **settings).choices[0].message.content


def test_a_reply_has_every_field_that_the_client_declares(client: OpenAI) -> None:
    raw = client.chat.completions.with_raw_response.create(model="any", messages=CAPITAL, temperature=0)
    reply = ChatCompletion.model_validate_json(raw.text, strict=True)
    [choice] = reply.choices
    assert (choice.index, choice.finish_reason, choice.message.role) == (0, "stop", "assistant")
    assert "Paris" in choice.message.content
    assert choice.message.tool_calls is None and choice.logprobs is None
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens
    assert reply.id != chat(client).id


def test_a_stream_adds_up_to_the_reply(client: OpenAI) -> None:
    whole = chat(client)
    *chunks, last = chat(client, stream=True, stream_options={"include_usage": True})
    for chunk in [*chunks, last]:
        ChatCompletionChunk.model_validate(chunk.to_dict(), strict=True)
        assert chunk.id == last.id
    choices = [choice for chunk in chunks for choice in chunk.choices]
    assert choices[0].delta.role == "assistant"
    assert "".join(choice.delta.content or "" for choice in choices) == whole.choices[0].message.content
    assert [choice.finish_reason for choice in choices] == [None] * (len(choices) - 1) + ["stop"]
    assert len(choices) > 3
    assert last.choices == [] and last.usage.total_tokens == whole.usage.total_tokens
    assert all(chunk.choices and chunk.usage is None for chunk in chat(client, stream=True))


def test_the_stream_helper_gathers_each_choice(client: OpenAI) -> None:
    settings: dict[str, Any] = {"n": 2, "seed": 3, "temperature": 1, "max_tokens": 8, "logprobs": True}
    with client.chat.completions.stream(model="any", messages=STORY, **settings) as stream:
        assert "content.delta" in [event.type for event in stream]
        gathered = stream.current_completion_snapshot
    for streamed, whole in zip(gathered.choices, chat(client, STORY, **settings).choices, strict=True):
        assert streamed.message.content == whole.message.content
        assert streamed.logprobs.content == whole.logprobs.content


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
def test_a_limit_cuts_the_reply(client: OpenAI, limit: str) -> None:
    reply = chat(client, STORY, **{"max_tokens": openai.omit, limit: 3})
    assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("length", 3)


def test_a_message_may_be_in_parts_and_from_a_developer(client: OpenAI) -> None:
    plain = chat(client, [{"role": "system", "content": "Be brief."}, *CAPITAL], logprobs=True)
    parts = {"role": "user", "content": [{"type": "text", "text": CAPITAL[0]["content"]}]}
    other = chat(client, [{"role": "developer", "content": "Be brief."}, parts], logprobs=True)
    assert other.choices == plain.choices != chat(client, logprobs=True).choices


def test_a_last_message_can_be_continued(client: OpenAI) -> None:
    whole = say(client)
    start = " ".join(whole.split(" ")[:3])
    messages = [*CAPITAL, {"role": "assistant", "content": start}]
    assert start + say(client, messages, extra_body={"continue_final_message": True}) == whole


def test_a_seed_decides_the_reply(client: OpenAI) -> None:
    first, again, other = (say(client, STORY, temperature=1, max_tokens=8, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_each_of_n_choices_is_sampled_apart(client: OpenAI) -> None:
    settings = {"temperature": 1.5, "max_tokens": 8, "seed": 5}
    one, three = chat(client, STORY, **settings), chat(client, STORY, n=3, **settings)
    assert [choice.index for choice in three.choices] == [0, 1, 2]
    assert three.choices[0] == one.choices[0]
    assert len({choice.message.content for choice in three.choices}) == 3
    assert (three.usage.prompt_tokens, three.usage.completion_tokens) == (one.usage.prompt_tokens, 24)


@pytest.mark.parametrize("stop", ["nce is", ["never", "nce is"]])
def test_no_part_of_a_stop_string_is_shown(client: OpenAI, stop: str | list[str]) -> None:
    before, found, _ = say(client).partition("nce is")
    [choice] = chat(client, stop=stop).choices
    assert found and (choice.message.content, choice.finish_reason) == (before, "stop")
    chunks = chat(client, stop=stop, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == before


def test_log_probabilities_cover_the_text(client: OpenAI) -> None:
    [choice] = chat(client, logprobs=True, top_logprobs=5).choices
    tokens = choice.logprobs.content
    assert "".join(token.token for token in tokens) == choice.message.content
    for token in tokens:
        likeliest = [other.logprob for other in token.top_logprobs]
        assert len(likeliest) == 5 and likeliest == sorted(likeliest, reverse=True)
        assert (token.token, token.logprob) == (token.top_logprobs[0].token, likeliest[0])
        assert 0.5 < sum(map(math.exp, likeliest)) < 1.0001


def test_the_bytes_of_tokens_join_into_characters(client: OpenAI) -> None:
    text = "🦔 ꙮ"
    [choice] = chat(client, logprobs=True, extra_body={"structured_outputs": {"choice": [text]}}).choices
    assert choice.message.content == text
    assert len(choice.logprobs.content) > len(text)
    assert b"".join(bytes(token.bytes) for token in choice.logprobs.content) == text.encode()


def test_a_bias_forces_or_bans_a_token(client: OpenAI, smollm: str) -> None:
    [paris] = json.loads(quernel("tokenize", smollm, " Paris"))
    assert say(client, logit_bias={str(paris): 100}, max_tokens=3) == " Paris" * 3
    assert " Paris" in say(client)
    tokens = chat(client, logit_bias={str(paris): -100}, logprobs=True).choices[0].logprobs.content
    assert " Paris" not in [token.token for token in tokens]


@pytest.mark.parametrize("penalty", ["presence_penalty", "frequency_penalty"])
def test_a_penalty_is_subtracted_as_openai_defines_it(client: OpenAI, penalty: str) -> None:
    messages = user("Count: one, one, two, two, three, three,")
    reply = chat(client, messages, max_tokens=32, logprobs=True, top_logprobs=20, **{penalty: 2})
    seen: list[str] = []
    overruled = 0
    for token in reply.choices[0].logprobs.content:
        scores = {}
        for other in [*token.top_logprobs, token]:
            count = seen.count(other.token)
            scores[other.token] = other.logprob - 2 * (count if penalty == "frequency_penalty" else count > 0)
        assert token.token == max(scores, key=scores.__getitem__)
        overruled += token.token != token.top_logprobs[0].token
        seen.append(token.token)
    assert overruled


def test_usage_counts_the_tokens_from_the_cache(client: OpenAI) -> None:
    rules = {"role": "system", "content": "You guide visitors through a museum of clocks. " * 6}
    first = chat(client, [rules, *CAPITAL], max_tokens=4)
    assert first.usage.prompt_tokens_details.cached_tokens < 10

    answer = {"role": "assistant", "content": first.choices[0].message.content}
    turn = chat(client, [rules, *CAPITAL, answer, *user("And of Spain?")], max_tokens=1).usage
    assert first.usage.prompt_tokens <= turn.prompt_tokens_details.cached_tokens < turn.prompt_tokens

    stranger = chat(client, [rules, *STORY], max_tokens=1).usage
    assert 50 < stranger.prompt_tokens_details.cached_tokens < stranger.prompt_tokens


class City(BaseModel):
    name: str = Field(max_length=20)
    size: Literal["small", "large"]
    founded: int | None = Field(ge=0, le=2000)


def test_pydantic_models_are_parsed_whole_and_streamed(client: OpenAI) -> None:
    request: dict[str, Any] = {"model": "any", "messages": CAPITAL, "response_format": City, "seed": 1}
    city = client.chat.completions.parse(**request, max_tokens=80).choices[0].message.parsed
    assert isinstance(city, City)
    with client.chat.completions.stream(**request, max_tokens=80) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == city
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(**request, max_tokens=3)


def test_json_mode_gives_an_object(client: OpenAI) -> None:
    messages = user('Write {"city": "Paris"} as JSON.')
    text = say(client, messages, response_format={"type": "json_object"}, max_tokens=80)
    assert isinstance(json.loads(text), dict)
    assert say(client, response_format={"type": "text"}) == say(client)


@pytest.mark.parametrize(
    ("constraint", "pattern"),
    [
        ({"choice": ["Lyon", "Nice"]}, "Lyon|Nice"),
        ({"regex": r"[0-9]{3}-[a-f]{2}"}, r"[0-9]{3}-[a-f]{2}"),
        ({"grammar": 'start: DIGIT "+" DIGIT\nDIGIT: /[0-9]/'}, r"[0-9]\+[0-9]"),
        ({"json": {"type": "boolean"}}, "true|false"),
    ],
)
def test_other_constraints_hold(client: OpenAI, constraint: dict[str, Any], pattern: str) -> None:
    [choice] = chat(client, extra_body={"structured_outputs": constraint}).choices
    assert choice.finish_reason == "stop" and re.fullmatch(pattern, choice.message.content)
