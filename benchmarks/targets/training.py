"""An epoch of `eofkit.batches` beside `eofkit.stats` with the same options, both in this process."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from targets.figure import Figure
from targets.program import Bench, Outcome

_BATCH = 64
_ANOMALIES = {"ocean": "monthly", "daily": "daily"}


def _stats(files: list[Path], options: dict[str, Any]) -> Outcome:
    import eofkit

    start = time.perf_counter()
    counts = eofkit.stats(files, **options)["count"]
    return Outcome(time.perf_counter() - start, {"samples": int(counts.max())})


def _epochs(files: list[Path], options: dict[str, Any]) -> Outcome:
    """Its seconds are those of opening and of the first epoch. Each batch is kept until the next has come."""
    import eofkit

    start = time.perf_counter()
    samples = eofkit.batches(files, _BATCH, shuffle=0, **options)
    times = [stamp for batch in samples for stamp in batch.time.values]
    middle = time.perf_counter()
    samples.set_epoch(1)
    again = sum(len(batch) for batch in samples)
    later = time.perf_counter() - middle
    return Outcome(middle - start, {"later": later, "counts": {len(times), len(set(times)), again}})


def training(bench: Bench) -> Iterator[Figure]:
    """Shuffled batches of 64, from the page cache. Under the cap neither record can be held."""
    for name, anomaly in _ANOMALIES.items():
        files = bench.files(name)
        shared = {"threads": bench.cores, "scratch": bench.scratch, "progress": False}
        _stats(files, shared | {"isel": {"time": slice(0, 2)}})  # Loads the libraries.
        cases: dict[str, dict[str, Any]] = {"": {}, ", anomalies": {"anomaly": anomaly}}
        cases[", anomalies in 1.5 GiB"] = {"anomaly": anomaly, "memory": "1536MiB"}
        for case, options in cases.items():
            runs = bench.medians({tool: partial(tool, files, shared | options) for tool in (_stats, _epochs)})
            stats, first = runs[_stats], runs[_epochs]
            if first.stats["counts"] != {stats.stats["samples"]}:
                raise RuntimeError(f"batches did not give each sample of {name} once")
            later = first.stats["later"]
            what = f"batches of {name}{case}"
            yield Figure(
                f"{what}: rate over stats", stats.seconds / first.seconds, 0.7, detail=f"{first}, {stats}"
            )
            yield Figure(f"{what}: in later epochs", stats.seconds / later, detail=f"{later:.2f} s")
