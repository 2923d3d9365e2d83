"""OpenAI's Agents SDK runs its own loop against the server."""

import asyncio
from typing import Any

import agents
import pytest
from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI
from serving import PATIENCE
from support import Served, user

# It would otherwise upload traces.
agents.set_tracing_disabled(True)
agents.set_trace_processors([])


def example(city: str, weather: str) -> list[Any]:
    return [
        *user(f"What is the weather in {city}?"),
        {
            "type": "function_call",
            "call_id": city,
            "name": "get_weather",
            "arguments": f'{{"city": "{city}"}}',
        },
        {"type": "function_call_output", "call_id": city, "output": weather},
        {"role": "assistant", "content": weather},
    ]


@pytest.mark.parametrize(("streamed", "city", "weather"), [(False, "Paris", "Sunny"), (True, "Rome", "Snow")])
def test_an_agent_calls_its_tool_and_answers(
    tool_server: Served, streamed: bool, city: str, weather: str
) -> None:
    asked_for = []

    @function_tool
    def get_weather(city: str) -> str:
        """Gives the weather in a city."""
        asked_for.append(city)
        return weather

    async def run() -> Any:
        history = [
            *example("Oslo", "Cloudy"),
            *example("Lima", "Fog"),
            *user(f"What is the weather in {city}?"),
        ]
        async with AsyncOpenAI(base_url=tool_server.url, api_key="unused", timeout=PATIENCE) as client:
            model = OpenAIChatCompletionsModel("any", client)
            settings = ModelSettings(temperature=0, max_tokens=60)
            agent = Agent(name="Forecaster", model=model, model_settings=settings, tools=[get_weather])
            if not streamed:
                return await Runner.run(agent, history, max_turns=2)
            result = Runner.run_streamed(agent, history, max_turns=2)
            async for _ in result.stream_events():
                pass
            return result

    result = asyncio.run(run())
    assert asked_for == [city]
    assert weather in result.final_output
