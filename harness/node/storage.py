"""A provisioner of volumes that are folders on this node. It runs in a pod on each node, whose name is in NODE.

A claim gets its volume once the scheduler has chosen this node for it. A volume that is released is removed if its
reclaim policy says so.
"""

from __future__ import annotations

import http.client
import json
import os
import shutil
import signal
import ssl
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROVISIONER = "hopcheck.local/local-path"
FOLDER = Path("/var/lib/hopcheck/volumes")
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
READY = Path("/tmp/ready")
SELECTED_NODE = "volume.kubernetes.io/selected-node"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
# Each watch begins with all that exists, so what went wrong is tried again after this long.
WATCH_SECONDS = 10


class Refused(Exception):
    pass


def send(method: str, path: str, body: dict[str, Any] | None = None) -> http.client.HTTPResponse:
    """Makes one request. The kubelet renews the token, so it is read each time."""
    tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    api = http.client.HTTPSConnection(host, port, context=tls, timeout=3 * WATCH_SECONDS)
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}", "Content-Type": "application/json"}
    api.request(method, path, json.dumps(body) if body else None, {**headers, "Connection": "close"})
    response = api.getresponse()
    # What already exists, or is already gone, is as it should be.
    if response.status >= 300 and (method, response.status) not in (("POST", 409), ("DELETE", 404)):
        raise Refused(f"{method} {path}: {response.read().decode()}")
    return response


def call(method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    with send(method, path, body) as response:
        return json.load(response)


def is_for_this_node(thing: dict[str, Any]) -> bool:
    return bool(thing["metadata"].get("annotations", {}).get(SELECTED_NODE) == os.environ["NODE"])


def unsupported(spec: dict[str, Any]) -> str | None:
    """Names what a claim asks for that a new folder on one node cannot give."""
    shared = [mode for mode in spec["accessModes"] if not mode.startswith("ReadWriteOnce")]
    block = ["volumeMode: Block"] if spec.get("volumeMode") == "Block" else []
    keys = [key for key in ("selector", "dataSource", "dataSourceRef") if spec.get(key)]
    return ", ".join(shared + block + keys) or None


def provision(claim: dict[str, Any]) -> None:
    metadata, spec = claim["metadata"], claim["spec"]
    if not is_for_this_node(claim) or spec.get("volumeName") or metadata.get("deletionTimestamp"):
        return
    storage_class = call("GET", f"/apis/storage.k8s.io/v1/storageclasses/{spec['storageClassName']}")
    if storage_class["provisioner"] != PROVISIONER:
        return
    reference = {key: metadata[key] for key in ("namespace", "name", "uid")}
    reference.update(apiVersion="v1", kind="PersistentVolumeClaim")
    name = f"pvc-{metadata['uid']}"
    if problem := unsupported(spec):
        event = {
            "metadata": {"name": name},
            "involvedObject": reference,
            "type": "Warning",
            "reason": "ProvisioningFailed",
            "message": f"{PROVISIONER} does not support {problem}",
            "source": {"component": PROVISIONER},
        }
        call("POST", f"/api/v1/namespaces/{metadata['namespace']}/events", event)
        return
    folder = FOLDER / name
    folder.mkdir(exist_ok=True)
    # Its pod may run as any user.
    folder.chmod(0o777)
    on_this_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [os.environ["NODE"]]}
    volume = {
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER, SELECTED_NODE: os.environ["NODE"]}},
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "claimRef": reference,
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_this_node]}]}},
        },
    }
    call("POST", "/api/v1/persistentvolumes", volume)
    print(f"made {name} for {metadata['namespace']}/{metadata['name']}", flush=True)


def reclaim(volume: dict[str, Any]) -> None:
    name = volume["metadata"]["name"]
    is_ours = is_for_this_node(volume) and volume["metadata"]["annotations"].get(PROVISIONED_BY) == PROVISIONER
    is_released = volume.get("status", {}).get("phase") == "Released"
    if is_ours and is_released and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
        if (FOLDER / name).exists():
            shutil.rmtree(FOLDER / name)
        call("DELETE", f"/api/v1/persistentvolumes/{name}")
        print(f"removed {name}", flush=True)


def watch_once(resource: str, handle: Callable[[dict[str, Any]], None]) -> None:
    with send("GET", f"/api/v1/{resource}?watch=true&timeoutSeconds={WATCH_SECONDS}") as changes:
        READY.touch()
        for change in map(json.loads, changes):
            try:
                if change["type"] in ("ADDED", "MODIFIED"):
                    handle(change["object"])
            except Exception as error:  # One object must not hold up the others.
                print(f"cannot serve {change['object']['metadata']['name']}: {error!r}", flush=True)


def watch(resource: str, handle: Callable[[dict[str, Any]], None]) -> None:
    while True:
        try:
            watch_once(resource, handle)
        except Exception as error:  # The API goes away at each hop.
            print(f"cannot watch {resource}: {error!r}", flush=True)
            time.sleep(1)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    threading.Thread(target=watch, args=("persistentvolumes", reclaim), daemon=True).start()
    watch("persistentvolumeclaims", provision)


if __name__ == "__main__":
    main()
