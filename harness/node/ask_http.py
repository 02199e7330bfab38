"""ask_http.py REQUEST: makes one GET request to each of some addresses, and prints the replies as a JSON list.

REQUEST is JSON: addresses (pairs of an IP and a port), path, host, tls and timeout. No name is looked up, no proxy is
used and no redirect is followed, so nothing is asked but those addresses.
"""

from __future__ import annotations

import http.client
import json
import os
import socket
import ssl
import sys
import threading
import time
from typing import Any

MOST_BODY_BYTES = 64 << 10


def ask(address: tuple[str, int], request: dict[str, Any]) -> dict[str, Any]:
    connection = http.client.HTTPConnection(*address)
    host = request["host"]
    try:
        connection.sock = socket.create_connection(address)
        if request["tls"]:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname = False
            tls.verify_mode = ssl.CERT_NONE
            connection.sock = tls.wrap_socket(connection.sock, server_hostname=host and host.split(":")[0])
        connection.request("GET", request["path"], headers={"Host": host} if host else {})
        response = connection.getresponse()
        body = response.read(MOST_BODY_BYTES + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return {"failed": getattr(error, "strerror", None) or "a broken answer"}
    finally:
        connection.close()
    is_cut = len(body) > MOST_BODY_BYTES
    if response.length and not is_cut:
        return {"failed": "the body ended early"}
    text = body[:MOST_BODY_BYTES].decode(errors="replace")
    return {"answered": {"status": response.status, "body": text, "is_cut": is_cut}}


def ask_all(request: dict[str, Any]) -> list[dict[str, Any]]:
    """Asks all the addresses at once. The timeout is for a whole request, which a socket's own would not be."""
    replies = [{"failed": f"it took over {request['timeout']:g}s"} for _ in request["addresses"]]

    def ask_one(index: int) -> None:
        ip, port = request["addresses"][index]
        replies[index] = ask((ip, port), request)

    threads = [threading.Thread(target=ask_one, args=[index], daemon=True) for index in range(len(replies))]
    deadline = time.monotonic() + request["timeout"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(replies)


def main() -> None:
    print(json.dumps(ask_all(json.loads(sys.argv[1]))), flush=True)
    # A request that still hangs must not hold up the end.
    os._exit(0)


if __name__ == "__main__":
    main()
