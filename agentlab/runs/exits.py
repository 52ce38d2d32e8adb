"""Who may end the process during a run.

The system under test may not: it would leave no report, perhaps with status 0. A scheduler may, by
a signal, and what the signal's handler raises must not be blamed on the system, or swallowed.
"""

import ctypes
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

from agentlab.errors import BrokenSystemError

STOPPING = [getattr(signal, s) for s in ("SIGTERM", "SIGUSR1", "SIGUSR2") if hasattr(signal, s)]
"""The signals with which schedulers ask a job to stop."""

_exit_at_once = os._exit
_guarded: int | None = None
"""The id of the process whose main thread is inside the guard. A forked child inherits it."""


class _Stopped(BaseException):
    """Carries what a signal's handler raised past every `except` in a run."""


class _Exited(BaseException):
    """In place of `os._exit`, which no `except` would have seen either."""


@contextmanager
def guarding_exits() -> Iterator[None]:
    """Inside it, an exit is a `BrokenSystemError`, unless a signal's handler asked for it."""
    with ExitStack() as stack:
        if _guarded != os.getpid() and threading.current_thread() is threading.main_thread():
            for guard in (_passing_signals, _catching_os_exit, _reporting_native_exit):
                stack.enter_context(guard())
        try:
            yield
        except SystemExit as error:
            raise _broken(f"sys.exit({error.code!r})", error) from error
        except _Exited as error:
            raise _broken(f"os._exit({error})", error) from None


def _broken(call: str, error: BaseException) -> BrokenSystemError:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
    return BrokenSystemError(_words(f"{call} in {frames[-1].filename}, line {frames[-1].lineno}"))


def _words(call: str) -> str:
    return f"the system under test wanted the process ended before the run was over: {call}"


def _abort(call: str) -> NoReturn:
    """Where nothing can be raised. The journal survives this as it does a kill."""
    print(f"agentlab: {_words(call)}", file=sys.stderr, flush=True)
    _exit_at_once(2)


@contextmanager
def _passing_signals() -> Iterator[None]:
    def carrying(handler: Callable[..., Any], *arguments: Any) -> None:
        try:
            handler(*arguments)
        except (Exception, SystemExit) as error:
            raise _Stopped(error) from None

    ours = {s: partial(carrying, h) for s in STOPPING if callable(h := signal.getsignal(s))}
    theirs = {number: signal.signal(number, handler) for number, handler in ours.items()}
    try:
        yield
    except _Stopped as stopped:
        raise stopped.args[0] from None
    finally:
        for number, handler in theirs.items():
            if signal.getsignal(number) is ours[number]:
                signal.signal(number, handler)


@contextmanager
def _catching_os_exit() -> Iterator[None]:
    global _guarded
    before = _guarded, os._exit
    _guarded, os._exit = os.getpid(), _guarded_exit
    try:
        yield
    finally:
        _guarded, os._exit = before


def _guarded_exit(status: int) -> NoReturn:
    if _guarded != os.getpid():
        _exit_at_once(status)
    if threading.current_thread() is threading.main_thread():
        raise _Exited(status)
    _abort(f"os._exit({status}) in a thread")


@contextmanager
def _reporting_native_exit() -> Iterator[None]:
    """A simulator written in C or Fortran ends by C's `exit`, which calls what is registered."""
    if sys.platform != "linux":
        yield
        return
    libc, armed = ctypes.CDLL(None), os.getpid()

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # type: ignore[untyped-decorator]
    def report(_: object) -> None:
        if armed == os.getpid():
            _abort("exit() in compiled code")

    libc["__cxa_atexit"](report, None, report)
    try:
        yield
    finally:
        armed = 0
        libc["__cxa_finalize"](report)  # calls it once, and forgets it
