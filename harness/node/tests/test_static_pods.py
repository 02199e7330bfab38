import json
import os
import sys
from unittest import mock

from .support import PROGRAMS, TestCase


class StaticPods(TestCase):
    def test_manifests_and_marked_processes_are_printed(self):
        self.append("etcd.yaml", "kind: Pod\n")
        self.append("etcd.tmp", "kind: P")
        mark = f"MARK_{os.getpid()}"
        with mock.patch.dict(os.environ, {mark: "a=b"}):
            found = json.load(self.start("static_pods.py", self.folder, mark, "").stdout)
        self.assertEqual(found["manifests"], ["kind: Pod\n"])
        [itself] = found["processes"]
        program = str(PROGRAMS / "static_pods.py")
        self.assertEqual(itself["words"], [sys.executable, "-IS", program, str(self.folder), mark, ""])
        self.assertEqual(itself["environment"][mark], "a=b")

    def test_a_node_may_have_neither(self):
        found = json.load(self.start("static_pods.py", self.folder / "absent", "NO_SUCH_VARIABLE").stdout)
        self.assertEqual(found, {"manifests": [], "processes": []})
