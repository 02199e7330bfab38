import asyncio
import json
import socket
import ssl
import struct
import time
import unittest
from unittest import mock

import probe
from probe import Channel, Sample

from .support import TestCase, sent_by

REFUSED = "Connection refused"


def answered(began, ended=None):
    return Sample(began, ended or began + 0.01, None)


def failed(began, ended=None):
    return Sample(began, ended or began + 0.01, REFUSED)


def task(sample):
    """Returns a request that ended with this sample, or for None one that is still going on."""
    return mock.Mock(done=lambda: sample is not None, result=lambda: sample)


def spans(samples, connections="reused", tls=None, time_scale=1):
    """Returns the spans that a channel makes of samples that are all ready at one tick."""
    channel = Channel(connections, {}, tls, time_scale)
    channel.asking.extend(map(task, samples))

    def tick():
        with mock.patch.object(channel, "sample", mock.Mock()), mock.patch("asyncio.ensure_future"):
            channel.tick(is_calm=False)
        channel.flush()

    return [(line["own"]["from"], line["own"]["to"], line["own"]["failure"]) for line in sent_by(tick)]


class Spans(unittest.TestCase):
    def test_answers_make_one_span(self):
        self.assertEqual(spans([answered(1.0), answered(1.1), answered(1.2)]), [(1.0, 1.2, None)])

    def test_one_sample_makes_no_span(self):
        self.assertEqual(spans([answered(1.0)]), [])

    def test_an_outage_lasts_from_the_first_failed_request_to_the_next_answer(self):
        samples = [answered(1.0), failed(1.1, 1.9), failed(1.2), answered(1.3, 1.35), answered(1.4)]
        self.assertEqual(spans(samples), [(1.0, 1.1, None), (1.1, 1.35, REFUSED), (1.35, 1.4, None)])

    def test_an_answer_that_overtakes_a_slow_one_ends_the_outage(self):
        samples = [failed(1.0), answered(1.1, 2.0), answered(1.2, 1.25), answered(1.3)]
        self.assertEqual(spans(samples), [(1.0, 1.25, REFUSED), (1.25, 1.3, None)])

    def test_a_failure_that_overtakes_a_slow_answer_does_not_end_the_outage(self):
        self.assertEqual(spans([failed(1.0), answered(1.1, 2.0), failed(1.2, 1.25)]), [(1.0, 2.0, REFUSED)])

    def test_spans_never_overlap(self):
        samples = [failed(1.0), answered(1.1, 1.5), failed(1.2), failed(1.6)]
        self.assertEqual(spans(samples), [(1.0, 1.5, REFUSED), (1.5, 1.6, REFUSED)])

    def test_a_request_that_is_still_going_on_holds_back_later_samples(self):
        self.assertEqual(spans([answered(1.0), answered(1.1), None, answered(1.3)]), [(1.0, 1.1, None)])

    def test_a_pause_between_requests_is_in_no_span(self):
        samples = [answered(1.0), answered(1.1), answered(2.0), answered(2.1)]
        self.assertEqual(spans(samples), [(1.0, 1.1, None), (2.0, 2.1, None)])

    def test_an_outage_does_not_grow_over_a_pause(self):
        samples = [failed(1.0), failed(1.1), answered(2.0), answered(2.1)]
        self.assertEqual(spans(samples), [(1.0, 1.1, REFUSED), (2.0, 2.1, None)])

    def test_the_time_scale_allows_longer_pauses(self):
        self.assertEqual(spans([answered(1.0), answered(2.0)], time_scale=3), [(1.0, 2.0, None)])

    def test_only_the_rest_between_handshakes_is_no_pause(self):
        samples = [answered(1.0), answered(2.0)]
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.assertEqual(spans(samples, "new", tls), [(1.0, 2.0, None)])
        self.assertEqual(spans(samples, "reused", tls), [])
        self.assertEqual(spans(samples, "new"), [])

    def test_a_long_span_is_sent_in_parts_that_touch(self):
        samples = [answered(quarter / 4) for quarter in range(4, 33)]
        self.assertEqual(spans(samples), [(1.0, 6.25, None), (6.25, 8.0, None)])

    def test_handshakes_rest_only_while_all_is_calm(self):
        for is_calm, age, requests in [(True, -60, 0), (False, -60, 1), (True, 60, 1)]:
            channel = Channel("new", {}, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), 1)
            channel.latest = answered(time.monotonic() - age)
            with mock.patch.object(channel, "sample", mock.Mock()), mock.patch("asyncio.ensure_future"):
                channel.tick(is_calm)
            self.assertEqual(len(channel.asking), requests, (is_calm, age))


def http_response(status, header="Content-Length: 2"):
    return f"HTTP/1.1 {status} X\r\n{header}\r\n\r\nok".encode()


