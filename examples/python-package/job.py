"""Finds the newest stable release, by the rules of the package `packaging`."""

import logging

from packaging.version import Version
from tickcell import Job, NoRetry


def run(job: Job) -> str:
    stable = [it for it in map(Version, job.data["releases"]) if not it.is_prerelease]
    if not stable:
        raise NoRetry("there is no stable release")
    newest = str(max(stable))
    if newest != job.data.get("newest"):
        logging.info("%s is out", newest)
        job.data["newest"] = newest
    return newest
