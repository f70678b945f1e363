"""Many small runs on red noise, to count how often a test at a nominal 5% rejects what is true."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from peers.launch import OPEN_MPI_SETTINGS
from peers.modes import Array
from scipy.signal import lfilter

from targets.figure import Figure
from targets.program import Bench


def red_noise(rng: np.random.Generator, count: int, samples: int, memory: float) -> Array:
    """Rows of unit variance, whose lag-1 autocorrelation is `memory`."""
    shocks = rng.standard_normal((count, samples + 200))
    rows: Array = lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[:, 200:]
    return rows


def last_row(bench: Bench, *words: object) -> list[str]:
    """Of the table that the program prints, on one thread."""
    command = [str(word) for word in (bench.eofkit, *words, "--threads", 1, "-q")]
    # Open MPI starts sooner without its daemon, and runs that share a folder may remove each other's.
    with tempfile.TemporaryDirectory() as folder:
        alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "TMPDIR": folder}
        environment = os.environ | OPEN_MPI_SETTINGS | alone
        run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise RuntimeError(run.stderr)
    return run.stdout.splitlines()[-1].split()


def level(what: str, bench: Bench, rejects: Callable[[int], bool], trials: int = 400) -> Figure:
    """`rejects` takes the number of a trial. Chance gives the figure a standard error of 22 / √trials."""
    with ThreadPoolExecutor(bench.cores) as pool:
        rejected = sum(pool.map(rejects, range(trials)))
    return Figure(what, 100 * rejected / trials, least=3, most=7, detail=f"{trials} trials")