def target_at(port, protocol, timeout=30):
    return {"protocol": protocol, "host": "127.0.0.1", "port": port, "path": "web.test.", "timeout": timeout}


class Requests(unittest.TestCase):
    def ask_twice(self, response, protocol="http", connections="new", timeout=30):
        """Returns the failure that a server with this response causes, and how many connections it got."""
        accepted = []

        async def serve(reader, writer):
            accepted.append(writer)
            while await reader.read(4096):
                writer.write(response)

        async def ask():
            asyncio.get_running_loop().set_exception_handler(lambda *_: None)
            server = await asyncio.start_server(serve, "127.0.0.1", 0)
            channel = Channel(connections, target_at(server.sockets[0].getsockname()[1], protocol, timeout), None, 1)
            await channel.sample()
            sample = await channel.sample()
            for writer in accepted + [writer for _, writer in channel.streams]:
                writer.close()
            server.close()
            return sample.failure

        return asyncio.run(ask()), len(accepted)

    def test_a_service_is_down_from_status_500(self):
        self.assertIsNone(self.ask_twice(http_response(404))[0])
        self.assertEqual(self.ask_twice(http_response(500))[0], "HTTP 500")

    def test_the_api_is_up_only_with_status_200(self):
        self.assertIsNone(self.ask_twice(http_response(200), "api")[0])
        self.assertEqual(self.ask_twice(http_response(401), "api")[0], "HTTP 401")

    def test_tcp_needs_no_response(self):
        self.assertIsNone(self.ask_twice(b"", "tcp")[0])

    def test_silence_and_nonsense_are_failures(self):
        self.assertEqual(self.ask_twice(b"", timeout=0.05)[0], "no answer within 0.05s")
        self.assertEqual(self.ask_twice(b"nonsense\r\n\r\n")[0], "a broken answer")

    def test_a_connection_is_reused_only_if_both_ends_want_that(self):
        closing = http_response(200, "Content-Length: 2\r\nConnection: close")
        self.assertEqual(self.ask_twice(http_response(200), connections="reused"), (None, 1))
        self.assertEqual(self.ask_twice(http_response(200), connections="new"), (None, 2))
        self.assertEqual(self.ask_twice(closing, connections="reused"), (None, 2))

    def test_a_tls_error_is_not_named_as_an_error_of_the_system(self):
        self.assertEqual(probe.describe(ssl.SSLError(1, "bad record")), "a broken answer")

    def ask_dns(self, code, answers):
        """Returns the failure that a name server causes, which first sends a good reply to another query."""

        class NameServer(asyncio.DatagramProtocol):
            def connection_made(self, transport):
                self.transport = transport

            def datagram_received(self, query, client):
                other_id = bytes(byte ^ 1 for byte in query[:2])
                self.transport.sendto(other_id + struct.pack("!3H", 0x8180, 1, 1), client)
                self.transport.sendto(query[:2] + struct.pack("!3H", 0x8180 | code, 1, answers), client)

        async def ask():
            loop = asyncio.get_running_loop()
            server, _ = await loop.create_datagram_endpoint(NameServer, local_addr=("127.0.0.1", 0))
            sample = await Channel("new", target_at(server.get_extra_info("sockname")[1], "dns"), None, 1).sample()
            server.close()
            return sample.failure

        return asyncio.run(ask())

    def test_dns_is_up_only_if_it_gives_an_address(self):
        self.assertIsNone(self.ask_dns(code=0, answers=1))
        self.assertEqual(self.ask_dns(code=3, answers=0), "no address, with the code 3")

    def test_a_dns_query_asks_for_the_ipv4_address(self):
        expected = b"id\1\0\0\1\0\0\0\0\0\0" + b"\3web\4test\0" + b"\0\1\0\1"
        self.assertEqual(probe.dns_query(b"id", "web.test."), expected)


class Program(TestCase):
    def test_a_sync_is_answered_once_both_channels_have_reached_its_moment(self):
        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            process = self.start("probe.py", "{}", 100, json.dumps(target_at(not_listening.getsockname()[1], "tcp")))
            # The first request shows that the program runs. The second comes between two of its ticks.
            for number in (1, 2):
                time.sleep(probe.TICK / 2)
                asked_at = time.monotonic()
                process.stdin.write(b"%d\n" % number)
                process.stdin.flush()
                latest = {}
                while (line := json.loads(process.stdout.readline())) != {"synced": number}:
                    latest[line["own"]["connections"]] = line["own"]
        self.assertEqual(set(latest), {"new", "reused"})
        for span in latest.values():
            self.assertEqual(span["failure"], REFUSED)
            self.assertGreaterEqual(span["to"], asked_at)
        process.stdin.close()
        self.assertEqual(process.wait(), 0)
