"""A long Parquet table from source to modes under a cap, beside pyarrow's read and a pivot."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from peers.trial import warm_page_cache

from targets.figure import Figure, speed_up
from targets.program import Bench, timed

_DAYS = 1000
_STATIONS = int(os.environ.get("EOFKIT_TABLE_STATIONS", "100000"))
_DAYS_IN_GROUP = 10
_CAP = 512 << 20

_READ = "import sys, numpy, pyarrow.parquet as pq; "
# Neither finds any modes. The second checks nothing, and is the least that a pivot can do.
_PIVOTS = {
    "pandas": _READ + "pq.read_table(sys.argv[1], read_dictionary=['station']).to_pandas()"
    ".pivot(index='time', columns='station', values='rain').to_numpy()",
    "NumPy": _READ + "t = pq.read_table(sys.argv[1], read_dictionary=['station']); "
    "keys = t['time'].dictionary_encode().combine_chunks(), t['station'].combine_chunks(); "
    "x = numpy.full([len(key.dictionary) for key in keys], numpy.nan, 'f4'); "
    "x[tuple(key.indices.to_numpy() for key in keys)] = t['rain'].to_numpy()",
}


def _write(path: Path) -> None:
    """Day after day, with pyarrow's default encodings. Forty patterns stand out of the noise."""
    random = np.random.default_rng(0)
    patterns = random.standard_normal((40, _STATIONS), np.float32) / np.arange(1, 41, dtype="f4")[:, None]
    stations = pa.array([f"ST{number:07}" for number in range(_STATIONS)] * _DAYS_IN_GROUP)
    schema = pa.schema({"time": pa.timestamp("us"), "station": pa.string(), "rain": pa.float32()})
    with pq.ParquetWriter(path, schema) as writer:
        for first in range(0, _DAYS, _DAYS_IN_GROUP):
            days = np.datetime64("2000-01-01") + np.arange(first, first + _DAYS_IN_GROUP)
            rain = random.standard_normal((_DAYS_IN_GROUP, 40), np.float32) @ patterns
            rain += 0.1 * random.standard_normal(rain.shape, np.float32)
            times = days.astype("datetime64[us]").repeat(_STATIONS)
            writer.write_table(pa.table([times, stations, rain.ravel()], schema=schema))


def long_table(bench: Bench) -> Iterator[Figure]:
    path = bench.scratch / "long.parquet"
    _write(path)
    warm_page_cache([path])
    # One process, so that the cap is that of the whole job.
    ours = partial(bench.eof, [path, "-k", 20, "--memory", _CAP], ranks=1, threads=bench.cores)
    others = {name: partial(timed, [sys.executable, "-c", code, path]) for name, code in _PIVOTS.items()}
    outcomes = bench.medians({"eofkit": ours, **others})
    rows = f"{_DAYS * _STATIONS:.0e} rows"
    for name in _PIVOTS:
        yield speed_up(f"{rows}: speed-up on pyarrow and {name}", outcomes["eofkit"], outcomes[name], least=1)
    yield Figure(f"{rows}: peak memory in MiB", outcomes["eofkit"].peak_bytes / 2**20, most=_CAP >> 20)
