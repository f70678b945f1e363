"""Whether `--solver auto` is as fast as the best exact solver, and how long many modes take to rotate."""

import itertools
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from targets.figure import Figure
from targets.program import Bench, Words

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
_OUT_OF_THE_RACE = 1.3  # A solver is stopped a second after it has taken this many times as long as auto.
_TIMED_OUT = 124


def _finishes(bench: Bench, arguments: Words) -> bool:
    try:
        bench.eof(arguments)
    except subprocess.CalledProcessError as error:
        if error.returncode != _TIMED_OUT:
            raise
        return False
    return True


def solver_choice(bench: Bench) -> Iterator[Figure]:
    for (points, samples, kind), (spectrum, decay) in itertools.product(_MATRICES, _DECAYS.items()):
        shape = f"time={samples},lat={points // 100},lon=100"
        options = ("--type", kind, "--decay", decay, "-k", _PLANTED_MODES, "--noise", 0.002)
        path = bench.synth("matrix.h5", "--shape", shape, *options)
        for modes in _MODES:
            arguments = {name: [path, "-k", modes, "--solver", name] for name in _SOLVERS}
            hurried = replace(bench, time_limit=_OUT_OF_THE_RACE * bench.eof(arguments["auto"]).seconds + 1)
            racing = ["auto", *(name for name in _SOLVERS[1:] if _finishes(hurried, arguments[name]))]
            runs = bench.medians({name: partial(bench.eof, arguments[name]) for name in racing})
            seconds = {name: run.seconds for name, run in runs.items()}
            times = ", ".join(f"{name} {time:.2f}" for name, time in seconds.items())
            yield Figure(
                f"{points} x {samples}, {spectrum}, {modes} modes: auto / best",
                seconds["auto"] / min((seconds[name] for name in racing[1:]), default=hurried.time_limit),
                most=1.15,
                detail=f"chose {runs['auto'].stats['solver']}; {times}",
            )


def varimax(bench: Bench) -> Iterator[Figure]:
    """The patterns have no simple structure, which is the slowest case."""
    path = bench.synth("small.nc", "--shape", "time=400,lat=30,lon=40", "-k", 100, "--noise", 0.3)
    run = bench.medians({0: partial(bench.eof, [path, "-k", 80, "--rotate", "varimax"])})[0]
    yield Figure("80 modes of 1,200 points, rotated: seconds", run.seconds, most=1, detail=str(run))
