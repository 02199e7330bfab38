import json
import os
import subprocess
from unittest import mock

import follow

from .support import TestCase, printing, sent_by

LOG = "default_web_1234/main/0.log"
POD = {"pod": {"namespace": "default", "name": "web", "container": "main", "uid": "1234"}}


def written(*texts):
    """Returns lines as a container runtime writes them."""
    return "".join(f"2025-01-01T00:00:00Z stdout F {text}\n" for text in texts)


def logged(sent):
    """Returns the source and the text of each batch of lines."""
    batches = [line["own"]["lines"] for line in sent if "lines" in line.get("own", {})]
    return [(batch["source"], batch["text"]) for batch in batches]


def texts(sent):
    return [text for _, text in logged(sent)]


def places(sent):
    return {key: place for line in sent for key, place in line.get("places", {}).items()}


class FollowTestCase(TestCase):
    def setUp(self):
        super().setUp()
        self.patch(follow, "POD_LOGS", follow.POD_LOGS.replace("/var/log/pods", str(self.folder)))
        self.files = self.new_files()

    def new_files(self, units=None, earlier_places=None):
        files = follow.Files(units or {}, earlier_places or {})
        self.addCleanup(lambda: [os.close(file.lines.descriptor) for file in files.open.values()])
        return files

    def poll(self):
        return sent_by(self.files.poll)


class Files(FollowTestCase):
    def test_a_pod_log_is_named_by_its_path_and_sent_once(self):
        self.append(LOG, written("one", "two words"))
        self.assertEqual(logged(self.poll()), [(POD, "one\ntwo words")])
        self.assertEqual(self.poll(), [])

    def test_an_empty_log_is_announced(self):
        self.append(LOG, "")
        self.assertEqual(self.poll(), [{"own": {"opened": POD}}])

    def test_the_file_of_a_unit_is_sent_as_it_is(self):
        path = self.append("kubelet.log", "I0101 a P b c\n")
        files = self.new_files({"kubelet": str(path), "absent": str(self.folder / "absent.log")})
        self.assertEqual(logged(sent_by(files.poll)), [({"unit": "kubelet"}, "I0101 a P b c")])

    def test_an_unfinished_line_waits_for_its_end(self):
        self.append(LOG, written("one") + "T stdout F tw")
        self.assertEqual(texts(self.poll()), ["one"])
        self.append(LOG, "o\n")
        self.assertEqual(texts(self.poll()), ["two"])

    def test_the_parts_of_a_line_are_joined_within_their_stream(self):
        self.append(LOG, "T stdout P a\nT stderr F error\nT stdout P b\nT stdout F c\nT stdout F next\n")
        self.assertEqual(texts(self.poll()), ["error\nabc\nnext"])

    def test_the_last_words_of_a_container_need_no_newline(self):
        self.append(LOG, "T stdout P fatal\n")
        self.assertEqual(texts(self.poll()), ["fatal"])
        self.assertEqual(texts(self.poll()), [])

    def test_a_line_longer_than_one_read_is_cut(self):
        self.append(LOG, written("x" * 300_000, "next"))
        self.assertEqual(texts(self.poll()), ["x" * follow.LONGEST_LINE + "\nnext"])

    def test_bytes_that_are_not_utf8_are_replaced(self):
        self.append(LOG, "").write_bytes(b"T stdout F a\xffb\n")
        self.assertEqual(texts(self.poll()), ["a\ufffdb"])

    def test_a_rotated_log_is_read_on_before_its_successor(self):
        path = self.append(LOG, written("one"))
        self.poll()
        path.rename(f"{path}.1")
        self.append(LOG, written("three"))
        self.append(f"{LOG}.1", written("two"))
        self.assertEqual(texts(self.poll()), ["two", "three"])
        self.append(f"{LOG}.1", written("late"))
        self.assertEqual(texts(self.poll()), ["late"])

    def test_a_deleted_log_is_read_to_its_end_and_forgotten(self):
        path = self.append(LOG, written("one"))
        [key] = places(self.poll())
        self.append(LOG, written("two") + "T stdout P last words\n")
        path.unlink()
        sent = self.poll()
        self.assertEqual(texts(sent), ["two", "last words"])
        self.assertEqual(places(sent), {key: ""})
        self.assertEqual(self.files.open, {})

    def test_a_new_follower_goes_on_after_the_last_whole_line(self):
        self.append(LOG, written("one") + "T stdout F tw")
        successor = self.new_files(earlier_places=places(self.poll()))
        self.append(LOG, "o\n")
        self.assertEqual(texts(sent_by(successor.poll)), ["two"])

    def test_a_new_follower_reads_a_replaced_log_from_its_start(self):
        path = self.append(LOG, written("one"))
        successor = self.new_files(earlier_places=places(self.poll()))
        path.rename(f"{path}.1")
        self.append(LOG, written("two", "three"))
        self.assertEqual(texts(sent_by(successor.poll)), ["two\nthree"])


