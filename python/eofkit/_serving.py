"""The threads that compute chunks for a call. It waits for them, so they cannot wait for their own turn."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from eofkit._errors import InputError

_thread = threading.local()


def start_serving() -> None:
    _thread.is_serving = True


@contextmanager
def serving() -> Iterator[None]:
    start_serving()
    try:
        yield
    finally:
        _thread.is_serving = False


def refuse_nested_call() -> None:
    if getattr(_thread, "is_serving", False):
        raise InputError("the chunks of a dask array that eofkit reads cannot call eofkit. Compute it first.")
