import json
import socket
import threading

import ask_http

from .support import TestCase


class AskHttp(TestCase):
    def serve(self, answer):
        """Starts a server that gives one request this answer, or with None gives none. Returns its address."""
        server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(server.close)

        def answer_once():
            with server.accept()[0] as client:
                self.heard = client.recv(4096).decode(errors="replace")
                client.sendall(answer)

        if answer is not None:
            threading.Thread(target=answer_once, daemon=True).start()
        return server.getsockname()

    def ask(self, *addresses, **keys):
        request = {"addresses": addresses, "path": "/a?b", "host": None, "tls": False, "timeout": 30, **keys}
        return json.load(self.start("ask_http.py", json.dumps(request)).stdout)

    def test_the_path_and_the_host_are_sent_and_a_redirect_is_not_followed(self):
        address = self.serve(b"HTTP/1.0 302 Found\r\nLocation: /elsewhere\r\n\r\nmoved")
        [reply] = self.ask(address, host="shop.test")
        self.assertEqual(reply, {"answered": {"status": 302, "body": "moved", "is_cut": False}})
        self.assertTrue(self.heard.startswith("GET /a?b HTTP/1.1\r\n"))
        self.assertEqual(self.heard.count("Host: "), self.heard.count("Host: shop.test\r\n"))

    def test_a_body_that_is_not_whole_is_told_from_one_that_is(self):
        long = self.serve(b"HTTP/1.0 200 OK\r\n\r\n" + b"x" * (ask_http.MOST_BODY_BYTES + 1))
        short = self.serve(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
        of_long, of_short = self.ask(long, short)
        self.assertTrue(of_long["answered"]["is_cut"])
        self.assertEqual(of_short, {"failed": "the body ended early"})

    def test_silence_nonsense_and_plain_text_for_tls_are_no_answers(self):
        self.assertEqual(self.ask(self.serve(None), timeout=0.2), [{"failed": "it took over 0.2s"}])
        self.assertEqual(self.ask(self.serve(b"nonsense\r\n")), [{"failed": "a broken answer"}])
        self.assertIn("failed", self.ask(self.serve(b"HTTP/1.0 200 OK\r\n\r\n"), tls=True, host="shop.test")[0])
        self.assertIn("shop.test", self.heard)
