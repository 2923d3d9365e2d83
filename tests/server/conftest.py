"""The models, and the servers that most tests share."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from openai import OpenAI
from serving import HOST

pytest.register_assert_rewrite("support")
from support import FIXTURES, TOOLS_TEMPLATE, Served, quernel  # noqa: E402

# Only downloads get the proxies and the network. Nothing gets the user's account at OpenAI, or a tracer.
ONLINE = dict(os.environ)
for variable in ONLINE:
    if variable.lower().endswith("_proxy") or variable.startswith(("OPENAI_", "OTEL_")):
        del os.environ[variable]
os.environ.update(HF_HUB_OFFLINE="1", NO_PROXY="*", OPENAI_AGENTS_DISABLE_TRACING="1")


def stay_on_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host not in (HOST, HOST.encode()):
            raise RuntimeError(f"a test tried to reach {host!r}")


sys.addaudithook(stay_on_loopback)


def downloaded(hub_id: str) -> str:
    quernel("inspect", hub_id, environment=ONLINE)
    return hub_id


@pytest.fixture(scope="session")
def smollm() -> str:
    return downloaded("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def embedder() -> str:
    return downloaded("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="session")
def reranker() -> str:
    return downloaded("cross-encoder/ms-marco-MiniLM-L6-v2")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    """Gives the file of an architecture's model with random weights."""
    folder = tmp_path_factory.mktemp("models")

    @cache
    def convert(architecture: str, type_name: str = "f16") -> Path:
        path = folder / f"{architecture}-{type_name}.gguf"
        quernel("quantize", FIXTURES / "models" / architecture, path, type_name)
        return path

    return convert


@pytest.fixture(scope="session")
def server(smollm: str) -> Iterator[Served]:
    with Served(smollm) as served:
        yield served


@pytest.fixture(scope="session")
def client(server: Served) -> OpenAI:
    return server.client


@pytest.fixture(scope="session")
def tool_server(smollm: str) -> Iterator[Served]:
    """SmolLM2's own template leaves tools out."""
    with Served(smollm, "--template", TOOLS_TEMPLATE) as served:
        yield served
