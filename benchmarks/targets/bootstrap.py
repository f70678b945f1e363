"""What `eof --bootstrap` costs, and how often its intervals miss."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import h5py
import numpy as np
from peers.launch import OPEN_MPI_SETTINGS
from scipy.signal import lfilter

from targets.figure import Figure
from targets.program import Bench

_TRIALS = 400


def bootstrap_time(bench: Bench) -> Iterator[Figure]:
    for name, most in (("ocean", 2), ("daily", None)):
        plain = bench.workload(name)
        runs = bench.medians(
            {
                "plain": partial(bench.eof, plain),
                "resampled": partial(bench.eof, [*plain, "--bootstrap", 200]),
            }
        )
        before, after = runs["plain"], runs["resampled"]
        yield Figure(
            f"{name}, --bootstrap 200: time / plain",
            after.seconds / before.seconds,
            most=most,
            detail=f"{before}, {after}",
        )


def _misses(bench: Bench, samples: int, memory: float, trial: int) -> bool:
    """On three AR(1) series, of which the first has the true leading eigenvalue, 1."""
    shocks = np.random.default_rng([samples, trial]).standard_normal((3, samples + 200))
    rows = lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[:, 200:] * [[1], [0.5], [0.25]]
    path = bench.scratch / f"trial{trial}.h5"
    with h5py.File(path, "w") as file:
        file["rows"] = rows
    options = ["--weights", "none", "-k", 1, "--bootstrap", 400, "--seed", trial, "--threads", 1, "-q"]
    words = [bench.eofkit, "eof", path, *options, "-o", path.with_suffix(".csv")]
    table = subprocess.run(
        list(map(str, words)), env=os.environ | OPEN_MPI_SETTINGS, check=True, capture_output=True, text=True
    ).stdout
    lower, upper = map(float, table.split()[-2:])
    return not lower <= 1 <= upper


def bootstrap_level(bench: Bench) -> Iterator[Figure]:
    for samples, memory in ((240, 0.0), (240, 0.8), (2400, 0.5), (2400, 0.8)):
        with ThreadPoolExecutor(bench.cores) as pool:
            misses = sum(pool.map(partial(_misses, bench, samples, memory), range(_TRIALS)))
        yield Figure(
            f"--bootstrap, n = {samples}, memory {memory}: % missed",
            100 * misses / _TRIALS,
            least=3,
            most=7,
            detail=f"{_TRIALS} trials",
        )
