"""Many requests, some of them broken or abandoned, leave no wrong reply and no growth."""

import json
import os
import random
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

from replies import Reply, Request, ask, mixed_requests, read, start
from serving import CHAT, COMPLETIONS, receive, send
from support import Served

TOTAL = int(os.environ.get("QUERNEL_SOAK_REQUESTS", "10000"))
CLIENTS, ROUNDS, WARM_ROUNDS = 8, 10, 4
CACHE_MIB = 2
# Over the 6,000 requests after the warm-up, this is 700 bytes for each.
GROWTH_KIB = 4096

REQUESTS = mixed_requests(120)
LONG_REPLY = {"prompt": "the row", "max_tokens": 1000, "logit_bias": {"64": 100}, "stream": True}
MALFORMED = [
    b"",
    b"null",
    b"[1, 2]",
    b'{"messages": [{"role": "user", "content": "cut',
    b'{"messages": "text", "prompt": {}}',
    b'{"messages": [{"role": "user", "content": "\xff\xfe"}], "prompt": "\xff"}',
    b'{"prompt": "\\ud800"}',
    b'{"prompt": [4000000000]}',
    b'{"prompt": "a", "temperature": 1e999}',
    b'{"prompt": "a", "n": 1000000}',
    b'{"prompt": "a", "structured_outputs": {"json": {"type": "colour"}}}',
    b'{"prompt": "' + b"x" * 5000 + b'"}',
    b'{"prompt": ' + b"[" * 5000,
]


class Client:
    """Makes one request at a time, of a kind that it picks at random."""

    def __init__(self, server: Served, expected: list[Reply], seed: int, stack: ExitStack) -> None:
        self.server, self.expected, self.chance = server, expected, random.Random(seed)
        self.connection = stack.enter_context(closing(server.connect()))
        self.stack = stack
        self.unread: list[tuple[HTTPConnection, int]] = []

    def run(self, count: int) -> Counter[str]:
        weights = {
            self.asks: 76,
            self.sends_nonsense: 10,
            self.leaves_within_the_body: 2,
            self.leaves_at_once: 4,
            self.leaves_within_the_prompt: 2,
            self.leaves_within_the_stream: 4,
            self.stops_reading: 2,
        }
        acts = self.chance.choices(list(weights), list(weights.values()), k=count)
        for act in acts:
            if act not in (self.asks, self.sends_nonsense):
                # The server hangs up on an idle connection, which would be a race on a busy machine.
                self.connection.close()
            act()
        for connection, number in self.unread:
            self.check(read(receive(connection)), number)
        return Counter(act.__name__ for act in acts)

    def pick(self) -> int:
        return self.chance.randrange(len(REQUESTS))

    def check(self, reply: Reply, number: int) -> None:
        assert reply.content() == self.expected[number].content(), REQUESTS[number]

    def asks(self) -> None:
        number = self.pick()
        self.check(ask(self.connection, REQUESTS[number]), number)

    def sends_nonsense(self) -> None:
        body = self.chance.choice(MALFORMED)
        send(self.connection, self.chance.choice([CHAT, COMPLETIONS]), body)
        response = self.connection.getresponse()
        assert response.status == 400, body
        assert json.load(response)["error"]["message"]

    def leaves_within_the_body(self) -> None:
        with closing(self.server.connect()) as connection:
            headers = {"Content-Type": "application/json", "Content-Length": "1000"}
            connection.request("POST", CHAT, b'{"messages": [', headers)

    def leaves_at_once(self) -> None:
        with closing(self.server.connect()) as connection:
            start(connection, REQUESTS[self.pick()])

    def leaves_within_the_prompt(self) -> None:
        """The headers come once it is queued, so it goes from there or in one of the prompt's steps."""
        prompt = self.chance.choices(range(256), k=600)
        with closing(self.server.connect()) as connection:
            start(connection, Request(COMPLETIONS, {**LONG_REPLY, "prompt": prompt}))
            receive(connection).close()

    def leaves_within_the_stream(self) -> None:
        with closing(self.server.connect()) as connection:
            start(connection, Request(COMPLETIONS, LONG_REPLY))
            with receive(connection) as response:
                assert response.readline().startswith(b"data: ")

    def stops_reading(self) -> None:
        """Its reply lies unread until the round ends."""
        connection, number = self.stack.enter_context(closing(self.server.connect())), self.pick()
        start(connection, REQUESTS[number])
        self.unread.append((connection, number))


def resident_kib(server: Served) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0])


def test_soak(tiny: Callable[..., Path]) -> None:
    model = tiny("lfm2")
    with (
        Served(model, "--no-draft", "--prompt-cache", "0") as server,
        closing(server.connect()) as connection,
    ):
        expected = [ask(connection, request) for request in REQUESTS]

    options = f"--parallel 4 --queue 256 --batch 32 --prompt-cache {CACHE_MIB} -t 1".split()
    done: Counter[str] = Counter()
    sizes = []
    with Served(model, *options) as server, ThreadPoolExecutor(CLIENTS) as pool:
        for round_number in range(ROUNDS):
            with ExitStack() as stack:
                clients = [
                    Client(server, expected, round_number * CLIENTS + n, stack) for n in range(CLIENTS)
                ]
                done += sum(pool.map(Client.run, clients, [TOTAL // ROUNDS // CLIENTS] * CLIENTS), Counter())
            server.wait_for(running=0, queued=0)
            sizes.append(resident_kib(server))
        metrics = server.metrics()

    print(f"{done.total()} requests: {dict(done)}\nresident KiB after each round: {sizes}")
    assert len(done) == 7
    assert metrics["cached_tokens"] > 0 and metrics["accepted_tokens"] > 0
    assert 0 < metrics["cache_bytes"] <= CACHE_MIB << 20
    # The allocator's spare pages come and go, whereas a leak raises the floor.
    assert min(sizes[-2:]) <= max(sizes[:WARM_ROUNDS]) + GROWTH_KIB, sizes
