import hashlib
import json
import os
from unittest import mock

import examine

from .support import TestCase


class Examine(TestCase):
    def test_a_file_has_a_digest_a_mode_and_an_owner(self):
        path = self.append("file", "text")
        path.chmod(0o4750)
        [found] = json.load(self.start("examine.py", "file", path).stdout)
        self.assertEqual(found["content"], hashlib.sha256(b"text").hexdigest())
        self.assertEqual(found["mode"], "4750")
        self.assertEqual(found["owner"], f"{path.stat().st_uid}:{path.stat().st_gid}")

    def test_text_is_given_whole_or_not_at_all(self):
        [found] = json.load(self.start("examine.py", "text", self.append("small", "a: b\n")).stdout)
        self.assertEqual(found["text"], "a: b\n")
        large = self.append("large", "x" * (examine.MOST_TEXT_BYTES + 1))
        self.assertEqual(examine.text(str(large)), {"unread": "it is larger than 1 MiB"})
        self.assertEqual(examine.text(str(self.folder)), {"unread": "it is not a regular file"})
        self.assertEqual(examine.files_with_text(str(self.folder / "missing")), [])

    def test_a_missing_file_gives_an_empty_list(self):
        self.assertEqual(examine.files(str(self.folder / "missing")), [])

    def test_the_content_of_a_folder_is_all_that_it_holds(self):
        os.symlink(self.folder, self.folder / "loop")
        digests = {examine.content(str(self.folder))}
        for name, text in [("inner/a", "one"), ("inner/a", "two"), ("b", "")]:
            self.append(name, text)
            digests |= {examine.content(str(self.folder)), examine.content(str(self.folder))}
        self.assertEqual(len(digests), 4)

    def test_a_pipe_is_not_opened(self):
        os.mkfifo(self.folder / "pipe")
        with mock.patch("builtins.open", side_effect=AssertionError("opening a pipe would block")):
            self.assertEqual(examine.content(str(self.folder / "pipe")), hashlib.sha256().hexdigest())

    def test_a_label_loses_its_terminator_and_may_be_absent(self):
        with mock.patch("os.getxattr", side_effect=[b"u:r:bin_t:s0\0", OSError()]):
            self.assertEqual(examine.label("labelled"), "u:r:bin_t:s0")
            self.assertEqual(examine.label("unlabelled"), "")

    def test_a_process_is_found_by_the_name_of_its_program(self):
        commands = ["/usr/bin/k3s\0server\0", "k3s agent\0", "k3s-other\0", "grep\0k3s\0", ""]
        folders = [str(self.append(f"{pid}/cmdline", command).parent) for pid, command in enumerate(commands)]
        with mock.patch("glob.glob", return_value=[*folders, str(self.folder / "ended")]):
            self.assertEqual([process["pid"] for process in examine.processes("k3s")], ["0", "1"])
