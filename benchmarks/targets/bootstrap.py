"""What `eof --bootstrap` costs, and how often its intervals miss."""

from collections.abc import Iterator
from functools import partial

import h5py
import numpy as np

from targets.figure import Figure
from targets.program import Bench
from targets.trials import last_row, level, red_noise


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
    rows = red_noise(np.random.default_rng([samples, trial]), 3, samples, memory) * [[1], [0.5], [0.25]]
    path = bench.scratch / f"trial{trial}.h5"
    with h5py.File(path, "w") as file:
        file["rows"] = rows
    options = ["--weights", "none", "-k", 1, "--bootstrap", 400, "--seed", trial]
    lower, upper = map(float, last_row(bench, "eof", path, *options, "-o", path.with_suffix(".csv"))[-2:])
    return not lower <= 1 <= upper


def bootstrap_level(bench: Bench) -> Iterator[Figure]:
    for samples, memory in ((240, 0.0), (240, 0.8), (2400, 0.5), (2400, 0.8)):
        what = f"--bootstrap, n = {samples}, memory {memory}: % missed"
        yield level(what, bench, partial(_misses, bench, samples, memory))
