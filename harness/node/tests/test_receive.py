import socket

from .support import TestCase


class Receive(TestCase):
    def test_the_command_reads_what_the_sender_sends(self):
        process = self.start("receive.py", "127.0.0.1", "127.0.0.1", "tr", "a-z", "A-Z")
        with socket.create_connection(("127.0.0.1", int(process.stdout.readline()))) as connection:
            connection.sendall(b"a file")
        self.assertEqual(process.stdout.read(), b"A FILE")
        self.assertEqual(process.wait(), 0)

    def test_another_sender_is_refused(self):
        process = self.start("receive.py", "127.0.0.1", "127.0.0.2", "echo", "it ran")
        with socket.create_connection(("127.0.0.1", int(process.stdout.readline()))):
            self.assertEqual(process.communicate(), (b"", b"127.0.0.1 connected in place of 127.0.0.2\n"))
        self.assertEqual(process.returncode, 1)
