"""Writing and reading tables with other software than eofkit."""

import csv
import datetime
import functools
import pickle
import subprocess
import sys

import netCDF4
import numpy as np
from kit import ROOT


@functools.cache
def _arrow_folder():
    return subprocess.check_output([ROOT / "scripts/install-arrow"], text=True).strip()


def with_pyarrow(code, **objects):
    """Runs code with `pa`, `pq` and the objects, and returns its `result`. Debian's NumPy is too old for
    pyarrow, so that is a process without site packages."""
    program = f"""
import pickle, sys
sys.path.append({_arrow_folder()!r})
import pyarrow as pa, pyarrow.parquet as pq
result = None
globals().update(pickle.load(sys.stdin.buffer))
{code}
pickle.dump(result, sys.stdout.buffer)"""
    return pickle.loads(
        subprocess.check_output([sys.executable, "-Sc", program], input=pickle.dumps(objects))
    )


def save_parquet(path, columns, types=(), **options):
    """`types` maps some columns to expressions such as "pa.float32()"."""
    with_pyarrow(
        "table = pa.table(columns)\n"
        "table = pa.table({n: table[n].cast(eval(types[n])) if n in types else table[n] for n in columns})\n"
        "(pq.write_to_dataset if 'partition_cols' in options else pq.write_table)(table, path, **options)",
        path=path,
        columns=columns,
        types=dict(types),
        options=options,
    )
    return path


def load_parquet(path):
    """The columns as lists, their types, and the metadata."""
    return with_pyarrow(
        "file = pq.ParquetFile(path)\n"
        "types = {field.name: str(field.type) for field in file.schema_arrow}\n"
        "metadata = {key.decode(): value.decode() for key, value in file.metadata.metadata.items()}\n"
        "result = file.read().to_pydict(), types, metadata",
        path=path,
    )


def save_csv(path, columns, **options):
    with open(path, "w", newline="") as file:
        csv.writer(file, **options).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def days(count):
    return [datetime.datetime(2001, 1, 1) + datetime.timedelta(day) for day in range(count)]


def names(count):
    return [f"s{number:04}" for number in range(count)]


def long_columns(x, shuffle=True, **axes):
    """A row for each value of x that is not NaN, with a column for each of its axes."""
    cells = np.argwhere(~np.isnan(x))
    if shuffle:
        cells = np.random.default_rng(0).permutation(cells)
    keys = {name: [labels[i] for i in cells[:, axis]] for axis, (name, labels) in enumerate(axes.items())}
    return keys | {"rain": x[tuple(cells.T)].tolist()}


def times_of(path="out.nc", name="time"):
    with netCDF4.Dataset(path) as file:
        time = file[name]
        return [date.isoformat() for date in netCDF4.num2date(time[:], time.units, time.calendar)]


def stations_of(path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return list(file["station_name"][:])
