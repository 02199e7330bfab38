import contextlib
import io
import json
import os

import storage

from .support import TestCase


def claim(node="here", **spec):
    metadata = {"namespace": "default", "name": "data", "uid": "1", "annotations": {storage.SELECTED_NODE: node}}
    usual = {"storageClassName": "ours", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"metadata": metadata, "spec": {**usual, **spec}}


class Storage(TestCase):
    def setUp(self):
        super().setUp()
        self.writes = []
        self.patch(os, "environ", {"NODE": "here"})
        self.patch(storage, "FOLDER", self.folder)
        self.patch(storage, "call", self.call)
        quiet = contextlib.redirect_stdout(io.StringIO())
        quiet.__enter__()
        self.addCleanup(quiet.__exit__, None, None, None)

    def call(self, method, path, body=None):
        if method == "GET":
            return {"provisioner": storage.PROVISIONER if path.endswith("/ours") else "x", "reclaimPolicy": "Delete"}
        self.writes.append((method, path, body))

    def test_a_claim_keeps_its_data_however_often_it_is_seen(self):
        storage.provision(claim())
        data = self.append("pvc-1/data", "text")
        storage.provision(claim())
        self.assertEqual(data.read_text(), "text")
        spec = self.writes[0][2]["spec"]
        self.assertEqual((spec["local"]["path"], spec["claimRef"]["uid"]), (str(data.parent), "1"))

    def test_other_claims_are_left_alone(self):
        for other in (claim(node="there"), claim(storageClassName="theirs"), claim(volumeName="bound")):
            storage.provision(other)
        self.assertEqual((self.writes, list(self.folder.iterdir())), ([], []))

    def test_a_claim_that_a_folder_cannot_serve_is_told_why(self):
        storage.provision(claim(accessModes=["ReadWriteMany"], volumeMode="Block"))
        [(_, path, event)] = self.writes
        self.assertEqual(path, "/api/v1/namespaces/default/events")
        self.assertTrue(event["message"].endswith("does not support ReadWriteMany, volumeMode: Block"))

    def test_only_a_released_volume_that_is_not_retained_is_removed(self):
        storage.provision(claim())
        volume = self.writes.pop()[2]
        for phase, policy, stays in (("Bound", "Delete", True), ("Released", "Retain", True), ("Released", "Delete", False)):
            volume["spec"]["persistentVolumeReclaimPolicy"] = policy
            storage.reclaim({**volume, "status": {"phase": phase}})
            self.assertEqual(((self.folder / "pvc-1").exists(), not self.writes), (stays, stays))

    def test_an_object_that_cannot_be_served_holds_up_no_other(self):
        objects = [("ADDED", claim(resources={})), ("DELETED", claim()), ("MODIFIED", claim())]
        lines = "".join(json.dumps({"type": kind, "object": each}) + "\n" for kind, each in objects)
        self.patch(storage, "send", lambda *_: io.StringIO(lines))
        self.patch(storage, "READY", self.folder / "ready")
        storage.watch_once("persistentvolumeclaims", storage.provision)
        self.assertEqual([path for _, path, _ in self.writes], ["/api/v1/persistentvolumes"])
