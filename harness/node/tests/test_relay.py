import socket
from unittest import mock

import relay

from .support import DEADLINE_SECONDS, TestCase


class Relay(TestCase):
    def setUp(self):
        super().setUp()
        self.server = socket.socket()
        self.addCleanup(self.server.close)
        self.server.settimeout(DEADLINE_SECONDS)
        self.server.bind(("127.0.0.1", 0))
        self.port = self.server.getsockname()[1]

    def test_it_copies_both_ways_and_ends_with_the_connection(self):
        self.server.listen()
        process = self.start("relay.py", self.port)
        process.stdin.write(b"?")
        process.stdin.flush()
        with self.server.accept()[0] as connection:
            self.assertEqual(connection.recv(1), b"?")
            connection.sendall(b"answer")
        self.assertEqual(process.stdout.read(), b"connected\nanswer")
        self.assertEqual(process.wait(), 0)

    def test_it_ends_with_its_input(self):
        self.server.listen()
        process = self.start("relay.py", self.port)
        process.stdin.close()
        self.assertEqual(process.wait(), 0)

    def test_it_prints_nothing_if_nothing_listens(self):
        self.assertEqual(self.start("relay.py", self.port).communicate(), (b"", b""))

    def test_it_waits_for_a_server_that_is_about_to_listen(self):
        self.patch(relay, "PATIENCE_SECONDS", DEADLINE_SECONDS)
        with mock.patch("time.sleep", lambda _: self.server.listen()), relay.connect(self.port) as connection:
            self.assertEqual(connection.getpeername(), ("127.0.0.1", self.port))
