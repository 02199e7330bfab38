"""probe.py PLACES TIME_SCALE TARGET: asks TARGET ten times a second, over a new and over a reused connection.

TARGET is JSON: protocol (api, http, tcp or dns), host, port, path and timeout. It prints the spans of time in
which the target answered and in which it did not. A time in no span was not observed.
A number on standard input is answered with {"synced": number} once the spans reach that moment.
"""

from __future__ import annotations

import asyncio
import base64
import collections
import contextlib
import json
import os
import re
import socket
import ssl
import struct
import sys
import time
from typing import Any, NamedTuple

TICK = 0.1
# Ticks further apart than this say nothing of the time between them. The time scale multiplies it.
LONGEST_PAUSE = 0.5
# A span is sent once it is this long, even if nothing has changed.
LONGEST_SPAN = 5.0
# Ten handshakes a second would load the server that is being measured, so they rest while nothing changes.
HANDSHAKE_REST = 0.75
KUBECONFIG = "/root/.kube/config"


class Sample(NamedTuple):
    """The outcome of one request. `failure` is None if the target answered."""

    began: float
    ended: float
    failure: str | None


def send(kind: str, body: Any) -> None:
    print(json.dumps({kind: body}), flush=True)


def admin_tls() -> ssl.SSLContext:
    """Returns TLS settings with the admin's certificate. They verify nothing, as the server is this node's own."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    with open(KUBECONFIG, encoding="utf-8") as file:
        parts = re.findall(r"client-(?:certificate|key)-data:[\s\"'>|-]*([\w+/=]+)", file.read())
    identity = os.memfd_create("identity")
    os.write(identity, b"\n".join(map(base64.b64decode, parts)))
    tls.load_cert_chain(f"/proc/self/fd/{identity}")
    return tls


async def get(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, host: str, path: str) -> tuple[int, bool]:
    """Makes one HTTP request. Returns its status, and whether the connection can be used again."""
    writer.write(f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).decode(errors="replace").lower()
    length = re.search(r"\ncontent-length: *(\d+)", head)
    if length:
        await reader.readexactly(int(length.group(1)))
    is_reusable = bool(length) and head.startswith("http/1.1") and "connection: close" not in head
    return int(head.split()[1]), is_reusable


def dns_query(query_id: bytes, name: str) -> bytes:
    """Returns a recursive query for the IPv4 addresses of a name."""
    header = query_id + struct.pack("!5H", 0x100, 1, 0, 0, 0)
    labels = name.rstrip(".").encode().split(b".")
    encoded_name = b"".join(bytes([len(label)]) + label for label in labels)
    return header + encoded_name + struct.pack("!B2H", 0, 1, 1)


def describe(error: Exception) -> str:
    """Says why a request failed. The number in a TLS error is the TLS library's, and not the system's."""
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and error.errno:
        return os.strerror(error.errno)
    return "a broken answer"


class Channel:
    """One way of connecting to the target: by "new" or by "reused" connections.

    Requests overlap, so that one that hangs does not hold up the tick. Their samples are taken in the order in
    which they began, and are joined into spans.
    """

    def __init__(self, connections: str, target: dict[str, Any], tls: ssl.SSLContext | None, time_scale: float) -> None:
        self.connections = connections
        self.target = target
        self.tls = tls
        self.longest_pause = LONGEST_PAUSE * time_scale
        self.streams: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.sockets: list[socket.socket] = []
        self.asking: collections.deque[asyncio.Task[Sample]] = collections.deque()
        self.latest: Sample | None = None
        # These are the bounds of the span that has not been sent yet.
        self.span_from = self.span_to = 0.0
        self.rest = HANDSHAKE_REST if tls and connections == "new" else 0.0

    async def ask_by_tcp(self) -> str | None:
        """Connects, and makes an HTTP request unless the protocol is tcp. Returns the failure, if any."""
        host = self.target["host"]
        protocol = self.target["protocol"]
        self.streams = [(reader, writer) for reader, writer in self.streams if not reader.at_eof()]
        if self.streams:
            reader, writer = self.streams.pop()
        else:
            reader, writer = await asyncio.open_connection(host, self.target["port"], ssl=self.tls)
        status = 200
        is_reusable = False
        try:
            if protocol != "tcp":
                status, is_reusable = await get(reader, writer, host, self.target["path"])
        finally:
            if is_reusable and self.connections == "reused" and not self.streams:
                self.streams.append((reader, writer))
            else:
                writer.transport.abort()
        is_up = status == 200 if protocol == "api" else status < 500
        return None if is_up else f"HTTP {status}"

    async def ask_by_dns(self) -> str | None:
        """Asks for the address of the name in the target's path. Returns the failure, if any."""
        client = self.sockets.pop() if self.sockets else socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        query_id = os.urandom(2)
        try:
            client.connect((self.target["host"], self.target["port"]))
            client.send(dns_query(query_id, self.target["path"]))
            # A reused socket may first get late replies to earlier queries.
            reply = b""
            while reply[:2] != query_id:
                reply = await asyncio.get_running_loop().sock_recv(client, 4096)
        finally:
            # The socket is kept after a timeout too. With its port it keeps its stale conntrack entry, as a real
            # client's does.
            if self.connections == "reused":
                self.sockets.append(client)
            else:
                client.close()
        flags, _, answers = struct.unpack("!3H", reply[2:8])
        return None if answers else f"no address, with the code {flags & 15}"

    async def sample(self) -> Sample:
        began = time.monotonic()
        ask = self.ask_by_dns if self.target["protocol"] == "dns" else self.ask_by_tcp
        try:
            failure = await asyncio.wait_for(ask(), self.target["timeout"])
        except asyncio.TimeoutError:
            failure = f"no answer within {self.target['timeout']:g}s"
        except (OSError, EOFError, ValueError, IndexError, struct.error, asyncio.LimitOverrunError) as error:
            failure = describe(error)
        return Sample(began, time.monotonic(), failure)

    def flush(self) -> None:
        """Sends the current span, unless it is empty, and starts the next one at its end."""
        if self.latest and self.span_to > self.span_from:
            span = {"connections": self.connections, "from": self.span_from, "to": self.span_to}
            send("own", {**span, "failure": self.latest.failure, "now": time.monotonic()})
        self.span_from = self.span_to

    def take(self, sample: Sample) -> None:
        """Adds a sample to the spans.

        An outage lasts from when the first failed request began until a request is answered again.
        """
        if self.latest is None or sample.began - self.latest.began > self.longest_pause + self.rest:
            # The time before this sample was not observed, so it is left out of every span.
            self.flush()
            self.span_from = self.span_to = max(self.span_to, sample.began)
        elif self.latest.failure and not sample.failure:
            self.span_to = max(self.span_to, self.first_answer(sample))
            self.flush()
        else:
            self.span_to = max(self.span_to, sample.began)
            has_changed = bool(self.latest.failure) != bool(sample.failure)
            if has_changed or self.span_to - self.span_from > LONGEST_SPAN:
                self.flush()
        self.latest = sample

    def first_answer(self, sample: Sample) -> float:
        """Returns when the target first answered: this sample's request, or a later one that overtook it."""
        later = [task.result() for task in self.asking if task.done()]
        return min(each.ended for each in [sample, *later] if not each.failure)

    def tick(self, is_calm: bool) -> None:
        """Takes the samples that are ready, and starts another request unless the channel may rest."""
        while self.asking and self.asking[0].done():
            self.take(self.asking.popleft().result())
        has_just_asked = self.latest is not None and time.monotonic() - self.latest.began < self.rest
        may_rest = is_calm and not self.asking and has_just_asked
        if not may_rest:
            self.asking.append(asyncio.ensure_future(self.sample()))


