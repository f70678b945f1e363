"""Reading one step ahead of a loop."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")


def read_ahead(
    read: Callable[[int], Item], count: int, close: Callable[[], None], has_room: bool
) -> Iterator[Item]:
    """Gives `read(0)` and so on. Without room for one more, each is read when it is asked for.

    Each read has a thread of its own, so none is left waiting if the loop is abandoned or the program ends.
    """
    last = _started(read, 0)
    try:
        for following in range(1, count + 1):
            item = last.result()
            if following < count and has_room:
                last = _started(read, following)
            yield item
            if following < count and not has_room:
                last = _started(read, following)
    except BaseException:
        # The garbage collector can bring any thread here, even one that holds a lock which `close` needs.
        if threading.main_thread().is_alive():
            _started(_close_after, last, close)
        raise
    close()


def _close_after(last: Future[Item], close: Callable[[], None]) -> None:
    last.exception()
    close()


def _started(function: Callable[..., Item], *arguments: object) -> Future[Item]:
    outcome: Future[Item] = Future()

    def run() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="eofkit read-ahead").start()
    return outcome
