"""Compare prompts with tools against transformers, and read calls back as real templates write them.

Usage: compare_tool_prompts.py TEMPLATES [VOCABULARIES]

TEMPLATES is a folder of *.jinja files, such as llama.cpp's models/templates. VOCABULARIES is one with its
ggml-vocab-*.gguf files, which are used for the families that have one. The cases go to an ignored test.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

Json = dict[str, Any]

FAMILIES = re.compile(r"Qwen2\.5|Qwen3(-\d|-Coder|\.5)|^meta-llama|-gemma-4|^LFM|^(mistralai|Mistral)|Devstral|SmolLM3")
# A part of a template's name, and its vocabulary with BOS and EOS.
VOCABULARIES = {
    "Qwen3.5": ("qwen35", "", ""),
    "meta-llama": ("llama-bpe", "<|begin_of_text|>", "<|eot_id|>"),
    "gemma-4": ("gemma-4", "<bos>", "<eos>"),
}
CALLS = re.compile(
    r"(<tool_call>.*</tool_call>|<\|tool_call>.*<tool_call\|>|<\|tool_call_start\|>.*<\|tool_call_end\|>"
    r'|\[TOOL_CALLS\].*[]}]|\{"name".*\})',
    re.DOTALL,
)


def tool(name: str, properties: Json, required: list[str]) -> Json:
    parameters = {"type": "object", "properties": properties, "required": required}
    description = f"Does “{name}”, 快速 & <well>."
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def call(number: int, name: str, **arguments: Any) -> Json:
    return {"id": f"call0000{number}", "type": "function", "function": {"name": name, "arguments": arguments}}


def turn(role: str, content: str, **fields: Any) -> Json:
    return {"role": role, "content": content, **fields}


def result(number: int, content: str) -> Json:
    return turn("tool", content, tool_call_id=f"call0000{number}")


STOP = {
    "type": "object",
    "properties": {"town": {"type": "string"}, "nights": {"type": "integer", "minimum": 0}},
    "required": ["town"],
}
TOOLS = [
    tool(
        "weather",
        {
            "city": {"type": "string", "description": "Such as Zürich, or \"東京\".\nIt's needed."},
            "unit": {"type": "string", "enum": ["°C", "°F"], "default": "°C"},
            "margin": {"type": "number", "default": 1e-07, "examples": [1.0, 2.5, 1e16]},
        },
        ["city"],
    ),
    tool(
        "plan.trip",
        {
            "stops": {"type": "array", "items": STOP, "minItems": 1},
            "budget": {"type": "object", "properties": {"sum": {"type": "number"}, "firm": {"type": "boolean"}}},
            "note": {"type": ["string", "null"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "rail": {"type": "boolean", "default": False},
        },
        ["stops"],
    ),
    tool("now", {}, []),
]
WEATHER = call(1, "weather", city="Zürich, 東京 😀\n12", unit="°C", margin=1e-07)
TRIP = call(
    2,
    "plan.trip",
    stops=[{"town": "Köln", "nights": 2}, {"town": "Brno"}],
    budget={"sum": 1200.5, "firm": True},
    note=None,
    tags=['"é"', "it's"],
    rail=False,
)
NOW = call(3, "now")

SYSTEM, QUESTION = turn("system", "Be brief. Sei höflich."), turn("user", "Wetter in 東京? END OF QUESTION")
ONE = [turn("assistant", "", tool_calls=[WEATHER]), result(1, '{"sky": "晴れ", "temp": 21.0}')]
SEVERAL = [
    turn("assistant", "Let me see.", reasoning_content="Two things.", tool_calls=[TRIP, NOW]),
    result(2, "Booked ✓"),
    result(3, "12:00"),
]
ANSWER = turn("assistant", "It is ", reasoning_content="Enough.")
CONVERSATIONS = [
    [QUESTION],
    [SYSTEM, QUESTION],
    [QUESTION, *ONE],
    [SYSTEM, QUESTION, *SEVERAL],
    [SYSTEM, QUESTION, *ONE, turn("assistant", "", tool_calls=[TRIP]), result(2, "Booked")],
    [SYSTEM, QUESTION, *ONE, ANSWER, turn("user", "And then?")],
    [QUESTION, *SEVERAL, ANSWER, turn("user", "And then?"), *ONE],
    [QUESTION, *ONE, ANSWER],
]
VARIABLES: list[Json] = [
    {},
    {"enable_thinking": False},
    {"enable_thinking": True, "date_string": "1 Mär 2026", "tools_in_user_message": False},
]


def cases(path: Path, vocabularies: Path | None) -> Json:
    """What transformers makes of every conversation with one template."""
    known = [entry for part, entry in VOCABULARIES.items() if part in path.name and vocabularies]
    vocabulary, bos, eos = known[0] if known else (None, "<s>", "</s>")
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), bos_token=bos, eos_token=eos)
    source = path.read_text(encoding="utf-8")

    def render(messages: list[Json], variables: Json, **options: Any) -> str | None:
        options = {"tools": TOOLS, "chat_template": source, "tokenize": False, **options, **variables}
        try:
            return str(tokenizer.apply_chat_template(messages, **options))
        except (TemplateError, ValueError):
            return None

    ignores_tools = render([QUESTION], {}) == render([QUESTION], {}, tools=None)
    prompts, replies = [], []
    for messages in CONVERSATIONS:
        for variables in VARIABLES:
            continues = messages[-1] is ANSWER
            text = render(messages, variables, add_generation_prompt=not continues, continue_final_message=continues)
            case = {"messages": messages, "tools": TOOLS, "variables": variables, "continues": continues}
            prompts.append(case | {"text": text, "ignores_tools": ignores_tools})
    for calls in [[WEATHER], [TRIP], [NOW], [TRIP, WEATHER, NOW]]:
        text = render([QUESTION, turn("assistant", "", tool_calls=calls)], {}) or ""
        if found := CALLS.search(text.partition("END OF QUESTION")[2]):
            case = {"messages": [QUESTION], "tools": TOOLS, "variables": VARIABLES[1]}
            replies.append(case | {"reply": found[0], "calls": calls})
    file = vocabulary and f"{vocabularies}/ggml-vocab-{vocabulary}.gguf"
    return {"name": path.stem, "source": source, "vocabulary": file, "prompts": prompts, "calls": replies}


def main() -> int:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    vocabularies = Path(sys.argv[2]).resolve() if len(sys.argv) == 3 else None
    paths = [path for path in sorted(Path(sys.argv[1]).glob("*.jinja")) if FAMILIES.search(path.name)]
    if not paths:
        sys.exit(f"{sys.argv[1]} has no template of a known family")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "cases.json"
        file.write_text(json.dumps([cases(path, vocabularies) for path in paths]))
        command = ["cargo", "test", "-q", "--workspace", "--test", "tools", "--", "--ignored", "--nocapture"]
        environment = os.environ | {"QUERNEL_TOOL_CASES": str(file)}
        return subprocess.run(command, cwd=Path(__file__).parent, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
