"""The command, and a server with OpenAI's client and its metrics."""

import os
import subprocess
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from openai import OpenAI
from prometheus_client.parser import text_string_to_metric_families
from serving import COMPLETIONS, HOST, PATIENCE, Server, send, wait_until

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "fixtures"
TOOLS_TEMPLATE = HERE / "tools.jinja"
QUERNEL = os.environ.get("QUERNEL", str(HERE.parents[1] / "target/release/quernel"))

# A reply that cannot choose its end token, and takes many minutes to fill a context of this size.
ENDLESS = {"prompt": "a", "max_tokens": 990_000, "logit_bias": {"64": 100}, "temperature": 0}
ENDLESS_CONTEXT = ("--ctx", "1000000")


def quernel(*arguments: str | Path, environment: Mapping[str, str] | None = None) -> str:
    command = [QUERNEL, *arguments]
    ran = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=PATIENCE, check=False
    )
    assert ran.returncode == 0, ran.stderr.decode()
    return ran.stdout.decode()


def as_printed(text: str) -> str:
    """A reply as `quernel run` writes it: with control characters escaped, and its last line ended."""
    is_escaped = [unicodedata.category(c) == "Cc" and c not in "\n\t\r" for c in text]
    shown = "".join(f"\\u{{{ord(c):x}}}" if escape else c for c, escape in zip(text, is_escaped, strict=True))
    return shown if shown.endswith("\n") else shown + "\n"


def user(text: str) -> list[Any]:
    return [{"role": "user", "content": text}]


def function(name: str, description: str, **properties: dict[str, Any]) -> Any:
    parameters = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    definition = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": definition}


class Served(Server):
    def __init__(self, model: str | Path, *options: str | Path) -> None:
        super().__init__(QUERNEL, model, options)
        self.url = f"http://{HOST}:{self.port}/v1"
        self.client = OpenAI(base_url=self.url, api_key="unused", max_retries=0, timeout=PATIENCE)

    def __exit__(self, *_: object) -> None:
        log = self.log()
        self.client.close()
        self.close()
        assert "panicked" not in log

    def metrics(self) -> dict[str, float]:
        """By the name of the family, which has no `_total`, and here no `quernel_`."""
        families = text_string_to_metric_families(self.get("/metrics"))
        return {
            family.name.removeprefix("quernel_"): sum(s.value for s in family.samples) for family in families
        }

    def wait_for(self, **gauges: int) -> None:
        wait_until(lambda: gauges.items() <= self.metrics().items(), f"the metrics say {gauges}")

    @contextmanager
    def occupied(self, places: int) -> Iterator[None]:
        """Keeps that many places busy, so that a test need not race. A tiny model needs `ENDLESS_CONTEXT`."""
        with closing(self.connect()) as connection:
            send(connection, COMPLETIONS, {**ENDLESS, "n": places})
            self.wait_for(running=places)
            yield
