"""How time and memory follow ranks, threads and the size of the field."""

from collections.abc import Iterator
from functools import partial

from peers.workloads import WORKLOADS

from targets.figure import Figure
from targets.program import Bench, Outcome


def cores(bench: Bench) -> Iterator[Figure]:
    for name in WORKLOADS:
        layouts = ((1, 1), (2, 1), (1, 2))
        runs = bench.medians({each: partial(bench.eof, bench.workload(name), *each) for each in layouts})
        one, ranks, threads = runs.values()
        yield Figure(
            f"{name}: speed-up on 2 ranks", one.seconds / ranks.seconds, 1.8, detail=f"{one}, {ranks}"
        )
        yield Figure(
            f"{name}: time on 2 threads / on 2 ranks",
            threads.seconds / ranks.seconds,
            most=1.1,
            detail=str(threads),
        )


def growth(bench: Bench) -> Iterator[Figure]:
    """The small field is large enough that starting up does not hide the work."""
    runs = {}
    for depth in (4, 40):
        shape = f"time=480,depth={depth},lat=180,lon=288"
        path = bench.synth(f"{depth}.nc", "--shape", shape, "--land", 0.3, "--noise", 0.01, "-k", 60)
        runs[depth] = partial(bench.eof, [path, "-k", 20])
    small, large = bench.medians(runs).values()
    times = f"{small}, {large}"
    yield Figure("10 times the points: time", large.seconds / small.seconds, most=11, detail=times)
    yield Figure("10 times the points: memory", large.peak_bytes / small.peak_bytes, most=11)


def memory(bench: Bench) -> Iterator[Figure]:
    for name in WORKLOADS:
        for solver in ("auto", "arpack"):
            run = bench.eof([*bench.workload(name), "--solver", solver])
            bound = memory_bound(run)
            detail = f"{run.peak_bytes / 1e6:.0f} MB of {bound / 1e6:.0f} MB"
            yield Figure(f"{name}, {solver}: peak / bound", run.peak_bytes / bound, most=1, detail=detail)


def preparation(bench: Bench) -> Iterator[Figure]:
    plain = bench.workload("ocean")
    steps = ["--anomaly", "monthly", "--detrend", "--standardize"]
    before, after = bench.medians(
        {0: partial(bench.eof, plain), 1: partial(bench.eof, [*plain, *steps])}
    ).values()
    times = f"{before}, {after}"
    yield Figure(
        "ocean, fully prepared: time / plain", after.seconds / before.seconds, most=1.15, detail=times
    )
    yield Figure("ocean, fully prepared: peak / bound", after.peak_bytes / memory_bound(after), most=1)


def memory_bound(run: Outcome) -> float:
    """For one rank: 1.15 times its share of the valid data, its share of the result, and 100 MB."""
    points, samples, modes = (
        run.stats["points"] / run.stats["ranks"],
        run.stats["samples"],
        run.stats["modes"],
    )
    value_size = {"float32": 4, "float64": 8}[run.stats["held_as"]]
    return float(1.15 * points * samples * value_size + 8 * modes * (points + samples) + 100e6)
