import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
from unittest import mock

import image

from .support import TestCase


def read(archive, name):
    return archive.extractfile(name).read()


class Image(TestCase):
    def setUp(self):
        super().setUp()
        busybox = self.append("node/bin/busybox", "busybox")
        self.library = self.append("node/lib/libc.so.6", "library")
        outputs = {
            "busybox": "busybox\nsh\nls\n",
            "ldd": f"\tlinux-vdso.so.1 (0x01)\n\tlibc.so.6 => {self.library} (0x02)\n\tlibz.so => not found\n",
        }
        self.patch(shutil, "which", lambda name: str(busybox))
        self.wget_usage = "Usage: wget [-T SEC] URL"
        self.patch(subprocess, "run", lambda command, **_: mock.Mock(stdout=outputs[command[0]], stderr=self.wget_usage))

    def layer(self, *wanted):
        return tarfile.open(fileobj=io.BytesIO(image.layer(list(wanted))))

    def test_a_layer_holds_busybox_with_its_applets_and_libraries(self):
        layer = self.layer()
        self.assertEqual(read(layer, "bin/busybox"), b"busybox")
        self.assertEqual([entry.name for entry in layer if entry.linkname == "busybox"], ["bin/sh", "bin/ls"])
        self.assertEqual(read(layer, str(self.library).lstrip("/")), b"library")
        self.assertEqual(layer.getmember("tmp").mode, 0o1777)

    def test_a_wget_without_timeouts_is_hidden_from_the_shell_behind_a_script(self):
        self.wget_usage = "Usage: wget URL"
        self.append("node/bin/busybox", "\0wc\0wget\0which\0")
        layer = self.layer()
        self.assertEqual(read(layer, "bin/sh"), b"busybox\0wc\0wge_\0which\0")
        self.assertEqual(read(layer, "bin/busybox"), b"busybox\0wc\0wget\0which\0")
        self.assertTrue(read(layer, "bin/wget").startswith(b"#!/bin/sh"))

    def test_a_wanted_program_takes_the_place_of_an_applet(self):
        layer = self.layer(f"{self.append('dash', 'a real shell')}:/bin/sh")
        self.assertEqual(layer.getnames().count("bin/sh"), 1)
        self.assertEqual(read(layer, "bin/sh"), b"a real shell")

    def test_a_folder_is_copied_without_its_broken_links(self):
        self.append("tree/inner/file", "text")
        (self.folder / "tree/broken").symlink_to("nowhere")
        layer = self.layer(f"{self.folder}/tree:/opt")
        self.assertEqual([name for name in layer.getnames() if name.startswith("opt")], ["opt/inner/file"])

    def test_the_archive_names_the_image_its_command_and_the_digest_of_its_layer(self):
        path = self.folder / "images/new.tar"
        self.patch(sys, "argv", ["image.py", str(path), "example.test/new:1", '["sh"]'])
        image.main()
        with tarfile.open(path) as archive:
            [manifest] = json.loads(read(archive, "manifest.json"))
            config = json.loads(read(archive, manifest["Config"]))
            digest = hashlib.sha256(read(archive, manifest["Layers"][0])).hexdigest()
        self.assertEqual(manifest["RepoTags"], ["example.test/new:1"])
        self.assertEqual(config["config"]["Cmd"], ["sh"])
        self.assertEqual(config["rootfs"]["diff_ids"], [f"sha256:{digest}"])
