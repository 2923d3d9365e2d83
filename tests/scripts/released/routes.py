"""The server: each route still takes its method. What the routes answer is for tests/server to check."""

import http.client
import json
import re
import subprocess
from pathlib import Path

from support import Failure, Tree, entries, listing, made_by

FILE = "routes.txt"
ROUTER = "runtime/server/src/routes/mod.rs"
MODEL = "tests/fixtures/state/lfm2.gguf"
# The name that the model is served under, which also stands for any parameter in a path.
ALIAS = "tiny"


def record(tree: Tree) -> str | None:
    if not (tree.source / "runtime/server").exists():
        return None
    source = (tree.source / ROUTER).read_text()
    constants = dict(re.findall(r'const (\w+): &str = (".*");', source))
    routes = re.findall(r'\.route\(("[^"]+"|\w+), (.*)\)', source)
    if not routes or len(routes) != len(re.findall(r"\.(?:route|nest|merge)\w*\(", source)):
        raise Failure(f"some routes of {ROUTER} cannot be recorded yet")
    lines = [
        f"{method.upper()} {json.loads(constants.get(path, path))}"
        for path, handlers in routes
        for method in re.findall(r"(\w+)\(", handlers)
    ]
    return listing("#", lines)


def is_served(port: int, method: str, path: str) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, re.sub(r"\{.*?\}", ALIAS, path), "{}" if method == "POST" else None)
    # A route that exists answers, or complains of the empty request.
    return connection.getresponse().status in (200, 400)


def check(tree: Tree, record: Path) -> None:
    command = [made_by(".ci/run test", tree.target / "debug/quernel"), "serve", tree.source / MODEL]
    options = ["--host=127.0.0.1", "--port=0", "--threads=1", f"--alias={ALIAS}"]
    with subprocess.Popen(
        [*map(str, command), *options], env={}, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            said = ""
            for line in server.stderr or []:
                said += line
                if line.startswith("listening on "):
                    break
            else:
                raise Failure(f"the server did not start:\n{said}")
            port = int(line.rpartition(":")[2])
            lost = [route for route in entries(record) if not is_served(port, *route.split())]
        finally:
            server.kill()
    if lost:
        raise Failure(f"these are no longer served: {', '.join(lost)}")
