import operator
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from ._context import Context, LiveRun, Parent
from ._data import JobData
from ._host import Host, checked, printable


class Scheduler:
    """The tenant's own scheduler. Calls take effect at once, and stay though the run fails."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def live_runs(self) -> list[LiveRun]:
        """Newest first, with the caller's own. Needs `scheduler = ["read"]`."""
        return self._host.live_runs()

    def fire(self, job: str, data: Mapping[str, object] | None = None) -> str:
        """Fires a job now, and returns the firing's id. Needs `scheduler = ["write"]`."""
        return self._host.fire(checked(job), _entries(data))

    def schedule_once(
        self,
        job: str,
        at: datetime,
        data: Mapping[str, object] | None = None,
        *,
        name: str | None = None,
    ) -> str:
        """Gives a job a one-shot trigger, and returns its key. Needs `scheduler = ["write"]`.

        The same `name` again replaces that trigger, so a repeated run does not schedule twice.
        """
        if at.utcoffset() is None:
            raise ValueError(f"{at} has no time zone; give it one, as datetime.now(UTC) does")
        name = None if name is None else checked(name)
        return self._host.schedule_once(checked(job), at, name, _entries(data))


class Job:
    """A run's way to its scheduler."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.data = JobData(host)
        self.scheduler = Scheduler(host)

    @cached_property
    def context(self) -> Context:
        return self._host.context()

    @cached_property
    def parent(self) -> Parent | None:
        return self._host.parent()

    @cached_property
    def tenant_context(self) -> Mapping[str, Any]:
        """The map that all of the tenant's jobs can read."""
        return self._host.tenant_context()

    def progress(self, done: int, total: int | None = None, message: str = "") -> None:
        """Says how far the run has come, in place of what it said before."""
        total = None if total is None else _count(total)
        self._host.progress(_count(done), total, printable(message))

    def stop_requested(self) -> bool:
        """Whether the run has been interrupted.

        A job that has asked before gets a few seconds to checkpoint and return. Any other is
        stopped at once.
        """
        return self._host.stop_requested()


def call(run: Callable[[Job], object], host: Host) -> object:
    job = Job(host)
    try:
        result = run(job)
    except SystemExit as stop:
        if stop.code not in (None, 0):
            raise
        result = None
    job.data._flush()
    return result


def _entries(data: Mapping[str, object] | None) -> dict[str, object]:
    return {checked(key): value for key, value in (data or {}).items() if value is not None}


def _count(number: int) -> int:
    if not 0 <= operator.index(number) < 2**64:
        raise ValueError(f"progress is counted from 0 to 2**64 - 1, not {number}")
    return operator.index(number)
