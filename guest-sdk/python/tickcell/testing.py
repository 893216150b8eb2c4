"""Runs a job natively, in a unit test, with no Wasm and no server.

>>> def run(job):
...     job.data["count"] += 1
>>> host = TestHost({"count": 1})
>>> host.run(run)
>>> host.data
{'count': 2}
"""

import json
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from unittest import mock

from ._context import Context, LiveRun, Parent
from ._host import to_json
from ._http import Request, Response, Transport, patches
from ._job import Job, call

__all__ = ["Request", "Requested", "Response", "TestHost"]


@dataclass(frozen=True)
class Requested:
    """A firing that was asked of the scheduler: now, or `at` a time."""

    job: str
    data: dict[str, Any]
    at: datetime | None = None
    name: str | None = None


class TestHost:
    """Set what a run is to see, run it, and look at what it did. No limit or grant is enforced."""

    __test__ = False  # Or pytest would take it for a suite.

    def __init__(
        self,
        data: Mapping[str, object] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        http: Transport | None = None,
    ) -> None:
        now = datetime.now(UTC)
        self.data: dict[str, Any] = dict(data or {})
        """As it is stored: after a success, or at a checkpoint."""
        self.env = dict(env or {})
        """All of `os.environ` during a run, secrets too."""
        self.http = http or _no_network
        self.context = Context(
            job="DEFAULT/test", firing_id="1", run_id="1", scheduled_at=now, started_at=now
        )
        self.parent: Parent | None = None
        self.tenant_context: dict[str, Any] = {}
        self.stop_requested = False
        self.live_runs: list[LiveRun] = []
        self.log: list[tuple[int, str]] = []
        """Each record's level and text. What is printed goes to the test's own output."""
        self.progress: tuple[int, int | None, str] | None = None
        self.requested: list[Requested] = []

    def run(self, job: Callable[[Job], object]) -> Any:
        """Returns the result as it would be stored, or raises what the job raises."""
        run, root = _Run(self), logging.getLogger()
        with ExitStack() as undo:
            for owner, name, method in patches(self.http):
                undo.enter_context(mock.patch.object(owner, name, method))
            undo.enter_context(mock.patch.dict(os.environ, self.env, clear=True))
            undo.enter_context(mock.patch.object(root, "handlers", [_Recorder(self.log)]))
            undo.callback(root.setLevel, root.level)
            root.setLevel(min(root.level, logging.INFO))
            result = _copy(call(job, run))
        if not self.stop_requested:
            run.checkpoint()
        return result


class _Recorder(logging.Handler):
    def __init__(self, log: list[tuple[int, str]]) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.append((record.levelno, self.format(record)))


class _Run:
    def __init__(self, host: TestHost) -> None:
        self._host = host
        self._data: dict[str, Any] = _copy(host.data)

    def context(self) -> Context:
        return self._host.context

    def parent(self) -> Parent | None:
        return self._host.parent

    def tenant_context(self) -> dict[str, Any]:
        return dict(_copy(self._host.tenant_context))

    def get(self, key: str) -> Any:
        return _copy(self._data.get(key))

    def keys(self) -> list[str]:
        return sorted(self._data)

    def set(self, key: str, value: object) -> None:
        self._data[key] = _copy(value)

    def remove(self, key: str) -> None:
        self._data.pop(key, None)

    def checkpoint(self) -> None:
        self._host.data = _copy(self._data)

    def progress(self, done: int, total: int | None, message: str) -> None:
        self._host.progress = (done, total, message)

    def stop_requested(self) -> bool:
        return self._host.stop_requested

    def live_runs(self) -> list[LiveRun]:
        return list(self._host.live_runs)

    def fire(self, job: str, data: dict[str, object]) -> str:
        self._host.requested.append(Requested(job, _copy(data)))
        return f"firing-{len(self._host.requested)}"

    def schedule_once(
        self, job: str, at: datetime, name: str | None, data: dict[str, object]
    ) -> str:
        self._host.requested.append(Requested(job, _copy(data), at, name))
        return f"DEFAULT/{name or len(self._host.requested)}"


def _copy(value: object) -> Any:
    """By way of JSON, so that what a server could not store fails here too."""
    return json.loads(to_json(value))


def _no_network(request: Request) -> Response:
    raise ConnectionError(f"nothing answers {request.url}; pass `http` to the TestHost")
