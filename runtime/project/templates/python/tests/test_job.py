import unittest

from tickcell.testing import TestHost

from job import run


class JobTest(unittest.TestCase):
    def test_each_run_adds_one(self) -> None:
        host = TestHost({"count": 41})
        self.assertEqual(host.run(run), 42)
        self.assertEqual(host.data, {"count": 42})
