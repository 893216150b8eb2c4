"""What a run is told. Keys are `group/name`, and times are in UTC."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import Any


class Outcome(StrEnum):
    SUCCEEDED = auto()
    FAILED = auto()
    TRAPPED = auto()
    OUT_OF_FUEL = auto()
    OUT_OF_MEMORY = auto()
    TIMED_OUT = auto()
    INTERRUPTED = auto()
    SKIPPED = auto()
    VETOED = auto()
    LOST = auto()


@dataclass(kw_only=True)
class Context:
    """Why, and for when, this run takes place."""

    job: str
    description: str = ""
    trigger: str | None = None
    """None for a manual firing."""
    firing_id: str
    """The same through retries and recovery: with `shard_index`, a key for idempotent effects."""
    run_id: str
    attempt: int = 1
    refire_count: int = 0
    recovering: bool = False
    """Whether an earlier run of this firing was cut off, perhaps after some of its effects."""
    scheduled_at: datetime
    started_at: datetime
    previous_fire: datetime | None = None
    next_fire: datetime | None = None
    shard_index: int = 0
    shard_count: int = 1


@dataclass(frozen=True, kw_only=True)
class Parent:
    """The firing whose end set off this one, through an `after` trigger."""

    job: str
    firing_id: str
    outcome: Outcome
    result: Any = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class LiveRun:
    run_id: str
    firing_id: str
    job: str
    trigger: str | None
    attempt: int
    scheduled_at: datetime
