"""What the scenario leaves out. The key `do` names the function to call."""

import codecs
import logging
import os
import random
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError, URLError
from urllib.request import urlopen
from zoneinfo import ZoneInfo

import requests
import tickcell
from tickcell import Job

logging.basicConfig(level=logging.DEBUG)
BERLIN = ZoneInfo("Europe/Berlin")


def run(job: Job) -> object:
    return globals()[job.data["do"]](job)


def fresh(job: Job) -> object:
    chance = [random.random(), str(uuid.uuid4()), time.time()]
    return {"chance": chance, "env": dict(os.environ)}


def late_imports(job: Job) -> object:
    import csv
    import decimal
    import sqlite3
    from xml.etree import ElementTree

    return [
        "世界".encode("gbk").hex(),
        codecs.decode(b"\xf0", "koi8-r"),
        datetime.strptime("2027-07-01", "%Y-%m-%d").replace(tzinfo=BERLIN).isoformat(),
        next(csv.reader(["a,b"])),
        str(decimal.Decimal("0.1") * 3),
        ElementTree.fromstring("<a>b</a>").text,
        sqlite3.connect(":memory:").execute("select 1 + 1").fetchone(),
    ]


def own_late_import(job: Job) -> object:
    import unimported

    return unimported.ANSWER


def levels(job: Job) -> None:
    for level in (logging.DEBUG, logging.INFO, logging.WARNING, logging.CRITICAL):
        logging.getLogger("tour").log(level, "at %d", level)


def checkpoint(job: Job) -> None:
    job.data.setdefault("seen", []).append(2**64 - 1)
    job.progress(1, 2, "half")
    job.data.checkpoint()
    job.data["seen"].append(job.stop_requested())
    sys.exit(3)


def unstorable(job: Job) -> list[str]:
    errors = []
    for value in (float("nan"), {1}, "\ud800", "x" * (8 << 20)):
        try:
            job.data["bad"] = value
        except Exception as error:
            errors.append(type(error).__name__)
    return errors


def recurse(job: Job) -> None:
    recurse(job)


def instruct(job: Job) -> object:
    if job.context.refire_count == 0 and job.context.attempt == 1:
        raise tickcell.RefireNow("again")
    if job.context.attempt == 1:
        raise tickcell.RetryAfter("later", timedelta(milliseconds=1))
    raise tickcell.NoRetry("never")


def unschedule(job: Job) -> None:
    raise tickcell.UnscheduleAll("done")


def schedule(job: Job) -> object:
    job.scheduler.fire("parent", {"do": "echo", "say": [1]})
    key = job.scheduler.schedule_once("tour", datetime(2100, 1, 1, tzinfo=UTC), name="later")
    return [key, job.context.run_id in [live.run_id for live in job.scheduler.live_runs()]]


def echo(job: Job) -> object:
    if job.parent:
        return [job.parent.job, job.parent.outcome, job.parent.result, job.tenant_context]
    return job.data["say"]


def http(job: Job) -> list[object]:
    url = job.data["url"]
    posted = requests.post(f"{url}/moved", data=b"x" * 100_000)
    seen: list[object] = [posted.status_code, posted.json()]
    with urlopen(f"{url}/moved") as response:
        seen.append(response.read().decode())
    try:
        urlopen(f"{url}/missing")
    except HTTPError as error:
        seen.append(error.code)
    try:
        requests.get(f"{url}/silent", timeout=0.01)
    except requests.Timeout:
        seen.append("timeout")
    try:
        urlopen(url.replace("http:", "https:"))
    except URLError as error:
        seen.append(type(error.reason).__name__)
    return seen
