"""The host, by way of the contract's bindings."""

import json
import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world.imports import context, control, data, report, scheduler
from wit_world.imports import tickcell_job_types as types

from .._context import Context, LiveRun, Outcome, Parent
from .._errors import Conflict, Denied, Invalid, NotFound, Unavailable
from .._host import checked, to_json

P = ParamSpec("P")
T = TypeVar("T")

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_REFUSALS = {
    types.Error_Invalid: Invalid,
    types.Error_NotFound: NotFound,
    types.Error_Conflict: Conflict,
    types.Error_Denied: Denied,
    types.Error_Unavailable: Unavailable,
}


class WasmHost:
    def context(self) -> Context:
        run = context.current()
        return Context(
            job=run.job,
            description=run.description,
            trigger=run.trigger,
            firing_id=run.firing_id,
            run_id=run.run_id,
            attempt=run.attempt,
            refire_count=run.refire_count,
            recovering=run.recovering,
            scheduled_at=_time(run.scheduled_at),
            started_at=_time(run.started_at),
            previous_fire=None if run.previous_fire is None else _time(run.previous_fire),
            next_fire=None if run.next_fire is None else _time(run.next_fire),
            shard_index=run.shard_index,
            shard_count=run.shard_count,
        )

    def parent(self) -> Parent | None:
        firing = context.parent()
        if firing is None:
            return None
        return Parent(
            job=firing.job,
            firing_id=firing.firing_id,
            outcome=Outcome[firing.outcome.name],
            result=_decode(firing.result),
            error=firing.error,
        )

    def tenant_context(self) -> dict[str, Any]:
        return {key: _decode(value) for key, value in context.tenant_context()}

    def get(self, key: str) -> Any:
        return _decode(data.get(key))

    def keys(self) -> list[str]:
        return [key for key, _ in data.all()]

    def set(self, key: str, value: object) -> None:
        _ask(data.set, key, encode(value))

    def remove(self, key: str) -> None:
        data.remove(key)

    def checkpoint(self) -> None:
        _ask(data.checkpoint)

    def progress(self, done: int, total: int | None, message: str) -> None:
        report.progress(done, total, message)

    def stop_requested(self) -> bool:
        return control.stop_requested()

    def live_runs(self) -> list[LiveRun]:
        return [
            LiveRun(
                run_id=run.run_id,
                firing_id=run.firing_id,
                job=run.job,
                trigger=run.trigger,
                attempt=run.attempt,
                scheduled_at=_time(run.scheduled_at),
            )
            for run in _ask(scheduler.live_runs)
        ]

    def fire(self, job: str, data: dict[str, object]) -> str:
        return _ask(scheduler.fire, job, _entries(data))

    def schedule_once(
        self, job: str, at: datetime, name: str | None, data: dict[str, object]
    ) -> str:
        micros = (at - _EPOCH) // _MICROSECOND
        return _ask(scheduler.schedule_once, job, micros, name, _entries(data))


def encode(value: object) -> types.Value:
    match value:
        case bool():
            return types.Value_Boolean(value)
        case int() if -(2**63) <= value < 2**63:
            return types.Value_Integer(value)
        case float() if math.isfinite(value):
            return types.Value_Float(value)
        case str():
            return types.Value_Text(checked(value))
        case _:
            return types.Value_Json(to_json(value))


def _decode(value: types.Value | None) -> Any:
    if value is None:
        return None
    return json.loads(value.value) if isinstance(value, types.Value_Json) else value.value


def _entries(data: dict[str, object]) -> list[tuple[str, types.Value]]:
    return [(key, encode(value)) for key, value in data.items()]


def _time(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def _ask(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return call(*args, **kwargs)
    except Err as refusal:
        raise _REFUSALS[type(refusal.value)](refusal.value.value) from None