async def probe(target: dict[str, Any], time_scale: float) -> None:
    """Asks the target, and answers requests to sync, until standard input ends."""
    with contextlib.suppress(OSError):
        os.nice(-10)
    tls = admin_tls() if target["protocol"] == "api" else None
    channels = [Channel(connections, target, tls, time_scale) for connections in ("new", "reused")]
    # Each request to sync is the moment at which it came, and its number.
    requests: list[tuple[float, int]] = []

    def read_request() -> None:
        numbers = os.read(0, 4096).split()
        if not numbers:
            os._exit(0)
        requests.append((time.monotonic(), int(numbers[-1])))

    loop = asyncio.get_running_loop()
    loop.add_reader(0, read_request)
    # What is printed on standard error ends the probe, and a dropped connection is no reason to.
    loop.set_exception_handler(lambda *_: None)
    while True:
        agree = len({channel.latest and channel.latest.failure for channel in channels}) == 1
        all_ended = all(task.done() for channel in channels for task in channel.asking)
        is_calm = agree and all_ended and not requests
        for channel in channels:
            channel.tick(is_calm)
        while requests and all(channel.span_to >= requests[0][0] for channel in channels):
            for channel in channels:
                channel.flush()
            send("synced", requests.pop(0)[1])
        await asyncio.sleep(TICK - time.monotonic() % TICK)


def main() -> None:
    asyncio.run(probe(target=json.loads(sys.argv[3]), time_scale=float(sys.argv[2])))


if __name__ == "__main__":
    main()
