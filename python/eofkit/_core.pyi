from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from eofkit._staging import Held

version: str
mpiexec: str
program: str

class Failure(Exception):
    """Its arguments are the program's exit status, and the message as bytes."""

class Server:
    """Until it is closed, the names of the datasets stand for them in the other processes of this machine."""

    def __init__(self, datasets: Sequence[Held], /) -> None: ...
    def close(self) -> None: ...

def options(command: str, /) -> list[tuple[str, str, str, bool, bool]]:
    """Each option's name, form of value and help, and whether it is repeatable and for one field."""

def check(command: str, operands: Sequence[bytes], settings: Sequence[tuple[str, bytes]], /) -> None:
    """Parses, and no more."""

def run(
    command: str,
    operands: Sequence[bytes],
    settings: Sequence[tuple[str, bytes]],
    datasets: Sequence[Held],
    fortran_communicator: int | None,
    hear: Callable[[bool, bytes], None],
    show_progress: Callable[[bytes, float], None],
    /,
) -> bytes:
    """Returns any plan. Operands and settings may name the datasets. One call may run at a time."""

class Samples:
    """The prepared variables, with no thread or open input. Entries number times by members."""

    names: list[str]
    sample_dimensions: list[tuple[str, int]]
    entries: list[int]  # Those that are samples, ascending.
    threads: int
    most_held: int  # The samples that there is memory for.

def open_samples(
    paths: Sequence[bytes],
    settings: Sequence[tuple[str, bytes]],
    datasets: Sequence[Held],
    batch: int,
    sharers: int,
    hear: Callable[[bool, bytes], None],
    show_progress: Callable[[bytes, float], None],
    /,
) -> Samples:
    """As `run` of "prepare", but each field in the output is one map without values."""

class Pass:
    """Reads samples in any order. Its methods count as calls of the library."""

    def __init__(self, samples: Samples, threads: int, /) -> None: ...
    def read(self, entries: NDArray[Any], buffers: Sequence[NDArray[Any]], /) -> None: ...
    def check_files(self) -> None: ...
    def check_values(self) -> None:
        """Refuses what `prepare` would among those that were read."""
    def close(self) -> None: ...

def mpi_library() -> str: ...
def is_mpi_running() -> bool: ...
def stop_lone_mpi() -> None: ...
