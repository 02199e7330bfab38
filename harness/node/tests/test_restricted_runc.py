import json
import resource
import subprocess
import sys
import time
from unittest import mock

import restricted_runc

from .support import PROGRAMS, TestCase

GREEDY = {"capabilities": {"bounding": ["CAP_KILL", "CAP_SYS_RESOURCE"], "ambient": None}}
TRIMMED = {"capabilities": {"bounding": ["CAP_KILL"], "ambient": None}}


class Trim(TestCase):
    def test_an_oom_score_is_never_below_the_wrappers_own(self):
        for asked, granted in [(-998, 100), (500, 500)]:
            process = {"oomScoreAdj": asked}
            with mock.patch("builtins.open", mock.mock_open(read_data="100\n")):
                restricted_runc.trim_process(process)
            self.assertEqual(process, {"oomScoreAdj": granted})

    def test_a_limit_is_never_above_the_wrappers_own(self):
        for own, soft, hard in [(5, 5, 5), (50, 10, 50), (resource.RLIM_INFINITY, 10, 100)]:
            limit = {"type": "RLIMIT_NOFILE", "soft": 10, "hard": 100}
            with mock.patch("resource.getrlimit", return_value=(1, own)):
                restricted_runc.trim_process({"rlimits": [limit]})
            self.assertEqual((limit["soft"], limit["hard"]), (soft, hard))

    def test_the_process_file_of_an_exec_is_rewritten(self):
        path = self.append("process.json", json.dumps(GREEDY))
        restricted_runc.trim(["exec", "--process", str(path), "id"])
        self.assertEqual(json.loads(path.read_text()), TRIMMED)


class Wrap(TestCase):
    def runc(self, name):
        path = self.append(name, '#!/bin/sh\necho real "$1"\n')
        path.chmod(0o755)
        return path

    def wrap(self, path, age):
        self.patch(sys, "argv", [str(PROGRAMS / "restricted_runc.py")])
        with mock.patch.object(time, "time", return_value=path.stat().st_ctime + age):
            restricted_runc.wrap(str(path))

    def test_a_runc_is_wrapped_once_and_then_gets_a_trimmed_bundle(self):
        runc = self.runc("bin/runc")
        self.wrap(runc, age=1)
        self.wrap(runc, age=1)
        config = self.append("config.json", json.dumps({"process": GREEDY, "root": "kept"}))
        self.assertEqual(subprocess.check_output([runc, "create", "--bundle", self.folder]), b"real create\n")
        self.assertEqual(json.loads(config.read_text()), {"process": TRIMMED, "root": "kept"})

    def test_a_runc_that_is_still_being_written_is_left_alone(self):
        for name, age in [("bin/runc", 0.1), ("data-tmp/runc", 60)]:
            runc = self.runc(name)
            self.wrap(runc, age)
            self.assertEqual(list(runc.parent.iterdir()), [runc])
