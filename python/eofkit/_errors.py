"""What a call can raise, and warn of."""


class Error(Exception):
    """A call failed, as it does on a full disk. It left no output."""

    __module__ = "eofkit"


class InputError(Error, ValueError):
    """The options or the data cannot be used."""

    __module__ = "eofkit"


class ConvergenceError(Error):
    """The solver did not meet the tolerance."""

    __module__ = "eofkit"


class Notice(UserWarning):
    """Something about the data that could change how the result is read."""

    __module__ = "eofkit"


def error_for(exit_status: int, message: str) -> Error:
    return {2: InputError, 3: ConvergenceError}.get(exit_status, Error)(message)
