"""load.py PODS EVENTS: makes pods that are never scheduled, and events about them. It runs on a server."""

import base64
import concurrent.futures
import http.client
import json
import ssl
import sys
import uuid

WORKERS = 8
PODS, EVENTS = map(int, sys.argv[1:])

tls = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
tls.load_cert_chain("/etc/kubernetes/pki/kubelet-client.crt", "/etc/kubernetes/pki/kubelet-client.key")


def post(api: http.client.HTTPSConnection, kind: str, body: object) -> None:
    api.request("POST", f"/api/v1/namespaces/default/{kind}", json.dumps(body), {"Content-Type": "application/json"})
    reply = api.getresponse()
    assert reply.read() and reply.status == 201, reply.status


def store(etcd: http.client.HTTPConnection, events: dict[str, object]) -> None:
    """Puts events straight into etcd. The API server sends them to its watchers far faster than it would take them."""
    puts = [
        {"requestPut": {"key": encode(f"/registry/events/default/{name}"), "value": encode(json.dumps(event))}}
        for name, event in events.items()
    ]
    etcd.request("POST", "/v3/kv/txn", json.dumps({"success": puts}))
    reply = etcd.getresponse()
    assert reply.read() and reply.status == 200, reply.status


def encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def event_about(pod: int, number: int) -> object:
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": "default", "name": f"load-{pod}.{number}", "uid": str(uuid.uuid4())},
        "involvedObject": {"kind": "Pod", "namespace": "default", "name": f"load-{pod}", "uid": f"{pod:036}"},
        "reason": "Load",
        "type": "Normal",
        "count": 1,
        "message": f'Container image "example.test/app:{number}" already present on machine',
        "source": {"host": "server-1"},
    }


def work(first: int) -> None:
    api = http.client.HTTPSConnection("localhost", 6443, context=tls)
    etcd = http.client.HTTPConnection("127.0.0.1", 2379)
    for n in range(first, PODS, WORKERS):
        container = {
            "name": "app",
            "image": "example.test/app:1",
            "command": ["serve"],
            "ports": [{"containerPort": 80}],
            "env": [{"name": "N", "value": str(n)}],
            "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}},
        }
        spec = {"schedulerName": "none", "containers": [container]}
        post(api, "pods", {"metadata": {"name": f"load-{n}", "labels": {"app": "load"}}, "spec": spec})
        store(etcd, {f"load-{n}.{m}": event_about(n, m) for m in range(EVENTS // PODS)})


list(concurrent.futures.ThreadPoolExecutor(WORKERS).map(work, range(WORKERS)))
