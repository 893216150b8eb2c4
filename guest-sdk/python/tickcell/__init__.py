"""Write a tickcell job: a function `run(job: Job)` in `job.py`.

What it returns is the run's result, and what it raises fails the run. `logging`, `print`,
`os.environ` and `urllib.request` work as usual. `tickcell.testing` runs it natively.
"""

from ._context import Context, LiveRun, Outcome, Parent
from ._data import JobData
from ._errors import (
    Conflict,
    Denied,
    Instruction,
    Invalid,
    NoRetry,
    NotFound,
    RefireNow,
    Refused,
    RetryAfter,
    Unavailable,
    UnscheduleAll,
    UnscheduleTrigger,
)
from ._job import Job, Scheduler

__all__ = [
    "Conflict",
    "Context",
    "Denied",
    "Instruction",
    "Invalid",
    "Job",
    "JobData",
    "LiveRun",
    "NoRetry",
    "NotFound",
    "Outcome",
    "Parent",
    "RefireNow",
    "Refused",
    "RetryAfter",
    "Scheduler",
    "Unavailable",
    "UnscheduleAll",
    "UnscheduleTrigger",
]
