import logging
import unittest

from tickcell import NoRetry
from tickcell.testing import TestHost

from job import run


class JobTest(unittest.TestCase):
    def test_the_newest_stable_release_is_announced_once(self) -> None:
        host = TestHost({"releases": ["1.9.0", "1.10.0", "2.0.0rc1"]})
        self.assertEqual([host.run(run), host.run(run)], ["1.10.0", "1.10.0"])
        self.assertEqual(host.log, [(logging.INFO, "1.10.0 is out")])

    def test_having_no_stable_release_is_final(self) -> None:
        with self.assertRaises(NoRetry):
            TestHost({"releases": ["1.0a1"]}).run(run)
