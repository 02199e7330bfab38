import json
import os
import subprocess
import sys
from unittest import mock

import denials

from .support import TestCase, printing, sent_by

DENIAL = "type=AVC msg=audit(1.0:7): avc:  denied  { read }"


class DenialsTestCase(TestCase):
    def setUp(self):
        super().setUp()
        self.patch(denials, "AUDIT_LOGS", f"{self.folder}/audit.log*")
        self.patch(denials, "BUNDLES", (f"{self.folder}/*/config.json",))


class Logs(DenialsTestCase):
    def new_logs(self, places=None):
        logs = denials.Logs(places or {})
        self.addCleanup(lambda: [os.close(descriptor) for descriptor in logs.open.values()])
        return logs

    def test_rotated_logs_are_read_oldest_first(self):
        for name in ("audit.log.2", "audit.log", "audit.log.10", "audit.log.1"):
            self.append(name, f"{name}\n")
        self.assertEqual(self.new_logs().read()[0], ["audit.log.10", "audit.log.2", "audit.log.1", "audit.log"])

    def test_a_line_is_read_once_and_only_when_it_is_whole(self):
        inode = str(self.append("audit.log", "one\ntw").stat().st_ino)
        logs = self.new_logs()
        self.assertEqual(logs.read(), (["one"], {inode: "4"}))
        self.assertEqual(logs.read(), ([], {}))
        self.append("audit.log", "o\n")
        self.assertEqual(logs.read(), (["two"], {inode: "8"}))

    def test_a_rotation_loses_and_repeats_nothing_even_for_a_new_reader(self):
        path = self.append("audit.log", "one\n")
        logs = self.new_logs()
        _, places = logs.read()
        self.append("audit.log", "two\n")
        path.rename(f"{path}.1")
        self.append("audit.log", "three\n")
        self.assertEqual(logs.read()[0], ["two", "three"])
        self.assertEqual(self.new_logs(places).read()[0], ["two", "three"])

    def test_a_deleted_log_is_read_to_its_end_and_forgotten(self):
        path = self.append("audit.log", "one\n")
        logs = self.new_logs()
        [inode] = logs.read()[1]
        self.append("audit.log", "two\n")
        path.unlink()
        self.assertEqual(logs.read(), (["two"], {inode: ""}))
        self.assertEqual((logs.open, logs.offsets), ({}, {}))

    def test_a_log_shorter_than_its_place_is_read_from_its_start(self):
        inode = str(self.append("audit.log", "new\n").stat().st_ino)
        self.assertEqual(self.new_logs({inode: "100"}).read()[0], ["new"])

    def test_only_the_records_of_selinux_events_are_wanted(self):
        same_event = "type=SYSCALL msg=audit(1.0:7): comm=cat"
        other_event = "type=SYSCALL msg=audit(1.0:71): comm=ls"
        mode_change = "type=MAC_STATUS msg=audit(2.0:80): enforcing=0"
        lines = [other_event, DENIAL, other_event, same_event, mode_change]
        self.assertEqual(list(filter(self.new_logs().is_wanted, lines)), [DENIAL, same_event, mode_change])


def bundle(process_label="", mount_label=""):
    annotations = {"io.kubernetes.cri.sandbox-log-directory": "/var/log/pods/default_web_1234"}
    labels = {"process": {"selinuxLabel": process_label}, "linux": {"mountLabel": mount_label}}
    return json.dumps({"annotations": annotations, **labels})


class Levels(DenialsTestCase):
    LEVEL = {"own": {"level": {"level": "s0:c1,c2", "pod": "default/web"}}}

    def test_a_level_is_sent_once_when_its_bundle_is_whole(self):
        text = bundle(process_label="u:r:container_t:s0:c1,c2")
        seen = set()
        self.append("a/config.json", text[:10])
        self.assertEqual(sent_by(denials.emit_levels, seen), [])
        self.append("a/config.json", text[10:])
        self.assertEqual(sent_by(denials.emit_levels, seen), [self.LEVEL])
        self.assertEqual(sent_by(denials.emit_levels, seen), [])

    def test_the_label_of_the_mounts_serves_if_the_process_has_none(self):
        self.append("a/config.json", bundle(mount_label="u:r:container_file_t:s0:c1,c2"))
        self.append("unlabelled/config.json", bundle())
        self.assertEqual(sent_by(denials.emit_levels, set()), [self.LEVEL])


class Status(DenialsTestCase):
    def test_the_daemon_counts_only_while_auditing_is_enabled(self):
        self.patch(denials, "read_text", lambda path: "1" if path.endswith("enforce") else "boot-a")
        for enabled, daemon in [(1, 42), (0, 0)]:
            self.patch(subprocess, "run", printing(f"enabled {enabled}\nfailure 1\npid 42\nlost 3\n"))
            self.assertEqual(denials.status(), {"boot": "boot-a", "daemon": daemon, "lost": 3, "enforcing": True})

    def sync(self, daemon):
        """Returns what the program sends if it is asked to sync while a denial is still in the kernel's queue."""

        def auditctl(command, check):
            self.append("audit.log", f"{DENIAL}\ntype=USER msg=audit(2.0:8): text={command[-1]}\n")

        self.patch(denials, "status", lambda: {"daemon": daemon})
        self.patch(sys, "argv", ["denials.py", "{}", "1"])
        self.patch(subprocess, "run", auditctl)
        with mock.patch("select.select", return_value=[[0]]), mock.patch("os.read", side_effect=[b"4\n5\n", b""]):
            return sent_by(denials.main)

    def test_a_sync_is_answered_after_the_records_that_came_before_it(self):
        sent = self.sync(daemon=42)
        self.assertEqual(sent[1], {"own": {"records": DENIAL}})
        self.assertEqual(sent[-2:], [{"own": {"status": {"daemon": 42}}}, {"synced": 5}])

    def test_without_a_daemon_a_sync_is_answered_at_once(self):
        self.assertEqual(self.sync(daemon=0)[1:], [{"own": {"status": {"daemon": 0}}}, {"synced": 5}])
