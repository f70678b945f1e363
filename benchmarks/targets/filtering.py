"""What `--filter` adds to `eof` on long series."""

from collections.abc import Iterator
from functools import partial

from targets.figure import Figure
from targets.program import Bench


def filtering(bench: Bench) -> Iterator[Figure]:
    plain = bench.workload("daily")
    bands = ("20d:100d", ":10d", "5y:")  # Windows of 201, 21 and 3,651 steps.
    runs = bench.medians(
        {"": partial(bench.eof, plain)}
        | {band: partial(bench.eof, [*plain, "--filter", band]) for band in bands}
    )
    before = runs[""]
    for band in bands:
        after = runs[band]
        passes = f"{before.stats['passes']} and {after.stats['passes']} passes"
        yield Figure(
            f"daily, --filter {band}: time / plain",
            after.seconds / before.seconds,
            most=1.25,
            detail=f"{before}, {after}; {passes}",
        )
