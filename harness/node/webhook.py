"""An admission webhook. The request's path says what to do: /allow, /mutate, /deny, /hang or /probe.

Each call is logged as "call OPERATION RESOURCE NAMESPACE/NAME", which is how hopcheck counts them.
"""

from __future__ import annotations

import base64
import json
import os
import signal
import ssl
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PORT = 8443
LONGER_THAN_ANY_TIMEOUT = 60
ANNOTATION = "hopcheck.local/mutated-by"


def mutation(request: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields of a response that annotate the object with this webhook's name."""
    if not request.get("object") or "metadata" not in request["object"]:
        return {}
    existing = request["object"]["metadata"].get("annotations") or {}
    annotations = {**existing, ANNOTATION: os.environ["NAME"]}
    patch = [{"op": "add", "path": "/metadata/annotations", "value": annotations}]
    return {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}


def answer(path: str, request: dict[str, Any]) -> dict[str, Any]:
    """Returns the response to an admission request. A probe only shows that the webhook is reached, and is no call."""
    if path.startswith("/probe"):
        return {"allowed": False, "status": {"message": f"reached {path}"}}
    target = "/".join(filter(None, (request.get("namespace"), request.get("name"))))
    # `healthy` tries webhooks with dry runs of its own.
    if (request.get("options") or {}).get("fieldManager") != "hopcheck-checkup":
        os.write(1, f"call {request['operation']} {request['resource']['resource']} {target}\n".encode())
    if path == "/hang":
        time.sleep(LONGER_THAN_ANY_TIMEOUT)
    if path == "/deny":
        return {"allowed": False, "status": {"code": 403, "message": "denied by the scenario"}}
    return {"allowed": True, **(mutation(request) if path == "/mutate" else {})}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        review["response"] = {"uid": request["uid"], **answer(self.path.partition("?")[0], request)}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    def server_bind(self) -> None:
        # The inherited method looks up the host's name, which stalls while cluster DNS is down.
        self.socket.bind(self.server_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # An error here only means that a caller gave up waiting.


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
    server = Server(("", PORT), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


if __name__ == "__main__":
    main()
