"""Weights for regridding: their time beside CDO's, its growth, and their errors beside CDO's and ESMF's."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
from peers.modes import Array

from targets.figure import Figure, speed_up
from targets.grids import Grid, globe, rotated, tripolar
from targets.program import Bench, Outcome, timed

_CELLS = float(os.environ.get("EOFKIT_REGRID_CELLS", "1e6"))
# CDO's operator and ESMF's name for each method.
_METHODS = {
    "conservative": ("remapcon", "conserve"),
    "bilinear": ("remapbil", "bilinear"),
    "nearest": ("remapnn", "neareststod"),
}


def _weights(bench: Bench, source: Path, target: object) -> Outcome:
    """The whole command, which also regrids the file's two steps."""
    saved = bench.scratch / "weights.nc"
    saved.unlink(missing_ok=True)
    arguments = [source, "--to-grid", target, "--save-weights", saved]
    return bench.run("prepare", arguments, "regridded.nc", ranks=1, threads=bench.cores)


def weights(bench: Bench) -> Iterator[Figure]:
    folder = bench.scratch
    degree, by_cdo = globe(1).write(folder / "degree.nc"), folder / "cdo.nc"
    large, small = (tripolar(cells).write(folder / f"{cells:.0f}.nc") for cells in (_CELLS, _CELLS / 10))
    sources = {"0.25°": globe(0.25).write(folder / "quarter.nc"), f"{_CELLS:.0e} tripolar cells": large}
    for name, source in sources.items():
        gencon = ["cdo", "-s", "-P", bench.cores, f"gencon,{degree}", source, by_cdo]
        runs = bench.medians(
            {"ours": partial(_weights, bench, source, 1), "CDO": partial(timed, gencon, leftovers=[by_cdo])}
        )
        yield speed_up(f"{name} to 1°: speed-up on cdo gencon", runs["ours"], runs["CDO"], least=2)

    polygons = [rotated(cells).write(folder / f"to_{cells:.0f}.nc") for cells in (_CELLS / 2, _CELLS / 20)]
    for kind, (fine, coarse) in {"axes": (0.5, 180 / 114), "polygons": polygons}.items():
        more, fewer = bench.medians(
            {"more": partial(_weights, bench, large, fine), "fewer": partial(_weights, bench, small, coarse)}
        ).values()
        ratio = more.seconds / fewer.seconds
        yield Figure(
            f"tripolar to {kind}: time for 10 times the cells", ratio, most=13, detail=f"{more}, {fewer}"
        )


def _first_step(path: Path) -> Array:
    with netCDF4.Dataset(path) as file:
        values: Array = file["v"][0].filled(np.nan)
    return values


def _by_esmf(program: str, method: str, source: Grid, target: Grid, folder: Path) -> Array:
    files = ["-s", source.write_scrip(folder / "from.nc"), "-d", target.write_scrip(folder / "to.nc")]
    options = ["-w", folder / "esmf.nc", "-m", method, "--ignore_unmapped", "--no_log"]
    subprocess.run(list(map(str, [program, *files, *options])), check=True, capture_output=True)
    with netCDF4.Dataset(folder / "esmf.nc") as file:
        row, column, weight = (np.asarray(file[name][:]) for name in ("row", "col", "S"))
    total = partial(np.bincount, row - 1, minlength=target.field.size)
    cover = total(weight)
    values: Array = total(weight * source.field.ravel()[column - 1]) / np.where(cover > 0.5, cover, np.nan)
    return values.reshape(target.field.shape)


def errors(bench: Bench) -> Iterator[Figure]:
    """Against the field at the target's centres, north of 70°S, where every source has cells."""
    found = subprocess.run([Path(__file__).parents[2] / "scripts/esmf"], stdout=subprocess.PIPE, text=True)
    if found.returncode != 3:
        found.check_returncode()
    folder, esmf = bench.scratch, found.stdout.strip()
    pairs = {
        "1° to 2.4°": (globe(1), globe(2.4)),
        "tripolar to 2.4°": (tripolar(6e4), globe(2.4)),
        "tripolar to rotated": (tripolar(6e4), rotated(2e4)),
    }
    for name, (source, target) in pairs.items():
        path, grid = source.write(folder / "source.nc"), target.write(folder / "target.nc")
        for method, (operator, esmf_method) in _METHODS.items():
            bench.run("prepare", [path, "--to-grid", grid, "--regrid-method", method], "ours.nc")
            timed(["cdo", "-s", "-O", "-P", bench.cores, f"{operator},{grid}", path, folder / "cdo.nc"])
            fields = {"eofkit": _first_step(folder / "ours.nc"), "CDO": _first_step(folder / "cdo.nc")}
            if esmf:
                fields["ESMF"] = _by_esmf(esmf, esmf_method, source, target, folder)
            misses = {
                tool: abs(field - target.field)[target.centres[0] > -70] for tool, field in fields.items()
            }
            detail = ", ".join(
                f"{tool} {np.nanmean(miss):.2e} (most {np.nanmax(miss):.1e}, {np.isnan(miss).sum()} lost)"
                for tool, miss in misses.items()
            )
            ours, *peers = misses.values()
            ratio = float(ours.mean() / max(map(np.nanmean, peers)))
            yield Figure(f"{name}, {method}: mean error / worse peer's", ratio, most=1.05, detail=detail)
