from collections.abc import Callable, Sequence

from eofkit._staging import Held

version: str
mpiexec: str

class Failure(Exception):
    """Its arguments are the program's exit status, and the message as bytes."""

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
    /,
) -> bytes:
    """Returns any plan. Operands and settings may name the datasets. One call may run at a time."""

def mpi_library() -> str: ...
def is_mpi_running() -> bool: ...
def stop_lone_mpi() -> None: ...
