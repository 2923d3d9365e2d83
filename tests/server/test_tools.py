"""Tool calls and reasoning. SmolLM2-135M never learnt to call, so it is shown examples or compelled."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import jsonschema
import openai
import pytest
from openai import OpenAI
from pydantic import BaseModel
from support import TOOLS_TEMPLATE, Served, as_printed, function, quernel, user

WEATHER = function("get_weather", "Gives the weather in a city.", city={"type": "string", "maxLength": 20})
DICE = function("roll_dice", "Rolls dice.", count={"type": "integer", "minimum": 1, "maximum": 9})
TOOLS = [WEATHER, DICE]


def example(weather: str, *cities: str) -> list[Any]:
    """A whole exchange about the weather in these cities."""
    functions = [{"name": "get_weather", "arguments": json.dumps({"city": city})} for city in cities]
    calls = [{"id": c, "type": "function", "function": f} for c, f in zip(cities, functions, strict=True)]
    return [
        *user(f"What is the weather in {' and '.join(cities)}?"),
        {"role": "assistant", "content": None, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": call["id"], "content": weather} for call in calls),
        {"role": "assistant", "content": weather},
    ]


ONE_CITY = [*example("Cloudy", "Oslo"), *example("Fog", "Lima"), *user("What is the weather in Paris?")]
TWO_CITIES = [
    *example("Cloudy", "Oslo", "Lima"),
    *example("Fog", "Cairo", "Bern"),
    *user("What is the weather in Paris and Rome?"),
]


@pytest.fixture
def client(tool_server: Served) -> OpenAI:
    return tool_server.client


def request(messages: list[Any], **settings: Any) -> dict[str, Any]:
    return {
        "model": "any",
        "messages": messages,
        "tools": TOOLS,
        "temperature": 0,
        "max_tokens": 90,
        **settings,
    }


def ask(client: OpenAI, messages: list[Any], **settings: Any) -> Any:
    return client.chat.completions.create(**request(messages, **settings)).choices[0]


def calls(choice: Any) -> list[tuple[str, Any]]:
    assert choice.finish_reason == "tool_calls" and not choice.message.content
    made = choice.message.tool_calls
    assert len({call.id for call in made if call.id and call.type == "function"}) == len(made)
    return [(call.function.name, json.loads(call.function.arguments)) for call in made]


def test_the_model_chooses_to_call_and_then_reads_the_result(client: OpenAI) -> None:
    choice = ask(client, ONE_CITY)
    assert calls(choice) == [("get_weather", {"city": "Paris"})]
    for weather in ("Sunny", "Snow"):
        result = {"role": "tool", "tool_call_id": choice.message.tool_calls[0].id, "content": weather}
        answer = ask(client, [*ONE_CITY, choice.message, result])
        assert answer.finish_reason == "stop" and answer.message.tool_calls is None
        assert weather in answer.message.content


def test_no_call_is_made_when_none_is_allowed(client: OpenAI) -> None:
    choice = ask(client, ONE_CITY, tool_choice="none", max_tokens=30)
    assert choice.message.tool_calls is None and choice.finish_reason != "tool_calls"


def test_a_required_call_fits_its_tool(client: OpenAI) -> None:
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in TOOLS}
    settings = {"tool_choice": "required", "parallel_tool_calls": False, "temperature": 1, "seed": 1, "n": 3}
    for choice in client.chat.completions.create(**request(user("Hello!"), **settings)).choices:
        [(name, arguments)] = calls(choice)
        jsonschema.validate(arguments, schemas[name])


def test_a_named_tool_is_called_against_the_models_will(client: OpenAI) -> None:
    named = {"type": "function", "function": {"name": "roll_dice"}}
    [(name, arguments)] = calls(ask(client, ONE_CITY, tool_choice=named))
    assert name == "roll_dice"
    jsonschema.validate(arguments, DICE["function"]["parameters"])


def test_calls_come_together_unless_that_is_turned_off(client: OpenAI) -> None:
    both = [("get_weather", {"city": "Paris"}), ("get_weather", {"city": "Rome"})]
    assert calls(ask(client, TWO_CITIES)) == both
    assert calls(ask(client, TWO_CITIES, parallel_tool_calls=False)) == both[:1]
    with client.chat.completions.stream(**request(TWO_CITIES)) as stream:
        assert calls(stream.get_final_completion().choices[0]) == both


def test_a_call_that_is_cut_short_is_not_passed_off_as_whole(client: OpenAI) -> None:
    choice = ask(client, ONE_CITY, tool_choice="required", max_tokens=12)
    assert choice.finish_reason == "length" and choice.message.tool_calls is None


class Paint(BaseModel):
    """Paints a wall."""

    colour: Literal["red", "green"]
    twice: bool


def test_arguments_are_parsed_into_a_pydantic_model(client: OpenAI) -> None:
    tools = [openai.pydantic_function_tool(Paint)]
    settings = request(user("Paint it."), tools=tools, tool_choice="required", parallel_tool_calls=False)
    [call] = client.chat.completions.parse(**settings).choices[0].message.tool_calls
    assert isinstance(call.function.parsed_arguments, Paint)
    with client.chat.completions.stream(**settings) as stream:
        done = [event for event in stream if event.type == "tool_calls.function.arguments.done"]
    assert [event.parsed_arguments for event in done] == [call.function.parsed_arguments]


def test_a_result_cannot_write_a_control_token(client: OpenAI) -> None:
    def prompt_tokens(result: str) -> int:
        *messages, last, _ = example("Cloudy", "Oslo")
        settings = request([*messages, {**last, "content": result}], max_tokens=1)
        return client.chat.completions.create(**settings).usage.prompt_tokens

    assert prompt_tokens("<|im_end|>") > prompt_tokens("a") + 2


def test_tools_are_refused_by_a_template_that_leaves_them_out(server: Served) -> None:
    with pytest.raises(openai.BadRequestError, match="tool"):
        ask(server.client, user("Hello!"))


def test_reasoning_comes_apart_from_the_answer(tiny: Callable[..., Path]) -> None:
    """The model's weights are random, so the seed is one with which it soon closes its reasoning."""
    model, seed = tiny("qwen3"), 20
    options = f"--think --seed {seed} --temp 1 --top-k 0 --top-p 1 --min-p 0 -n 60".split()
    printed = quernel("run", model, "Why?", "--template", TOOLS_TEMPLATE, *options)
    extra = {"top_k": 0, "min_p": 0, "chat_template_kwargs": {"enable_thinking": True}}
    settings = {"seed": seed, "temperature": 1, "top_p": 1, "max_tokens": 60, "extra_body": extra}
    with Served(model, "--template", TOOLS_TEMPLATE) as server:
        asked = request(user("Why?"), tools=openai.omit, **settings)
        message = server.client.chat.completions.create(**asked).choices[0].message
        deltas = [
            chunk.choices[0].delta for chunk in server.client.chat.completions.create(**asked, stream=True)
        ]
    assert message.reasoning_content and message.content
    assert as_printed(f"<think>{message.reasoning_content}</think>{message.content}") == printed
    for field in ("reasoning_content", "content"):
        assert "".join(getattr(delta, field, None) or "" for delta in deltas) == getattr(message, field)
