"""`regress`: its time beside `stats`, its agreement with SciPy, and the level of its test."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
from peers.modes import Array
from scipy import signal, stats

from targets.figure import Figure
from targets.program import Bench

_SAMPLES = 240
_TRIALS = 400


def _read(path: Path, name: str) -> Array:
    with netCDF4.Dataset(path) as file:
        values: Array = file[name][:].astype(float).filled(np.nan)
    return values


def _write(path: Path, values: Array, days: Array, units: str, calendar: str) -> Path:
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "point"), values.shape, strict=True):
            file.createDimension(name, length)
        time = file.createVariable("time", "f8", "time")
        time.setncatts({"units": units, "calendar": calendar})
        time[:] = days
        file.createVariable("v", "f8", ("time", "point"))[:] = values
    return path


def _red_noise(samples: int, count: int, memory: float, rng: np.random.Generator) -> Array:
    values: Array = signal.lfilter([1], [1, -memory], rng.normal(size=(samples + 200, count)), axis=0)[200:]
    return values


def _ten_series(bench: Bench, files: list[Path]) -> Path:
    """As a table, on the times of the files, whose units are the same."""
    with netCDF4.Dataset(files[0]) as file:
        units, calendar = file["time"].units, file["time"].calendar
    dates = netCDF4.num2date(np.concatenate([_read(path, "time") for path in files]), units, calendar)
    rows = zip(dates, _red_noise(len(dates), 10, 0.8, np.random.default_rng(0)), strict=True)
    lines = ["time,a,b,c,d,e,f,g,h,i,j", *(",".join([str(date)[:10], *map(str, row)]) for date, row in rows)]
    (bench.scratch / "series.csv").write_text("\n".join(lines) + "\n")
    return bench.scratch / "series.csv"


def _differences_from_scipy(bench: Bench, name: str, files: list[Path]) -> Iterator[Figure]:
    """Along one parallel. SciPy's p-value is given the effective samples."""
    maps = bench.scratch / "maps.nc"
    rows = []
    for path in files:
        with netCDF4.Dataset(path) as file:
            row = (slice(None), *(length // 2 for length in file["v"].shape[1:-1]))
            file["v"].set_auto_scale(False)
            rows.append(file["v"][row].astype(float).filled(np.nan))
    field, series = np.concatenate(rows), _read(maps, "pc")
    r = np.array([[stats.pearsonr(x, y)[0] for y in field.T[~np.isnan(field[0])]] for x in series.T])
    found, freedom, p = (
        _read(maps, one)[row][:, ~np.isnan(field[0])]
        for one in ("correlation", "effective_samples", "p_value")
    )
    wanted = 2 * stats.t.sf(abs(r) * np.sqrt((freedom - 2) / (1 - r**2)), freedom - 2)
    yield Figure(f"{name}: difference from SciPy's correlations", abs(found - r).max(), most=1e-6)
    yield Figure(f"{name}: relative difference from its p-values", abs(p / wanted - 1).max(), most=1e-5)


def regression(bench: Bench) -> Iterator[Figure]:
    for name, anomaly in (("ocean", "monthly"), ("daily", "daily")):
        files = bench.files(name)
        inputs = [_ten_series(bench, files), *files]
        bench.run("regress", inputs, "series.nc")  # Its `pc` holds the same series.
        moments, plain, saved, prepared = bench.medians(
            {
                0: partial(bench.run, "stats", files, "stats.nc"),
                1: partial(bench.run, "regress", inputs, "maps.nc"),
                2: partial(bench.run, "regress", [bench.scratch / "series.nc", *files], "other.nc"),
                3: partial(bench.run, "regress", [*inputs, "--anomaly", anomaly, "--detrend"], "other.nc"),
            }
        ).values()
        for what, run, most in (
            ("ten series in CSV", plain, 1.2),
            ("ten series in NetCDF", saved, 1.2),
            ("with anomalies and a trend", prepared, None),
        ):
            ratio = run.seconds / moments.seconds
            yield Figure(f"{name}, {what}: time / stats", ratio, most=most, detail=f"{run}, {moments}")
        yield from _differences_from_scipy(bench, name, files)


def _rejected(bench: Bench, memory: float, options: str = "", gaps: float = 0) -> float:
    """Each of many series on each of as many unrelated points. With a filter, both sides pass through it."""
    rng = np.random.default_rng(1)
    samples = _SAMPLES + (120 if "filter" in options else 0)
    series, field = (_red_noise(samples, _TRIALS, memory, rng) for _ in range(2))
    field[rng.random(field.shape) < gaps] = np.nan
    clock = (15.0 + 30 * np.arange(samples), "days since 2001-01-01", "360_day")
    paths = [
        _write(bench.scratch / "series.nc", series, *clock),
        _write(bench.scratch / "field.nc", field, *clock),
    ]
    if "filter" in options:
        bench.run("prepare", [paths[0], *options.split()], "filtered.nc", ranks=1)
        paths[0] = bench.scratch / "filtered.nc"
    bench.run("regress", [*paths, *options.split()], "maps.nc", ranks=1)
    return float(100 * (_read(bench.scratch / "maps.nc", "p_value") < 0.05).mean())


def regression_level(bench: Bench) -> Iterator[Figure]:
    what = "regress, % of p < 0.05:"
    detail = f"{_TRIALS} series on {_TRIALS} points"
    for memory in (0, 0.5, 0.8, 0.9):
        yield Figure(f"{what} memory {memory}", _rejected(bench, memory), 3, 7, detail)
    yield Figure(f"{what} anomalies and a trend", _rejected(bench, 0.8, "--anomaly monthly --detrend"), 3, 7)
    yield Figure(f"{what} 30% gaps, --gaps keep", _rejected(bench, 0.8, "--gaps keep", 0.3), 3, 7)
    for share in (0.1, 0.3):  # N is defined on the filled series, which seem to have less memory.
        yield Figure(
            f"{what} {share:.0%} gaps, --gaps mean", _rejected(bench, 0.8, "--gaps mean", share), 3, 7
        )
    for band in ("6:", "24:", ":12", "12:60", "3:6"):
        yield Figure(
            f"{what} --filter {band}", _rejected(bench, 0.8, f"--filter {band} --filter-width 60"), 3, 7
        )
    for options, share in (("--filter 24: --months 12,1,2", 0), ("--filter 12:60", 0.3)):
        yield Figure(f"{what} {share:.0%} gaps, {options}", _rejected(bench, 0.8, options, share), 3, 7)
