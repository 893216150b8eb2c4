"""The component's entry. Its top level runs at the build, and each run starts from a snapshot of
the memory that it leaves. componentize-py then fills `os.environ` and seeds `random` anew.
"""

import gc
import importlib
import inspect
import logging
import os
import traceback
import urllib.request
from collections.abc import Callable
from datetime import timedelta

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import handler
from wit_world.imports.tickcell_job_types import Value

from .. import _errors, _http
from .._host import printable
from .._job import Job, call
from . import log, sources, transport
from .host import WasmHost, encode

# The standard library imports these on first use, which would compile them in every run.
_COMMON = (
    "_strptime",
    "encodings.ascii",
    "encodings.cp1252",
    "encodings.cp437",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.unicode_escape",
    "encodings.utf_16",
    "encodings.utf_8_sig",
    "netrc",
    "random",
)


class Handler(exports.Handler):
    def run(self) -> Value | None:
        try:
            result = call(_run, WasmHost())
            return None if result is None else encode(result)
        except BaseException as error:
            failure = _failure(error)
        raise Err(failure)


def _failure(error: BaseException) -> handler.Failure:
    report = traceback.TracebackException.from_exception(error)
    # The frames that lead to the job say nothing about it.
    while report.stack and report.stack[0].filename.startswith(sources.SDK):
        del report.stack[0]
    message = "".join(report.format_exception_only()).strip()
    stack = "".join(report.format()).replace(f'File "{sources.PROJECT}', 'File "')
    stack = stack.strip().removesuffix(message).rstrip()
    return handler.Failure(printable(message), printable(stack) or None, _instruction(error))


def _instruction(error: BaseException) -> handler.Instruction | None:
    match error:
        case _errors.RefireNow():
            return handler.Instruction_RefireNow()
        case _errors.RetryAfter():
            return handler.Instruction_RetryAfter(max(error.delay // timedelta(milliseconds=1), 0))
        case _errors.NoRetry():
            return handler.Instruction_NoRetry()
        case _errors.UnscheduleTrigger():
            return handler.Instruction_UnscheduleTrigger()
        case _errors.UnscheduleAll():
            return handler.Instruction_UnscheduleAll()
        case _:
            return None


def _connect_http() -> None:
    for owner, name, method in _http.patches(transport.exchange):
        setattr(owner, name, method)
    # With no `ssl`, urllib has no handler for https. TLS is the host's work.
    for step in ("open", "request"):
        plain = urllib.request.HTTPHandler
        setattr(plain, f"https_{step}", getattr(plain, f"http_{step}"))
    urllib.request.install_opener(urllib.request.build_opener())


def _load_job() -> Callable[[Job], object]:
    run: Callable[[Job], object] | None = getattr(importlib.import_module("job"), "run", None)
    if run is None or not callable(run) or inspect.iscoroutinefunction(run):
        raise TypeError("job.py needs a plain function: def run(job: Job)")
    try:
        inspect.signature(run).bind(None)
    except TypeError:
        raise TypeError("`run` in job.py must take one argument: def run(job: Job)") from None
    return run


os.environ.clear()
logging.getLogger().setLevel(logging.INFO)
_connect_http()
_run = _load_job()
log.install()
for _name in _COMMON:
    importlib.import_module(_name)
_failure(ValueError())  # `traceback` too imports on first use.
sources.pack()
# A collection during a run would write to every page of the snapshot, and so copy it.
gc.collect()
gc.freeze()
