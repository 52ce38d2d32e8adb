"""The errors that a user can cause. The command line prints them as one line, with status 2."""

import errno
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause."""


class BrokenSystemError(InputError):
    """The system under test raised, or broke the protocol. The message names the experiment."""


class DeadWorkerError(BrokenSystemError):
    """A process that ran the system under test ended in the middle of its work."""


class StorageError(InputError):
    """Results cannot be written. Those that were written before are whole."""


NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MAKE_ROOM = "What was finished is saved: make room, and repeat the command"


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Turn the file system's refusal into a message that names `place`."""
    try:
        yield
    except OSError as error:
        raise cannot_write(place, error) from error


def cannot_write(place: object, error: OSError) -> StorageError:
    remedy = f". {MAKE_ROOM}" if error.errno in NO_ROOM else ""
    return StorageError(f"cannot write to {place}: {error.strerror or error}{remedy}")


@contextmanager
def calling(what: str) -> Iterator[None]:
    """Turn an exception in a user's code into a message that names the call."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise BrokenSystemError(f"{what} raised {error!r}") from error


def require(name: str, value: object, holds: bool, what: str) -> None:
    if not holds or (isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"{name} must be {what}, not {value!r}")


def check_seed_and_alpha(seed: int, alpha: float) -> None:
    require("seed", seed, seed >= 0, "at least 0")
    require("alpha", alpha, 0 < alpha < 1, "between 0 and 1")


def check_margin(margin: float) -> None:
    require("margin", margin, 0.05 <= margin <= 0.5, "from 0.05 to 0.5")


def unknown(kind: str, name: str, known: Sequence[str]) -> InputError:
    close = get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return InputError(f"there is no {kind} {name!r}: {hint}")
