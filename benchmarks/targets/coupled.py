"""`mca` of two halves of a workload, beside `eof` on the whole and xeofs' MCA."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray
from peers.workloads import MODES

from targets.figure import Figure
from targets.program import Bench, Words
from targets.rival import speed_up_on, whole_field

_HALVES = ((0, 179.9), (180, 359.9))  # Of the longitudes. 360 would take in 0.


def _halves(files: list[Path], weights: str = "coslat") -> Words:
    west, east = ([*files, "--lon", f"{low}:{high}", "--weights", weights] for low, high in _HALVES)
    return [*west, "--with", *east, "-k", MODES]


def _fields(files: list[Path], variable: str) -> list[xarray.DataArray]:
    whole = whole_field(files, variable)
    return [whole.sel(lon=slice(*half)).load() for half in _HALVES]


def _fit_by_xeofs(files: list[Path]) -> None:
    from xeofs.cross import MCA

    MCA(n_modes=MODES, use_coslat=True, random_state=0).fit(*_fields(files, "v"), dim="time").components()


def coupled(bench: Bench) -> Iterator[Figure]:
    for name in ("ocean", "daily"):
        halves = _halves(bench.files(name))
        runs = {
            "eof": partial(bench.eof, bench.workload(name)),
            "mca": partial(bench.run, "mca", halves, "mca.nc"),
        }
        if name == "ocean":
            runs["tested"] = partial(bench.run, "mca", [*halves, "--surrogates", 200], "mca.nc")
        whole, plain, *tested = bench.medians(runs).values()
        ratio = plain.seconds / whole.seconds
        yield Figure(
            f"{name}, mca of two halves: time / that of eof", ratio, most=2, detail=f"{plain}, {whole}"
        )
        for run in tested:
            added = run.seconds / plain.seconds - 1
            yield Figure(f"{name}, 200 surrogates: added time / that of mca", added, most=1, detail=f"{run}")


def coupled_speed_up(bench: Bench) -> Iterator[Figure]:
    for name in ("ocean", "daily"):
        runs = bench.medians({name: partial(bench.run, "mca", _halves(bench.files(name)), "mca.nc")})
        yield speed_up_on("xeofs", _fit_by_xeofs, bench, name, "mca", runs[name].seconds)


def coupled_agreement(bench: Bench) -> Iterator[Figure]:
    """xeofs is set to be exact, which it can afford on a small field."""
    from xeofs.cross import MCA

    path = bench.synth("small.nc", "--shape", "time=120,lat=18,lon=36", "--noise", 0.3, "--type", "float64")
    bench.run("mca", _halves([path], "none"), "mca.nc")
    with xarray.open_dataset(path) as file:
        (variable,) = (str(name) for name, array in file.data_vars.items() if array.ndim == 3)
    model = MCA(n_modes=MODES, use_pca=False, solver="full").fit(*_fields([path], variable), dim="time")
    with xarray.open_dataset(bench.scratch / "mca.nc") as ours:
        values = np.abs(model.data["singular_values"].values / ours.singular_value.values - 1).max()
        yield Figure("mca: singular values, relative to xeofs' exact ones", values, most=1e-8)
        for side, scores in zip(("left", "right"), model.scores(), strict=True):
            theirs, own = (scores / scores.std("time", ddof=1)).T.values, ours[f"pc_{side}"].values
            error = np.abs(theirs * np.sign((theirs * own).sum(axis=0)) - own).max()
            yield Figure(f"mca: {side} series, less xeofs' exact ones", error, most=1e-6)
