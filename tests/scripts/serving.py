"""Start `quernel serve` on a free port of loopback, and talk to it with the standard library alone."""

import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"
CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
# Seconds. It only turns a hang into a failure, so it has to allow for the busiest machine.
PATIENCE = 600


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.01)


def send(connection: HTTPConnection, path: str, body: dict[str, Any] | bytes) -> None:
    data = body if isinstance(body, bytes) else json.dumps({"model": "any", **body}).encode()
    connection.request("POST", path, data, {"Content-Type": "application/json"})


def receive(connection: HTTPConnection) -> HTTPResponse:
    response = connection.getresponse()
    if response.status != 200:
        raise RuntimeError(f"status {response.status}: {response.read().decode()}")
    return response


def events(response: HTTPResponse) -> Iterator[bytes]:
    """The JSON of each server-sent event, as it arrives."""
    for line in response:
        if line.strip() == b"data: [DONE]":
            response.read()
            return
        if line.startswith(b"data: "):
            yield line.removeprefix(b"data: ")
    raise RuntimeError("the stream ended without [DONE]")


class Server:
    """A running server, which ends with its `with` block."""

    def __init__(self, quernel: str, model: str | Path, options: Sequence[str | Path] = ()) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        command = [quernel, "serve", model, "--host", HOST, "--port", "0", *options]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            self.port = self._wait_for_port()
        except BaseException:
            self.close()
            raise

    def _wait_for_port(self) -> int:
        def announcement() -> re.Match[str] | None:
            return re.search(rf"listening on http://{re.escape(HOST)}:(\d+)\s", self.log())

        wait_until(lambda: announcement() or self.process.poll() is not None, "the server listens")
        if not (found := announcement()):
            raise RuntimeError(f"the server did not start:\n{self.log()}")
        return int(found[1])

    def log(self) -> str:
        """All that it has printed."""
        return self._log.read_text(errors="replace")

    def connect(self) -> HTTPConnection:
        return HTTPConnection(HOST, self.port, timeout=PATIENCE)

    def get(self, path: str) -> str:
        with closing(self.connect()) as connection:
            connection.request("GET", path)
            return receive(connection).read().decode()

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with closing(self.connect()) as connection:
            send(connection, path, body)
            return json.load(receive(connection))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
