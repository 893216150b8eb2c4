import logging
import os
from urllib.request import Request, urlopen

from tickcell import Job


def give_up() -> None:
    raise RuntimeError("asked to fail")


def run(job: Job) -> object:
    match job.data["do"]:
        case "context":
            context = job.context
            return {"job": context.job, "firing": context.firing_id, "attempt": context.attempt}
        case "data":
            job.data["big"] += 1
            job.data["text"] += "✓"
            job.data.pop("gone", None)
        case "fail":
            job.data["count"] = -1
            give_up()
        case "log":
            print("hello")
            logging.warning("careful")
        case "secret":
            print(os.environ["API_KEY"])
            return len(os.environ["API_KEY"])
        case "http":
            request = Request(job.data["url"], b"ping", {"authorization": os.environ["API_KEY"]})
            with urlopen(request) as response:
                return {"status": response.status, "body": response.read().decode()}
        case "spin":
            print("ready")
            while True:
                pass
    return None
