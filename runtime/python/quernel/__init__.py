"""Runs quantized language models on CPUs, with the same bits everywhere."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex, TypedDict, cast

from . import _native
from ._errors import (
    AccessError,
    BadModelError,
    ContextFullError,
    Error,
    InvalidArgumentError,
    ModelNotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._values import to_array, to_ids, to_json, to_texts

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._values import Floats

__all__ = [
    "AccessError",
    "BadModelError",
    "ContextFullError",
    "Error",
    "Event",
    "Info",
    "InvalidArgumentError",
    "Model",
    "ModelNotFoundError",
    "Options",
    "OutOfMemoryError",
    "UnsupportedError",
]

_Messages = Sequence[Mapping[str, Any]]
_Kind = Literal["text", "reasoning", "tool_call", "end"]


class Options(TypedDict, total=False):
    """The keyword arguments of a reply. One that is absent or None has the model's own value."""

    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repeat_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    max_tokens: int | None
    stop: str | Sequence[str] | None
    schema: Mapping[str, Any] | str | None
    thinking: bool | None
    draft: bool | None
    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
    continue_final_message: bool | None
    chat_template_kwargs: Mapping[str, Any] | None


class Event(NamedTuple):
    """A piece of a reply.

    The text of a tool call is a JSON object of `id`, `name` and `arguments`. That of the end is why it came:
    "stop", "length" or "context".
    """

    kind: _Kind
    text: str


class Info(NamedTuple):
    """What a model is, and what it runs on."""

    architecture: str
    layers: int
    width: int
    vocabulary: int
    context: int
    threads: int
    level: str
    can_chat: bool


class Model:
    """A GGUF file, a Hugging Face folder or a hub id, loaded. Any threads may use it at once.

    `context` is the most tokens in a prompt and its reply, and `batch` the most in one step. `template` is
    the source of a Jinja chat template to use in place of the model's.
    """

    info: Info

    def __init__(
        self,
        model: str | PathLike[str],
        *,
        threads: int | None = None,
        context: int | None = None,
        batch: int | None = None,
        cache_type: Literal["f16", "q8"] | None = None,
        prepack: bool | None = None,
        template: str | None = None,
        pre_tokenizer: str | None = None,
    ) -> None:
        sizes = {"threads": threads, "context": context, "batch": batch, "cache_type": cache_type}
        others = {"prepack": prepack, "template": template, "pre_tokenizer": pre_tokenizer}
        self._session = _native.Session(model, to_json({**sizes, **others}))
        self.info = Info(**json.loads(self._session.describe()))

    def answer(self, messages: _Messages, **options: Unpack[Options]) -> str:
        """The assistant's next turn, without its reasoning. Pass the whole conversation each time."""
        return _whole_text(self._reply(messages=messages, **_without_tools(options)))

    def stream(self, messages: _Messages, **options: Unpack[Options]) -> Iterator[str]:
        """The same text in pieces, each generated when it is asked for. Leave the loop to stop."""
        events = self.events(messages, **_without_tools(options))
        return (text for kind, text in events if kind == "text")

    def events(self, messages: _Messages, **options: Unpack[Options]) -> Iterator[Event]:
        """Like `stream`, with the reasoning, the tool calls and the end."""
        return _events(self._reply(messages=messages, **options))

    def complete(self, prompt: str, **options: Unpack[Options]) -> str:
        """Continues plain text, with no chat template."""
        return _whole_text(self._reply(prompt=prompt, **options))

    def tokenize(self, text: str, *, special: bool = False) -> list[int]:
        """The ids of a text, with no BOS. If `special`, what spells a control token is that token."""
        return self._session.tokenize(text, special)

    def detokenize(self, ids: Iterable[SupportsIndex]) -> str:
        """The text of some ids, without control tokens."""
        return self._session.detokenize(to_ids(ids))

    def logits(self, ids: Iterable[SupportsIndex]) -> Floats:
        """The logits that follow each id, as positions x vocabulary."""
        return to_array(self._session.logits(to_ids(ids)), -1, self.info.vocabulary)

    def embed(self, texts: Iterable[str], *, truncate: bool = False) -> Floats:
        """The embeddings, as texts x width. With `truncate`, a text that is too long loses its end."""
        return to_array(self._session.embed(to_texts(texts), truncate), -1, self.info.width)

    def rerank(self, query: str, texts: Iterable[str], *, truncate: bool = False) -> Floats:
        """A cross-encoder's score for each text: the higher, the better it answers `query`."""
        return to_array(self._session.rerank(query, to_texts(texts), truncate), -1)

    def __repr__(self) -> str:
        return f"<quernel.Model {self.info.architecture}, {self.info.layers} layers>"

    def _reply(self, **request: object) -> _native.Reply:
        return self._session.reply(to_json(request))


def _without_tools(options: Options) -> Options:
    if options.get("tools"):
        raise InvalidArgumentError("text alone would lose the calls of `tools`; use `events`")
    return options


def _whole_text(reply: _native.Reply) -> str:
    return "".join(text for kind, text in reply.read(all=True) if kind == "text")


def _events(reply: _native.Reply) -> Iterator[Event]:
    kind = None
    while kind != "end":
        [(kind, text)] = reply.read(all=False)
        yield Event(cast(_Kind, kind), text)
