import logging

from tickcell import Job


def run(job: Job) -> int:
    count: int = job.data.get("count", 0) + 1
    job.data["count"] = count
    logging.info("run number %d", count)
    return count
