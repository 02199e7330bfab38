import os
import subprocess
import sys
from unittest import mock

from .support import PROGRAMS, TestCase

sys.path.insert(0, str(PROGRAMS / "journal"))

import comparison
import files
import kernel
import packages
from entries import Journal


class Files(TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.folder.resolve() / "root"
        self.root.mkdir()
        self.patch(comparison, "COMPARED", [str(self.root)])

    def note(self, *paths):
        for path in paths:
            # Each note is made by a process of its own.
            files.note_path(Journal(str(self.folder)), f"{self.root}/{path}")

    def undo(self, mounted=()):
        for entry in reversed(Journal(str(self.folder)).entries):
            files.restore_path(entry, {f"{self.root}/{mount}" for mount in mounted})

    def test_what_was_there_is_put_back_and_what_was_not_is_removed(self):
        self.append("root/bin/tool", "own").chmod(0o750)
        self.append("root/bin/rke2-own.sh", "own")
        self.append("root/data/deep/file", "own")
        (self.root / "link").symlink_to("nowhere")
        (self.root / "empty").mkdir(mode=0o711)
        before = comparison.index()
        self.note("bin/tool", "data/deep/file", "data", "data/later", "link", "bin/rke2-*", "new/a/b", "empty/c")
        subprocess.run(["rm", "-r", "bin", "link", "empty", "data/deep"], cwd=self.root, check=True)
        for name in ["bin/tool", "bin/rke2-new.sh", "data/later", "link/file", "new/a/b/file"]:
            self.append(f"root/{name}", "of the cluster")
        self.assertEqual(len(comparison.differences(before, comparison.index())), 8)
        # An undo that was cut short is made again.
        for _ in range(2):
            self.undo()
            self.assertEqual(comparison.differences(before, comparison.index()), [])
        self.assertEqual((self.root / "bin/tool").read_text(), "own")

    def test_what_someone_else_put_beside_a_noted_file_stays(self):
        self.note("new/ours")
        self.append("root/new/ours", "")
        self.append("root/new/theirs", "")
        self.undo()
        self.assertEqual(os.listdir(self.root / "new"), ["theirs"])

    def test_a_disk_of_the_machine_is_emptied_and_not_removed(self):
        (self.root / "disk").mkdir()
        self.note("disk")
        inode = self.append("root/disk/data", "").parent.stat().st_ino
        self.undo(mounted=["disk"])
        self.assertEqual((os.listdir(self.root / "disk"), (self.root / "disk").stat().st_ino), ([], inode))

    def test_a_file_whose_copy_is_gone_is_left_alone(self):
        self.append("root/data/file", "own")
        self.note("data")
        subprocess.run(["rm", "-r", self.folder / "copies"], check=True)
        self.assertRaisesRegex(OSError, "copy of .* is gone", self.undo)
        self.assertEqual(os.listdir(self.root / "data"), ["file"])

    def test_half_a_line_spoils_no_later_entry(self):
        self.append("journal.jsonl", '{"kind": "pa')
        self.note("file")
        self.assertEqual(Journal(str(self.folder)).places(), [f"{self.root}/file"])

    def test_nothing_is_removed_while_a_volume_stays_mounted(self):
        self.note("kubelet")
        self.patch(files, "mounts", lambda: ["/", f"{self.root}/kubelet/volume"])
        self.patch(files, "run", mock.Mock())
        with self.assertRaisesRegex(SystemExit, "cannot unmount .*/kubelet/volume"):
            files.unmount(Journal(str(self.folder)), ["/"])


class Packages(TestCase):
    def removed(self, entries, installed):
        journal = Journal(str(self.folder))
        journal.entries = entries
        self.patch(packages, "packages", lambda: set(installed))
        self.patch(packages, "must", mock.Mock())
        packages.remove_packages(journal)
        return [name for call in packages.must.call_args_list for name in call.args[2:]]

    def test_only_what_an_install_of_ours_added_is_removed(self):
        whole = [{"kind": "installing", "before": ["bash"]}, {"kind": "installed", "added": ["audit"]}]
        self.assertEqual(self.removed(whole, ["bash", "audit", "kernel"]), ["audit"])
        cut_short = {"kind": "installing", "before": ["bash", "audit", "kernel"]}
        self.assertEqual(self.removed([*whole, cut_short], ["bash", "audit", "kernel", "rke2"]), ["audit", "rke2"])
        self.assertEqual(self.removed([], ["bash"]), [])


class Firewall(TestCase):
    def test_a_changed_table_is_restored_and_a_new_one_is_emptied(self):
        own = "*filter\n:INPUT DROP\n-A INPUT -p tcp --dport 22 -j ACCEPT\nCOMMIT\n"
        raw = "*raw\n:OUTPUT ACCEPT\nCOMMIT\n"
        now = {"filter": own.replace("COMMIT", "-A INPUT -j KUBE\nCOMMIT"), "raw": raw}
        now["nat"] = "*nat\n:OUTPUT ACCEPT\n:KUBE -\n-A OUTPUT -j KUBE\nCOMMIT\n"
        self.patch(kernel, "firewall", lambda: {"iptables": now})
        self.patch(kernel, "run", mock.Mock(return_value=mock.Mock(stdout="")))
        self.patch(kernel, "must", mock.Mock())
        kernel.restore_firewall({"firewall": {"iptables": {"filter": own, "raw": raw}}, "nft": [], "sets": []})
        given = [call.kwargs["given"] for call in kernel.must.call_args_list]
        self.assertEqual(given, [own.replace("DROP", "DROP [0:0]"), "*nat\n:OUTPUT ACCEPT [0:0]\nCOMMIT\n"])