def entry(message, cursor="c", **fields):
    return json.dumps({"MESSAGE": message, "__CURSOR": cursor, **fields})


def shown(unit, active, sub):
    """Returns what systemctl shows of a unit."""
    return f"Id={unit}.service\nActiveState={active}\nSubState={sub}\nActiveEnterTimestampMonotonic=12\n"


class Units(FollowTestCase):
    def test_a_new_follower_samples_the_units_that_were_left_running(self):
        both = shown("etcd", "active", "running") + "\n" + shown("x", "failed", "failed")
        self.patch(subprocess, "run", printing(both))
        left = {key: place for key, place in places(sent_by(follow.emit_states, {"etcd", "x"})).items() if place}
        self.patch(subprocess, "run", printing(shown("etcd", "inactive", "dead")))
        sent = sent_by(follow.emit_earlier_units, {"journal": "c", **left})
        self.assertEqual(subprocess.run.call_args[0][0][-2:], ["--", "etcd.service"])
        self.assertEqual(sent[0]["own"]["state"]["active"], "inactive")

    def test_a_quiet_unit_has_a_log_only_if_it_writes_to_the_journal(self):
        units = [("kubelet", "loaded", "journal"), ("to-file", "loaded", "append"), ("gone", "not-found", "journal")]
        blocks = [shown(unit, "active", "running") + f"LoadState={load}\nStandardOutput={to}\n" for unit, load, to in units]
        self.patch(subprocess, "run", printing("\n".join(blocks)))
        sent = sent_by(follow.emit_earlier_units, {f"running {unit}.service": "yes" for unit, _, _ in units})
        opened = [message["own"]["opened"] for message in sent if "opened" in message.get("own", {})]
        self.assertEqual(opened, [{"unit": "kubelet"}])


class Marks(FollowTestCase):
    def test_a_mark_that_is_lost_is_sent_again_until_it_is_answered(self):
        requests, asking = os.pipe()
        journal, logging = os.pipe()
        for descriptor in requests, asking, journal:
            self.addCleanup(os.close, descriptor)
        marks = []

        def log_all_but_the_first(message):
            marks.append(message)
            if len(marks) == 2:
                os.write(logging, entry(message, SYSLOG_IDENTIFIER=follow.SYNC_TAG).encode() + b"\n")
                os.close(logging)

        self.patch(follow, "REQUESTS", requests)
        self.patch(follow, "wake_journal_readers", mock.Mock(side_effect=[None] * 500))
        self.patch(follow.syslog, "syslog", log_all_but_the_first)
        os.write(asking, b"7\n")
        sent = sent_by(follow.follow, follow.Lines(journal), self.files, 0.5)
        self.assertEqual(marks, [f"{follow.FOLLOWER} 7"] * 2)
        self.assertEqual(sent[-1], {"synced": 7})


