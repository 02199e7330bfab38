"""probe.py PLACES PACE TARGET: asks TARGET ten times a second, over a new and over a reused connection.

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

PACE = float(sys.argv[2])
TARGET = json.loads(sys.argv[3])
TICK = 0.1
# Ticks further apart than this say nothing of the time between them.
LONGEST_PAUSE = 0.5 * PACE
LONGEST_SPAN = 5.0
# Ten handshakes a second would load the server that is being measured, so they rest while nothing changes.
HANDSHAKE_REST = 0.75
KUBECONFIG = "/root/.kube/config"


class Sample(NamedTuple):
    began: float
    ended: float
    failure: str | None


def send(kind: str, body: Any) -> None:
    print(json.dumps({kind: body}), flush=True)


def admin_tls() -> ssl.SSLContext:
    """It talks only to this node's own server, so it need not verify that."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with open(KUBECONFIG, encoding="utf-8") as file:
        parts = re.findall(r"client-(?:certificate|key)-data:[\s\"'>|-]*([\w+/=]+)", file.read())
    identity = os.memfd_create("identity")
    os.write(identity, b"\n".join(map(base64.b64decode, parts)))
    tls.load_cert_chain(f"/proc/self/fd/{identity}")
    return tls


async def get(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[int, bool]:
    """The status, and whether the connection can be used again."""
    writer.write(f"GET {TARGET['path']} HTTP/1.1\r\nHost: {TARGET['host']}\r\n\r\n".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).decode(errors="replace").lower()
    length = re.search(r"\ncontent-length: *(\d+)", head)
    if length:
        await reader.readexactly(int(length.group(1)))
    return int(head.split()[1]), bool(length) and head.startswith("http/1.1") and "connection: close" not in head


class Channel:
    """One way of connecting. Requests overlap, so that one that hangs does not hold up the tick."""

    def __init__(self, connections: str, tls: ssl.SSLContext | None) -> None:
        self.connections, self.tls = connections, tls
        self.streams: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.sockets: list[socket.socket] = []
        self.asking: collections.deque[asyncio.Task[Sample]] = collections.deque()
        self.latest: Sample | None = None
        self.span_from = self.span_to = 0.0
        self.rest = HANDSHAKE_REST if tls and connections == "new" else 0.0

    async def ask_by_tcp(self) -> str | None:
        self.streams = [(reader, writer) for reader, writer in self.streams if not reader.at_eof()]
        opening = asyncio.open_connection
        reader, writer = self.streams.pop() if self.streams else await opening(TARGET["host"], TARGET["port"], ssl=self.tls)
        status, is_reusable = 200, False
        try:
            if TARGET["protocol"] != "tcp":
                status, is_reusable = await get(reader, writer)
        finally:
            if is_reusable and self.connections == "reused" and not self.streams:
                self.streams.append((reader, writer))
            else:
                writer.transport.abort()
        is_up = status == 200 if TARGET["protocol"] == "api" else status < 500
        return None if is_up else f"HTTP {status}"

    async def ask_by_dns(self) -> str | None:
        client = self.sockets.pop() if self.sockets else socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        name = b"".join(bytes([len(label)]) + label for label in TARGET["path"].rstrip(".").encode().split(b"."))
        query_id = os.urandom(2)
        try:
            client.connect((TARGET["host"], TARGET["port"]))
            client.send(query_id + struct.pack("!5H", 0x100, 1, 0, 0, 0) + name + struct.pack("!B2H", 0, 1, 1))
            while (reply := await asyncio.get_running_loop().sock_recv(client, 4096))[:2] != query_id:
                pass
        finally:
            # Also after a timeout: a socket that keeps its port keeps its stale conntrack entry, as a real client's does.
            if self.connections == "reused":
                self.sockets.append(client)
            else:
                client.close()
        flags, _, answers = struct.unpack("!3H", reply[2:8])
        return None if answers else f"no address, with the code {flags & 15}"

    async def sample(self) -> Sample:
        began, ask = time.monotonic(), self.ask_by_dns if TARGET["protocol"] == "dns" else self.ask_by_tcp
        try:
            failure = await asyncio.wait_for(ask(), TARGET["timeout"])
        except asyncio.TimeoutError:
            failure = f"no answer within {TARGET['timeout']:g}s"
        except (OSError, EOFError, ValueError, IndexError, struct.error, asyncio.LimitOverrunError) as error:
            is_plain = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
            failure = os.strerror(number) if is_plain and (number := getattr(error, "errno")) else "a broken answer"
        return Sample(began, time.monotonic(), failure)

    def flush(self) -> None:
        if self.latest and self.span_to > self.span_from:
            span = {"connections": self.connections, "from": self.span_from, "to": self.span_to}
            send("own", {**span, "failure": self.latest.failure, "now": time.monotonic()})
        self.span_from = self.span_to

    def take(self, sample: Sample) -> None:
        """An outage lasts from when the first failed request began until a request is answered again."""
        if self.latest is None or sample.began - self.latest.began > LONGEST_PAUSE + self.rest:
            self.flush()
            self.span_from = self.span_to = max(self.span_to, sample.began)
        elif self.latest.failure and not sample.failure:
            later = (task.result() for task in self.asking if task.done())
            self.span_to = max(self.span_to, min([sample.ended, *(each.ended for each in later if not each.failure)]))
            self.flush()
        else:
            self.span_to = max(self.span_to, sample.began)
            if bool(self.latest.failure) != bool(sample.failure) or self.span_to - self.span_from > LONGEST_SPAN:
                self.flush()
        self.latest = sample

    def tick(self, is_calm: bool) -> None:
        while self.asking and self.asking[0].done():
            self.take(self.asking.popleft().result())
        if not (is_calm and not self.asking and self.latest and time.monotonic() - self.latest.began < self.rest):
            self.asking.append(asyncio.ensure_future(self.sample()))


async def main() -> None:
    with contextlib.suppress(OSError):
        os.nice(-10)
    tls = admin_tls() if TARGET["protocol"] == "api" else None
    channels = [Channel("new", tls), Channel("reused", tls)]
    requests: list[tuple[float, int]] = []

    def read_request() -> None:
        numbers = os.read(0, 4096).split() or os._exit(0)
        requests.append((time.monotonic(), int(numbers[-1])))

    loop = asyncio.get_running_loop()
    loop.add_reader(0, read_request)
    # What is printed on standard error ends the probe, and a dropped connection is no reason to.
    loop.set_exception_handler(lambda *_: None)
    while True:
        agree = len({channel.latest and channel.latest.failure for channel in channels}) == 1
        is_calm = agree and not requests and all(task.done() for channel in channels for task in channel.asking)
        for channel in channels:
            channel.tick(is_calm)
        while requests and all(channel.span_to >= requests[0][0] for channel in channels):
            for channel in channels:
                channel.flush()
            send("synced", requests.pop(0)[1])
        await asyncio.sleep(TICK - time.monotonic() % TICK)


if __name__ == "__main__":
    asyncio.run(main())
