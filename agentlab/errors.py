"""The errors that a user can cause. The command line prints them as one line, with status 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause."""


class BrokenSystemError(InputError):
    """The system under test raised, or broke the protocol. The message names the experiment."""


@contextmanager
def calling(what: str) -> Iterator[None]:
    """Turn an exception in a user's code into a message that names the call."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise BrokenSystemError(f"{what} raised {error!r}") from error
