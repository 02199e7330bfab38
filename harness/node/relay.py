"""relay.py PORT: joins standard input and output to a TCP port of this node."""

from __future__ import annotations

import os
import socket
import sys
import threading
import time

PATIENCE_SECONDS = 1.0


def connect(port: int) -> socket.socket | None:
    """Connects to a port of this node, and tries again for a moment if nothing listens there yet."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        connection = socket.socket()
        if connection.connect_ex(("127.0.0.1", port)) == 0:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
        connection.close()
        time.sleep(0.05)
    return None


def copy_and_exit(source: int, target: int) -> None:
    """Copies one direction. When that ends it ends the process, since the other direction may block for ever."""
    try:
        while data := os.read(source, 1 << 16):
            while data:
                data = data[os.write(target, data) :]
    finally:
        os._exit(0)


def main() -> None:
    connection = connect(int(sys.argv[1]))
    if connection is None:
        return
    os.write(1, b"connected\n")
    threading.Thread(target=copy_and_exit, args=(0, connection.fileno())).start()
    copy_and_exit(connection.fileno(), 1)


if __name__ == "__main__":
    main()
