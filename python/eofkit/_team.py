"""Steps in Python that the ranks of a communicator take together, so that none is left waiting."""

from collections.abc import Callable
from typing import Any, TypeVar

from eofkit._errors import Error, InputError

Result = TypeVar("Result")


class Team:
    """All methods are collective. Without a communicator, the team is this process."""

    def __init__(self, comm: Any) -> None:
        self._comm = comm
        self.is_alone: bool = comm is None or comm.size == 1
        self.is_root: bool = comm is None or comm.rank == 0

    def agree(self, work: Callable[[], Result]) -> Result:
        """Every rank does `work`. If it fails on one, all raise."""
        if self.is_alone:
            return work()
        try:
            result = work()
        except Exception as error:
            self._comm.allgather(f"rank {self._comm.rank} failed: {error}")
            raise
        if failures := [message for message in self._comm.allgather(None) if message]:
            raise Error(failures[0])
        return result

    def from_root(self, work: Callable[[], Result]) -> Result:
        if self.is_alone:
            return work()
        own: object = self.agree(lambda: work() if self.is_root else None)
        result: Result = self._comm.bcast(own)
        return result

    def is_same(self, own: object) -> bool:
        return self.is_alone or all(self._comm.allgather(self._comm.bcast(own) == own))

    def require_same(self, describe: Callable[[], object]) -> None:
        if not self.is_alone and not self.is_same(self.agree(describe)):
            raise InputError(
                "the ranks of comm were given different data or options. Give each the whole field: "
                "eofkit shares it out."
            )
