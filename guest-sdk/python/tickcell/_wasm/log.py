"""Leads `logging` to the run's log."""

import logging
import sys

from wit_world.imports import report

from .._host import printable

_LEVELS = (
    (logging.ERROR, report.Level.ERROR),
    (logging.WARNING, report.Level.WARN),
    (logging.INFO, report.Level.INFO),
    (logging.DEBUG, report.Level.DEBUG),
)


class _RunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        reached = (level for least, level in _LEVELS if record.levelno >= least)
        try:
            report.log(next(reached, report.Level.TRACE), printable(self.format(record)))
        except Exception:
            self.handleError(record)


def install() -> None:
    """Takes the place of what `logging.basicConfig` has set up, which would repeat each line."""
    root = logging.getLogger()
    for handler in list(root.handlers):
        if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
            root.removeHandler(handler)
    root.addHandler(_RunLog())
