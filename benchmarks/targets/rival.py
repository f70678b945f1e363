"""Times another library on a workload, and stops it once eofkit's target is met."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from importlib import import_module
from multiprocessing.synchronize import Event
from pathlib import Path

import psutil
import xarray
from threadpoolctl import threadpool_limits

from targets.figure import Figure
from targets.program import Bench

Fit = Callable[[list[Path]], object]

_LIMIT = 12  # Times that of eofkit.
_OUT_OF_MEMORY = 3  # An exit status.


def whole_field(files: list[Path], variable: str = "v") -> xarray.DataArray:
    """It is not read yet."""
    return xarray.open_mfdataset(files, combine="nested", concat_dim="time", decode_times=False)[variable]


def _run(library: str, fit: Fit, files: list[Path], cores: int, has_started: Event) -> None:
    import_module(library)
    room = int(0.9 * psutil.virtual_memory().available)
    resource.setrlimit(resource.RLIMIT_DATA, (room, room))
    has_started.set()
    try:
        with threadpool_limits(cores):
            fit(files)
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)


def speed_up_on(
    library: str, fit: Fit, bench: Bench, workload: str, method: str, ours: float, least: float | None = 10
) -> Figure:
    """One run of `fit`, from the files to the patterns, without the time of the library's imports."""
    context = multiprocessing.get_context("spawn")
    has_started = context.Event()
    arguments = (library, fit, bench.files(workload), bench.cores, has_started)
    process = context.Process(target=_run, args=arguments)
    process.start()
    has_started.wait(120)
    start = time.perf_counter()
    process.join(_LIMIT * ours)
    theirs, status = time.perf_counter() - start, process.exitcode
    process.kill()
    process.join()
    if status == _OUT_OF_MEMORY:
        return Figure(f"{workload}, {method}: seconds until {library} ran out of memory", theirs)
    if status not in (None, 0):
        raise RuntimeError(f"{library} failed on {workload} with the status {status}")
    detail = f"{ours:.2f} s, {theirs:.1f} s" + (" and unfinished" if status is None else "")
    return Figure(f"{workload}, {method}: speed-up on {library}", theirs / ours, least=least, detail=detail)
