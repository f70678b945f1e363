"""Many small runs on red noise, to count how often a test at a nominal 5% rejects what is true."""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from peers.launch import OPEN_MPI_SETTINGS
from peers.modes import Array
from scipy.signal import lfilter

from targets.figure import Figure
from targets.program import Bench

_TRIALS = 400


def red_noise(rng: np.random.Generator, count: int, samples: int, memory: float) -> Array:
    """Rows of unit variance, whose lag-1 autocorrelation is `memory`."""
    shocks = rng.standard_normal((count, samples + 200))
    rows: Array = lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[:, 200:]
    return rows


def last_row(bench: Bench, *words: object) -> list[str]:
    """Of the table that the program prints, on one thread."""
    command = [str(word) for word in (bench.eofkit, *words, "--threads", 1, "-q")]
    table = subprocess.check_output(command, env=os.environ | OPEN_MPI_SETTINGS, text=True)
    return table.splitlines()[-1].split()


def level(what: str, bench: Bench, rejects: Callable[[int], bool]) -> Figure:
    """`rejects` takes the number of a trial."""
    with ThreadPoolExecutor(bench.cores) as pool:
        rejected = sum(pool.map(rejects, range(_TRIALS)))
    return Figure(what, 100 * rejected / _TRIALS, least=3, most=7, detail=f"{_TRIALS} trials")
