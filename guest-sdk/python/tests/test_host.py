import os
import unittest
from datetime import UTC, datetime
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from tickcell import Job
from tickcell.testing import Request, Requested, Response, TestHost


class HostTest(unittest.TestCase):
    def test_a_failure_keeps_only_what_was_checkpointed(self) -> None:
        def run(job: Job) -> None:
            job.data.setdefault("seen", []).append(1)
            job.data.checkpoint()
            job.data["seen"].append(2)
            raise RuntimeError

        host = TestHost()
        self.assertRaises(RuntimeError, host.run, run)
        self.assertEqual(host.data, {"seen": [1]})

    def test_a_change_in_place_is_stored_and_none_removes(self) -> None:
        def run(job: Job) -> None:
            job.data["map"]["a"] = 2**70
            job.data["gone"] = None

        host = TestHost({"map": {}, "gone": 0})
        host.run(run)
        self.assertEqual(host.data, {"map": {"a": 2**70}})

    def test_a_result_must_be_json(self) -> None:
        self.assertRaises(TypeError, TestHost().run, lambda job: {1})

    def test_a_run_sees_only_its_own_environment(self) -> None:
        self.assertEqual(TestHost(env={"KEY": "k"}).run(lambda job: dict(os.environ)), {"KEY": "k"})
        self.assertNotIn("KEY", os.environ)

    def test_requests_reach_only_the_responder(self) -> None:
        def site(request: Request) -> Response:
            return Response(200, request.body) if request.body else Response(404)

        def post(job: Job) -> object:
            return urlopen("https://127.0.0.1:1/", job.data["body"].encode()).read().decode()

        self.assertEqual(TestHost({"body": "ping"}, http=site).run(post), "ping")
        self.assertRaises(HTTPError, TestHost({"body": ""}, http=site).run, post)
        self.assertRaisesRegex(URLError, "nothing answers", TestHost({"body": ""}).run, post)

    def test_a_one_shot_needs_a_time_zone(self) -> None:
        host, naive = TestHost(), datetime(2100, 1, 1)
        self.assertRaises(ValueError, host.run, lambda job: job.scheduler.schedule_once("a", naive))
        at = naive.replace(tzinfo=UTC)
        host.run(lambda job: job.scheduler.schedule_once("a", at, {"n": 1}))
        self.assertEqual(host.requested, [Requested("a", {"n": 1}, at)])
