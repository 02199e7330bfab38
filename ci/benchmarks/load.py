"""load.py PODS EVENTS: makes pods that are never scheduled, and events about them. It runs on a server."""

import concurrent.futures
import http.client
import json
import ssl
import sys

WORKERS = 8
PODS, EVENTS = map(int, sys.argv[1:])

tls = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
tls.load_cert_chain("/etc/kubernetes/pki/kubelet-client.crt", "/etc/kubernetes/pki/kubelet-client.key")


def post(api: http.client.HTTPSConnection, kind: str, body: object) -> None:
    api.request("POST", f"/api/v1/namespaces/default/{kind}", json.dumps(body), {"Content-Type": "application/json"})
    reply = api.getresponse()
    assert reply.read() and reply.status == 201, reply.status


def work(first: int) -> None:
    api = http.client.HTTPSConnection("localhost", 6443, context=tls)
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
        for m in range(EVENTS // PODS):
            event = {
                "metadata": {"name": f"load-{n}.{m}"},
                "involvedObject": {"kind": "Pod", "namespace": "default", "name": f"load-{n}", "uid": f"{n:036}"},
                "reason": "Load",
                "type": "Normal",
                "count": 1,
                "message": f'Container image "example.test/app:{m}" already present on machine',
                "source": {"host": "server-1"},
            }
            post(api, "events", event)


list(concurrent.futures.ThreadPoolExecutor(WORKERS).map(work, range(WORKERS)))
