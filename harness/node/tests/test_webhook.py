import base64
import http.client
import json
import os
import threading
import time
from unittest import mock

import webhook

from .support import DEADLINE_SECONDS, TestCase

REQUEST = {"uid": "u1", "operation": "CREATE", "resource": {"resource": "pods"}, "namespace": "default", "name": "web"}


class Webhook(TestCase):
    def setUp(self):
        super().setUp()
        self.calls = []
        self.patch(os, "write", lambda _, line: self.calls.append(line))
        self.patch(os, "environ", {"NAME": "first"})

    def test_a_call_is_logged_and_allowed(self):
        self.assertEqual(webhook.answer("/allow", REQUEST), {"allowed": True})
        webhook.answer("/allow", {**REQUEST, "namespace": None})
        self.assertEqual(self.calls, [b"call CREATE pods default/web\n", b"call CREATE pods web\n"])

    def test_a_probe_is_refused_with_its_path_and_is_no_call(self):
        expected = {"allowed": False, "status": {"message": "reached /probe/7"}}
        self.assertEqual(webhook.answer("/probe/7", REQUEST), expected)
        self.assertEqual(self.calls, [])

    def test_a_call_is_logged_before_it_hangs_past_the_longest_timeout_of_kubernetes(self):
        naps = []
        with mock.patch.object(time, "sleep", lambda seconds: naps.append((len(self.calls), seconds > 30))):
            webhook.answer("/hang", REQUEST)
        self.assertEqual(naps, [(1, True)])

    def test_a_mutation_keeps_other_annotations(self):
        answer = webhook.answer("/mutate", {**REQUEST, "object": {"metadata": {"annotations": {"a": "b"}}}})
        annotations = {"a": "b", "hopcheck.local/mutated-by": "first"}
        expected = [{"op": "add", "path": "/metadata/annotations", "value": annotations}]
        self.assertEqual(json.loads(base64.b64decode(answer["patch"])), expected)

    def test_a_request_without_an_object_is_not_mutated(self):
        self.assertEqual(webhook.answer("/mutate", {**REQUEST, "object": None}), {"allowed": True})

    def test_the_server_answers_a_review_whatever_its_query(self):
        with webhook.Server(("127.0.0.1", 0), webhook.Handler) as server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            client = http.client.HTTPConnection(*server.socket.getsockname(), timeout=DEADLINE_SECONDS)
            client.request("POST", "/deny?timeout=10s", json.dumps({"kind": "AdmissionReview", "request": REQUEST}))
            review = json.load(client.getresponse())
        response = {"uid": "u1", "allowed": False, "status": {"code": 403, "message": "denied by the scenario"}}
        self.assertEqual(review, {"kind": "AdmissionReview", "response": response})
