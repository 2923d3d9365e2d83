# Written by `.ci/released record`. Never edit it: programs in use rely on every line.
# ruff: noqa
from collections.abc import Iterable, Iterator, Mapping, Sequence
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from numpy.typing import NDArray
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex, TypedDict, cast
from typing import TYPE_CHECKING, SupportsIndex
from typing_extensions import Unpack
import json
import numpy
import operator
import quernel
def _0() -> object: return quernel.AccessError
def _1(self: quernel.AccessError) -> quernel.Error: return self
def _2(self: quernel.AccessError) -> OSError: return self
def _3() -> object: return quernel.BadModelError
def _4(self: quernel.BadModelError) -> quernel.Error: return self
def _5() -> object: return quernel.ContextFullError
def _6(self: quernel.ContextFullError) -> quernel.Error: return self
def _7(self: quernel.ContextFullError) -> ValueError: return self
def _8() -> object: return quernel.Error
def _9(self: quernel.Error) -> Exception: return self
def _10() -> object: return quernel.Event
def _11(kind: Literal['text', 'reasoning', 'tool_call', 'end'], text: str) -> quernel.Event: return quernel.Event(kind, text)
def _12(self: quernel.Event) -> tuple[str, str]: return self
def _13(self: quernel.Event) -> str: return self.kind
def _14(self: quernel.Event) -> str: return self.text
def _15() -> object: return quernel.Info
def _16(architecture: str, layers: int, width: int, vocabulary: int, context: int, threads: int, level: str, can_chat: bool) -> quernel.Info: return quernel.Info(architecture, layers, width, vocabulary, context, threads, level, can_chat)
def _17(self: quernel.Info) -> tuple[str, int, int, int, int, int, str, bool]: return self
def _18(self: quernel.Info) -> str: return self.architecture
def _19(self: quernel.Info) -> int: return self.layers
def _20(self: quernel.Info) -> int: return self.width
def _21(self: quernel.Info) -> int: return self.vocabulary
def _22(self: quernel.Info) -> int: return self.context
def _23(self: quernel.Info) -> int: return self.threads
def _24(self: quernel.Info) -> str: return self.level
def _25(self: quernel.Info) -> bool: return self.can_chat
def _26() -> object: return quernel.InvalidArgumentError
def _27(self: quernel.InvalidArgumentError) -> quernel.Error: return self
def _28(self: quernel.InvalidArgumentError) -> ValueError: return self
def _29() -> object: return quernel.Model
def _30(self: quernel.Model) -> quernel.Info: return self.info
def _31(model: str | PathLike[str], threads: int | None, context: int | None, batch: int | None, cache_type: Literal['f16', 'q8'] | None, prepack: bool | None, template: str | None, pre_tokenizer: str | None) -> list[quernel.Model]: return [quernel.Model(model), quernel.Model(model=model, threads=threads, context=context, batch=batch, cache_type=cache_type, prepack=prepack, template=template, pre_tokenizer=pre_tokenizer)]
def _32(self: quernel.Model, messages: Sequence[Mapping[str, Any]], temperature: float | None, top_k: int | None, top_p: float | None, min_p: float | None, repeat_penalty: float | None, presence_penalty: float | None, frequency_penalty: float | None, logit_bias: Mapping[int, float] | None, seed: int | None, max_tokens: int | None, stop: str | Sequence[str] | None, schema: Mapping[str, Any] | str | None, thinking: bool | None, draft: bool | None, tools: Sequence[Mapping[str, Any]] | None, tool_choice: str | Mapping[str, Any] | None, parallel_tool_calls: bool | None, continue_final_message: bool | None, chat_template_kwargs: Mapping[str, Any] | None) -> list[str]: return [self.answer(messages), self.answer(messages=messages, temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, repeat_penalty=repeat_penalty, presence_penalty=presence_penalty, frequency_penalty=frequency_penalty, logit_bias=logit_bias, seed=seed, max_tokens=max_tokens, stop=stop, schema=schema, thinking=thinking, draft=draft, tools=tools, tool_choice=tool_choice, parallel_tool_calls=parallel_tool_calls, continue_final_message=continue_final_message, chat_template_kwargs=chat_template_kwargs)]
def _33(self: quernel.Model, messages: Sequence[Mapping[str, Any]], temperature: float | None, top_k: int | None, top_p: float | None, min_p: float | None, repeat_penalty: float | None, presence_penalty: float | None, frequency_penalty: float | None, logit_bias: Mapping[int, float] | None, seed: int | None, max_tokens: int | None, stop: str | Sequence[str] | None, schema: Mapping[str, Any] | str | None, thinking: bool | None, draft: bool | None, tools: Sequence[Mapping[str, Any]] | None, tool_choice: str | Mapping[str, Any] | None, parallel_tool_calls: bool | None, continue_final_message: bool | None, chat_template_kwargs: Mapping[str, Any] | None) -> list[Iterator[str]]: return [self.stream(messages), self.stream(messages=messages, temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, repeat_penalty=repeat_penalty, presence_penalty=presence_penalty, frequency_penalty=frequency_penalty, logit_bias=logit_bias, seed=seed, max_tokens=max_tokens, stop=stop, schema=schema, thinking=thinking, draft=draft, tools=tools, tool_choice=tool_choice, parallel_tool_calls=parallel_tool_calls, continue_final_message=continue_final_message, chat_template_kwargs=chat_template_kwargs)]
def _34(self: quernel.Model, messages: Sequence[Mapping[str, Any]], temperature: float | None, top_k: int | None, top_p: float | None, min_p: float | None, repeat_penalty: float | None, presence_penalty: float | None, frequency_penalty: float | None, logit_bias: Mapping[int, float] | None, seed: int | None, max_tokens: int | None, stop: str | Sequence[str] | None, schema: Mapping[str, Any] | str | None, thinking: bool | None, draft: bool | None, tools: Sequence[Mapping[str, Any]] | None, tool_choice: str | Mapping[str, Any] | None, parallel_tool_calls: bool | None, continue_final_message: bool | None, chat_template_kwargs: Mapping[str, Any] | None) -> list[Iterator[quernel.Event]]: return [self.events(messages), self.events(messages=messages, temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, repeat_penalty=repeat_penalty, presence_penalty=presence_penalty, frequency_penalty=frequency_penalty, logit_bias=logit_bias, seed=seed, max_tokens=max_tokens, stop=stop, schema=schema, thinking=thinking, draft=draft, tools=tools, tool_choice=tool_choice, parallel_tool_calls=parallel_tool_calls, continue_final_message=continue_final_message, chat_template_kwargs=chat_template_kwargs)]
def _35(self: quernel.Model, prompt: str, temperature: float | None, top_k: int | None, top_p: float | None, min_p: float | None, repeat_penalty: float | None, presence_penalty: float | None, frequency_penalty: float | None, logit_bias: Mapping[int, float] | None, seed: int | None, max_tokens: int | None, stop: str | Sequence[str] | None, schema: Mapping[str, Any] | str | None, thinking: bool | None, draft: bool | None, tools: Sequence[Mapping[str, Any]] | None, tool_choice: str | Mapping[str, Any] | None, parallel_tool_calls: bool | None, continue_final_message: bool | None, chat_template_kwargs: Mapping[str, Any] | None) -> list[str]: return [self.complete(prompt), self.complete(prompt=prompt, temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, repeat_penalty=repeat_penalty, presence_penalty=presence_penalty, frequency_penalty=frequency_penalty, logit_bias=logit_bias, seed=seed, max_tokens=max_tokens, stop=stop, schema=schema, thinking=thinking, draft=draft, tools=tools, tool_choice=tool_choice, parallel_tool_calls=parallel_tool_calls, continue_final_message=continue_final_message, chat_template_kwargs=chat_template_kwargs)]
def _36(self: quernel.Model, text: str, special: bool) -> list[list[int]]: return [self.tokenize(text), self.tokenize(text=text, special=special)]
def _37(self: quernel.Model, ids: Iterable[SupportsIndex]) -> list[str]: return [self.detokenize(ids), self.detokenize(ids=ids)]
def _38(self: quernel.Model, ids: Iterable[SupportsIndex]) -> list[NDArray[numpy.float32]]: return [self.logits(ids), self.logits(ids=ids)]
def _39(self: quernel.Model, texts: Iterable[str], truncate: bool) -> list[NDArray[numpy.float32]]: return [self.embed(texts), self.embed(texts=texts, truncate=truncate)]
def _40(self: quernel.Model, query: str, texts: Iterable[str], truncate: bool) -> list[NDArray[numpy.float32]]: return [self.rerank(query, texts), self.rerank(query=query, texts=texts, truncate=truncate)]
def _41() -> object: return quernel.ModelNotFoundError
def _42(self: quernel.ModelNotFoundError) -> quernel.Error: return self
def _43(self: quernel.ModelNotFoundError) -> FileNotFoundError: return self
def _44() -> object: return quernel.Options
def _45(temperature: float | None, top_k: int | None, top_p: float | None, min_p: float | None, repeat_penalty: float | None, presence_penalty: float | None, frequency_penalty: float | None, logit_bias: Mapping[int, float] | None, seed: int | None, max_tokens: int | None, stop: str | Sequence[str] | None, schema: Mapping[str, Any] | str | None, thinking: bool | None, draft: bool | None, tools: Sequence[Mapping[str, Any]] | None, tool_choice: str | Mapping[str, Any] | None, parallel_tool_calls: bool | None, continue_final_message: bool | None, chat_template_kwargs: Mapping[str, Any] | None) -> quernel.Options: return quernel.Options(temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, repeat_penalty=repeat_penalty, presence_penalty=presence_penalty, frequency_penalty=frequency_penalty, logit_bias=logit_bias, seed=seed, max_tokens=max_tokens, stop=stop, schema=schema, thinking=thinking, draft=draft, tools=tools, tool_choice=tool_choice, parallel_tool_calls=parallel_tool_calls, continue_final_message=continue_final_message, chat_template_kwargs=chat_template_kwargs)
def _46() -> quernel.Options: return {}
def _47() -> object: return quernel.OutOfMemoryError
def _48(self: quernel.OutOfMemoryError) -> quernel.Error: return self
def _49(self: quernel.OutOfMemoryError) -> MemoryError: return self
def _50() -> object: return quernel.UnsupportedError
def _51(self: quernel.UnsupportedError) -> quernel.Error: return self
