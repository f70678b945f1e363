"""Whether `--solver auto` is as fast as the best exact solver."""

import itertools
from collections.abc import Iterator
from functools import partial

from targets.figure import Figure
from targets.program import Bench

# Points, samples and type.
_MATRICES = (
    (400_000, 240, "float32"),
    (60_000, 1500, "float64"),
    (16_000, 6000, "float32"),
    (1500, 40_000, "float32"),
)
_DECAYS = {"steep": 2.0, "flat": 0.2}
_MODES = (3, 20, 200)
_PLANTED_MODES = 230
_SOLVERS = ("auto", "block", "gram", "arpack")
_OUT_OF_THE_RACE = 2.0  # A solver that is this much slower than the best is not timed again.


def solver_choice(bench: Bench) -> Iterator[Figure]:
    for (points, samples, kind), (spectrum, decay) in itertools.product(_MATRICES, _DECAYS.items()):
        shape = f"time={samples},lat={points // 100},lon=100"
        options = ("--type", kind, "--decay", decay, "-k", _PLANTED_MODES, "--noise", 0.002)
        path = bench.synth("matrix.h5", "--shape", shape, *options)
        for modes in _MODES:
            runs = {name: partial(bench.eof, [path, "-k", modes, "--solver", name]) for name in _SOLVERS}
            first = {name: run().seconds for name, run in runs.items()}
            limit = _OUT_OF_THE_RACE * min(first.values())
            best = bench.fastest(
                {name: run for name, run in runs.items() if name == "auto" or first[name] < limit}
            )
            seconds = first | {name: run.seconds for name, run in best.items()}
            times = ", ".join(f"{name} {time:.2f}" for name, time in seconds.items())
            yield Figure(
                f"{points} x {samples}, {spectrum}, {modes} modes: auto / best",
                seconds["auto"] / min(seconds[name] for name in _SOLVERS[1:]),
                most=1.15,
                detail=f"chose {best['auto'].stats['solver']}; {times}",
            )
