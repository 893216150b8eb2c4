"""What a job may raise to steer its scheduler, and what the scheduler raises when it refuses."""

from datetime import timedelta


class Instruction(Exception):
    """Each subclass fails the run, and asks for something in place of the job's `retry`."""


class RefireNow(Instruction):
    """Run again at once. That uses no attempt, and is granted 100 times for one firing."""


class RetryAfter(Instruction):
    """Make another attempt after `delay`, which is in seconds if it is a number."""

    def __init__(self, message: str, delay: timedelta | float) -> None:
        super().__init__(message)
        self.delay = delay if isinstance(delay, timedelta) else timedelta(seconds=delay)


class NoRetry(Instruction):
    """Make no further attempt."""


class UnscheduleTrigger(Instruction):
    """The trigger that fired is never to fire again."""


class UnscheduleAll(Instruction):
    """None of the job's triggers is to fire again."""


class Refused(Exception):
    """tickcell refused a call."""


class Invalid(Refused):
    """An argument is malformed, or past a limit."""


class NotFound(Refused):
    """What the call names does not exist."""


class Conflict(Refused):
    """Something else has changed what the call depends on."""


class Denied(Refused):
    """The job is not granted this."""


class Unavailable(Refused):
    """The store is away. The call may or may not have taken effect."""