class Journal(FollowTestCase):
    def forward(self, *entries):
        return sent_by(follow.forward_journal, list(entries), self.files)

    def test_entries_are_sent_by_unit_and_then_the_last_cursor(self):
        sent = self.forward(
            entry("one", _SYSTEMD_UNIT="kubelet.service", SYSLOG_IDENTIFIER="sh"),
            entry([97, 255], SYSLOG_IDENTIFIER="kernel"),
            entry("two", _SYSTEMD_UNIT="kubelet.service"),
            entry(None, cursor="last"),
        )
        by_unit = {source["unit"]: text for source, text in logged(sent)}
        self.assertEqual(by_unit, {"kubelet": "one\ntwo", "kernel": "a\ufffd", "journal": ""})
        self.assertEqual(sent[-1], {"places": {"journal": "last"}})

    def test_a_restart_comes_between_the_lines_around_it_and_is_followed_by_the_state(self):
        self.patch(subprocess, "run", printing(shown("etcd", "activating", "auto-restart")))
        sent = self.forward(
            entry("Scheduled restart", _PID="1", UNIT="etcd.service", MESSAGE_ID=follow.RESTART_SCHEDULED),
            entry("starting", _SYSTEMD_UNIT="etcd.service"),
        )
        expected = [
            {"lines": {"source": {"unit": "etcd"}, "text": "Scheduled restart"}},
            {"restarted": "etcd"},
            {"lines": {"source": {"unit": "etcd"}, "text": "starting"}},
            {"state": {"unit": "etcd", "active": "activating", "sub": "auto-restart", "began": 12}},
        ]
        self.assertEqual([line["own"] for line in sent if "own" in line], expected)

    def test_only_the_first_process_speaks_for_units_and_only_services_count(self):
        sent = self.forward(
            entry("Mounted", _PID="1", UNIT="run.mount"),
            entry("Stopped", _PID="9", UNIT="etcd.service", _SYSTEMD_UNIT="user.service"),
        )
        self.assertEqual(logged(sent), [({"unit": "user"}, "Stopped")])

    def test_a_sync_is_answered_after_the_journal_and_the_files(self):
        self.append(LOG, written("from a pod"))
        sent = self.forward(entry("from the journal"), entry(f"{follow.FOLLOWER} 7", SYSLOG_IDENTIFIER=follow.SYNC_TAG))
        self.assertEqual(texts(sent), ["from the journal", "from a pod"])
        self.assertEqual(sent[-1], {"synced": 7})

    def test_the_sync_of_another_follower_is_ignored(self):
        sent = self.forward(entry(f"{os.getpid()} 7", SYSLOG_IDENTIFIER=follow.SYNC_TAG))
        self.assertEqual(sent, [{"places": {"journal": "c"}}])


class ResumingTheJournal(FollowTestCase):
    def resume(self, cursor, entries=()):
        """Returns the flags and the texts sent, in the boot 2222, if journalctl prints these entries."""
        self.patch(follow, "BOOT_ID", str(self.append("boot_id", "22-22\n")))
        self.journalctl = printing("\n".join(entries).encode())
        flags = []
        with mock.patch("subprocess.run", self.journalctl):
            sent = sent_by(lambda: flags.extend(follow.resume_journal(cursor, self.files)))
        return flags, texts(sent)

    def test_the_first_follower_reads_this_boot(self):
        self.assertEqual(self.resume(None), (["--boot"], []))

    def test_within_a_boot_it_goes_on_from_the_cursor(self):
        self.assertEqual(self.resume("i=5;b=2222"), (["--merge", "--after-cursor=i=5;b=2222"], []))

    def test_after_a_reboot_it_sends_the_rest_of_the_old_boot_and_reads_the_new_one_from_its_start(self):
        entries = [entry("old", _BOOT_ID="1111"), "-- Boot 2222 --", entry("new", _BOOT_ID="2222")]
        self.assertEqual(self.resume("i=5;b=1111", entries), (["--boot"], ["old"]))
        self.assertEqual(self.journalctl.call_args[0][0][-2:], ["--merge", "--after-cursor=i=5;b=1111"])
