"""`eof` on data that does not fit under its cap."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
from peers.modes import Array

from targets.figure import Figure
from targets.program import Bench, Outcome


def _variable(path: Path, name: str) -> Array:
    with netCDF4.Dataset(path) as file:
        values: Array = file[name][:]
    return values


def streaming(bench: Bench) -> Iterator[Figure]:
    for name in ("ocean", "cfsr", "daily"):
        caps: dict[str, list[str]] = {"resident.nc": [], "capped.nc": ["--memory", "160MiB"]}
        runs = {
            output: partial(bench.run, "eof", [*bench.workload(name), *cap], output)
            for output, cap in caps.items()
        }
        resident, capped = bench.medians(runs).values()
        wanted, found = (_variable(bench.scratch / output, "eof") for output in caps)
        times = f"{capped} in {capped.stats['passes']} passes, {resident}"
        most = 2.2 if name == "ocean" else None
        yield Figure(
            f"{name} in 160 MiB: time / resident time",
            capped.seconds / resident.seconds,
            most=most,
            detail=times,
        )
        scratch = capped.stats["scratch_bytes"] / 2**20
        yield Figure(f"{name} in 160 MiB: MiB of scratch", scratch, most=0 if name == "ocean" else None)
        yield Figure(f"{name} in 160 MiB: peak MiB", capped.peak_bytes / 2**20, most=160)
        yield Figure(
            f"{name} in 160 MiB: difference in the patterns",
            abs(found - wanted).max() / abs(wanted).max(),
            most=1e-5,
        )


def _drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _plain_read(path: Path) -> Outcome:
    buffer, start = bytearray(4 << 20), time.perf_counter()
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    return Outcome(time.perf_counter() - start, {})


def larger_than_memory(bench: Bench) -> Iterator[Figure]:
    """It needs 50 GB of disk. Both the plain read and the run start from a cold cache."""
    path = bench.synth(
        "large.nc", "--shape", "time=730,depth=40,lat=360,lon=720", "--land", 0.3, "--format", "classic"
    )

    def cold(work: Callable[[], Outcome]) -> Outcome:
        _drop_from_cache(path)
        return work()

    works = (partial(_plain_read, path), partial(bench.eof, [path, "-k", 20, "--memory", "2GiB"]))
    reading, run = bench.medians({i: partial(cold, work) for i, work in enumerate(works)}).values()
    error = abs(_variable(bench.scratch / "modes.nc", "eigenvalue") * np.arange(1, 21) ** 1.2 - 1).max()
    size = f"{path.stat().st_size / 1e9:.0f} GB in 2 GiB"
    yield Figure(
        f"{size}: time / one plain read",
        run.seconds / reading.seconds,
        most=2.2,
        detail=f"{run} in {run.stats['passes']} passes, {reading}",
    )
    yield Figure(f"{size}: peak MiB", run.peak_bytes / 2**20, most=2048)
    yield Figure(f"{size}: error in the planted eigenvalues", error, most=1e-6)
