"""A dask array four times the memory cap, beside computing it once and analysing its values from a file."""

import math
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from targets.figure import Figure
from targets.program import Bench, Outcome

_CAP = 512 << 20
_MAP = (400, 800)
_STEPS = math.ceil(4 * _CAP / (4 * math.prod(_MAP)))
_CHUNK_STEPS = 20  # 26 MB.
_MODES = 10

Derive = Callable[[xarray.DataArray], xarray.DataArray]


def _as_stored(field: xarray.DataArray) -> xarray.DataArray:
    return field


def _saturated(field: xarray.DataArray) -> xarray.DataArray:
    return field.copy(data=np.tanh(field.data / 50))


def _centred(field: xarray.DataArray) -> xarray.DataArray:
    centred: xarray.DataArray = field - field.mean("time")
    return centred


_GRAPHS: dict[str, Derive] = {"a file": _as_stored, "a function": _saturated, "less its mean": _centred}


def _lazy(source: Path, derive: Derive) -> xarray.DataArray:
    return derive(xarray.open_dataset(source, chunks={"time": _CHUNK_STEPS})["field"])


def _compute(source: Path, derive: Derive) -> Outcome:
    """Each chunk is dropped as soon as it is there."""
    array = _lazy(source, derive).data
    corners = array.map_blocks(lambda block: block[:1, :1, :1].copy(), chunks=(1, 1, 1), dtype=array.dtype)
    start = time.perf_counter()
    corners.compute()
    return Outcome(time.perf_counter() - start, {})


def _analyse(source: Path, derive: Derive | None, scratch: Path, cores: int) -> Outcome:
    import eofkit

    eofkit.eof(np.random.default_rng(0).random((9, 9)), modes=1, time_dim=0)  # Starts MPI.
    data: Any = source if derive is None else _lazy(source, derive)
    start = time.perf_counter()
    modes = eofkit.eof(data, modes=_MODES, memory=_CAP, scratch=scratch, threads=cores)
    seconds = time.perf_counter() - start
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10
    return Outcome(seconds, {"peak": peak, "eigenvalues": modes.eigenvalue.values})


def _in_new_interpreter(work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def from_dask(bench: Bench) -> Iterator[Figure]:
    """Each run has an interpreter of its own, whose peak is all that it ever held."""
    shape = f"time={_STEPS},lat={_MAP[0]},lon={_MAP[1]}"
    source = bench.synth("source.nc", "--shape", shape, "--type", "float32", "-k", 50, "--noise", 0.05)
    written = bench.scratch / "written.nc"
    for name, derive in _GRAPHS.items():
        _lazy(source, derive).drop_encoding().to_netcdf(written)
        runs = bench.medians(
            {
                "compute": partial(_in_new_interpreter, _compute, source, derive),
                "file": partial(_in_new_interpreter, _analyse, written, None, bench.scratch, bench.cores),
                "dask": partial(_in_new_interpreter, _analyse, source, derive, bench.scratch, bench.cores),
            }
        )
        compute, file, dask = runs.values()
        ratio = dask.seconds / (compute.seconds + file.seconds)
        detail = f"{dask}, {compute} + {file}"
        yield Figure(f"dask, {name}: time over computing and a file", ratio, most=1.3, detail=detail)
        yield Figure(f"dask, {name}: peak memory over the cap", dask.stats["peak"] / _CAP, most=1)
        error = abs(dask.stats["eigenvalues"] / file.stats["eigenvalues"] - 1).max()
        yield Figure(f"dask, {name}: error in the eigenvalues", error, most=1e-6)
    written.unlink()
