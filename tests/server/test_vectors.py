"""Embeddings and reranking give the bits of `quernel embed` and `quernel rerank`."""

import json
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openai
import pytest
from openai import OpenAI
from support import Served, quernel, user

TEXTS = ["It rains in Bergen.", "A cat sleeps.", "Un café, s'il vous plaît ☕", "A kitten naps."]


@pytest.fixture(scope="module")
def client(embedder: str) -> Iterator[OpenAI]:
    with Served(embedder) as server:
        yield server.client


@pytest.fixture(scope="module")
def expected(embedder: str) -> list["array[float]"]:
    return [array("f", json.loads(line)) for line in quernel("embed", embedder, *TEXTS).splitlines()]


def embed(client: OpenAI, texts: Any, **settings: Any) -> list["array[float]"]:
    data = client.embeddings.create(model="any", input=texts, **settings).data
    assert [item.index for item in data] == list(range(len(data)))
    return [array("f", item.embedding) for item in data]


def test_vectors_equal_the_commands(client: OpenAI, expected: list[Any]) -> None:
    # Unless it is told otherwise, the client asks for base64 and decodes it.
    assert embed(client, TEXTS) == expected
    assert embed(client, TEXTS, encoding_format="float") == expected
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: embed(client, text)[0], TEXTS * 4)) == expected * 4


def test_tokens_are_embedded_and_counted(client: OpenAI, embedder: str, expected: list[Any]) -> None:
    cls, sep = 101, 102
    tokens = [cls, *json.loads(quernel("tokenize", embedder, TEXTS[0])), sep]
    assert embed(client, tokens) == embed(client, [tokens]) == expected[:1]
    usage = client.embeddings.create(model="any", input=TEXTS[0]).usage
    assert usage.prompt_tokens == usage.total_tokens == len(tokens)


@pytest.mark.parametrize("texts", [[], "word " * 600, [10**9]], ids=["none", "long", "unknown token"])
def test_bad_input_is_refused(client: OpenAI, texts: Any) -> None:
    with pytest.raises(openai.BadRequestError):
        embed(client, texts)


def test_an_encoder_refuses_to_chat(client: OpenAI) -> None:
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(model="any", messages=user("Hello"))


def test_documents_are_ranked_by_the_commands_scores(reranker: str) -> None:
    query = "Which animal sleeps?"
    scores = array("f", map(float, quernel("rerank", reranker, query, *TEXTS).split()))
    with Served(reranker) as server:
        body = {"model": "any", "query": query, "documents": TEXTS}
        results: Any = server.client.post("/rerank", body=body, cast_to=object)["results"]
        best: Any = server.client.post("/rerank", body={**body, "top_n": 2}, cast_to=object)["results"]
    order = [result["index"] for result in results]
    assert order == sorted(range(len(TEXTS)), key=lambda index: -scores[index]) and order[:2] == [1, 3]
    assert array("f", [result["relevance_score"] for result in results]).tolist() == [
        scores[n] for n in order
    ]
    assert best == results[:2]
