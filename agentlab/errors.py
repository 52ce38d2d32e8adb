"""The errors that a user can cause. The command line prints them as one line, with status 2."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause."""


class BrokenSystemError(InputError):
    """The system under test raised, or broke the protocol. The message names the experiment."""
