"""`rechunk`, `extract` and `stats` on the `ocean` workload, beside the usual tools."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray
import zarr

from targets.figure import Figure, speed_up
from targets.program import Bench, timed

_CHUNKS = {"time": 480, "depth": 1, "lat": 30, "lon": 36}
_CAP = 256_000_000

_OPEN = """
import sys, numpy, xarray
*paths, output = sys.argv[1:]
options = {"data_vars": "minimal", "coords": "minimal", "compat": "override"}
v = xarray.open_mfdataset(paths, chunks={"time": 120, "depth": 1}, **options).v
"""
_RECHUNKER = f"""{_OPEN}
import numcodecs, rechunker
options = {{"compressor": numcodecs.Zlib(1), "filters": [numcodecs.Shuffle(4)]}}
chunks, temporary = {tuple(_CHUNKS.values())}, output + ".temporary"
rechunker.rechunk(v.data, chunks, {_CAP}, output, options, temporary, {{"compressor": None}}).execute()
"""

# eofkit's arguments, xarray's expression, CDO's operators, and the variable to compare.
_QUERIES = {
    "extract --mean": (
        ["--mean", "--weights", "coslat"],
        'v.weighted(numpy.cos(numpy.radians(v.lat))).mean(["depth", "lat", "lon"])',
        "-vertmean -fldmean",
        "v",
    ),
    "extract --at": (
        ["--at", "{lat},{lon}"],
        "v.sel(lat={lat}, lon={lon})",
        "-remapnn,lon={lon}_lat={lat}",
        "v",
    ),
    "stats --by month": (
        ["--by", "month"],
        'xarray.Dataset({{name: getattr(v.groupby("time.month"), name)()'
        ' for name in ("mean", "std", "min", "max", "count")}})',
        "-ymonstd",
        "std",
    ),
}


def rechunking(bench: Bench) -> Iterator[Figure]:
    """All with shuffle and deflate at level 1. nccopy cannot join files, so it is timed on each by itself."""
    files = bench.files("ocean")
    layout = ",".join(f"{name}={length}" for name, length in _CHUNKS.items())
    arguments = [*files, "--chunks", layout, "--codec", "deflate:1", "--zarr-format", 2, "--memory", _CAP]
    # With a smaller cache it decodes the source again for each chunk, and takes hours.
    nccopy = ["nccopy", "-d1", "-s", "-m", "250M", "-h", "250M", "-e", 100_003, "-c", "v:120,1,30,36"]
    stores = [bench.scratch / "theirs.zarr", bench.scratch / "theirs.zarr.temporary"]
    runs = bench.medians(
        {
            "out.zarr": partial(bench.run, "rechunk", arguments, "out.zarr"),
            "rechunker": partial(
                timed, [sys.executable, "-c", _RECHUNKER, *files, stores[0]], leftovers=stores
            ),
            "out.nc": partial(bench.run, "rechunk", arguments, "out.nc"),
            "nccopy": partial(timed, *([*nccopy, path, bench.scratch / "theirs.nc"] for path in files)),
        }
    )
    with xarray.open_mfdataset(files, data_vars="minimal", coords="minimal", compat="override") as source:
        wanted = source.v[:, 7].load()
    for name, tool in (("out.zarr", "rechunker"), ("out.nc", "nccopy")):
        run = runs[name]
        path = bench.scratch / name
        found = (
            zarr.open_consolidated(path)["v"][:, 7]
            if path.is_dir()
            else xarray.open_dataset(path, mask_and_scale=False).v[:, 7]
        )
        np.testing.assert_array_equal(found, wanted.fillna(np.float32(1e20)))
        yield speed_up(f"rechunk to {name}: speed-up on {tool}", run, runs[tool], least=4)
        yield Figure(f"rechunk to {name}: peak MB", run.peak_bytes / 1e6, most=_CAP / 1e6)


def queries(bench: Bench) -> Iterator[Figure]:
    """CDO works out one statistic where the others give five, and its mean over depth has other weights."""
    files = bench.files("ocean")
    with xarray.open_dataset(files[0]) as first:
        wet = first.v[0, -1].notnull().stack(cell=["lat", "lon"])
        lat, lon = wet.cell[wet].values[1000]
    by_xarray, by_cdo = bench.scratch / "xarray.nc", bench.scratch / "cdo.nc"
    for query, (words, expression, operators, name) in _QUERIES.items():
        arguments = [*files, *(word.format(lat=lat, lon=lon) for word in words)]
        script = f"{_OPEN}({expression.format(lat=lat, lon=lon)}).to_netcdf(output)"
        cdo = ["cdo", "-s", "-O", "-P", bench.cores, *operators.format(lat=lat, lon=lon).split(), "-cat"]
        runs = bench.medians(
            {
                "eofkit": partial(bench.run, query.split()[0], arguments, "out.nc"),
                "xarray": partial(timed, [sys.executable, "-Wignore", "-c", script, *files, by_xarray]),
                "CDO": partial(timed, [*cdo, *files, by_cdo]),
            }
        )
        for tool in ("xarray", "CDO"):
            yield speed_up(f"{query}: speed-up on {tool}", runs["eofkit"], runs[tool], least=1)
        found = xarray.load_dataset(bench.scratch / "out.nc")[name].values.squeeze()
        references = {"xarray": (by_xarray, name)} | ({} if "--mean" in words else {"CDO": (by_cdo, "v")})
        for tool, (path, variable) in references.items():
            wanted = xarray.load_dataset(path)[variable].values.squeeze()
            yield Figure(
                f"{query}: difference from {tool}",
                float(np.nanmax(abs(found - wanted)) / np.nanmax(abs(wanted))),
                most=1e-5,
            )
