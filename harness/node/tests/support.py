"""What the tests share."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

PROGRAMS = Path(__file__).resolve().parent.parent
# A program that still runs after this long is killed, so that a test fails and does not hang.
DEADLINE_SECONDS = 60


class TestCase(unittest.TestCase):
    """A test with an empty folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def patch(self, owner, name, value):
        """Replaces an attribute until the test ends."""
        patcher = mock.patch.object(owner, name, value)
        patcher.start()
        self.addCleanup(patcher.stop)

    def append(self, name, text):
        """Adds text to a file in the test's folder, and returns the file's path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)
        return path

    def start(self, program, *arguments):
        """Starts a program as hopcheck does, with pipes to it. It is killed when the test ends."""
        command = [sys.executable, "-IS", str(PROGRAMS / program), *map(str, arguments)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        deadline = threading.Timer(DEADLINE_SECONDS, process.kill)
        deadline.start()
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.addCleanup(deadline.cancel)
        return process


def sent_by(function, *arguments):
    """Calls a function, and returns the JSON lines that it printed."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return [json.loads(line) for line in output.getvalue().splitlines()]


def printing(output):
    """Returns a stand-in for subprocess.run, for a command that prints this."""
    return mock.Mock(return_value=mock.Mock(stdout=output))
