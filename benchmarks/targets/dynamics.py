"""`pop` and `lfca`, beside `eof` for as many PCs, xeofs' POP and PyDMD."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray
from numpy.typing import NDArray
from peers.workloads import MODES

from targets.figure import Figure
from targets.program import Bench, Outcome
from targets.rival import speed_up_on, whole_field
from targets.scaling import memory_bound

_OPTIONS = {"pop": (), "lfca": ("--cutoff", "10y")}


def _run(bench: Bench, method: str, workload: str) -> Outcome:
    return bench.run(method, [*bench.workload(workload), "--pcs", MODES, *_OPTIONS[method]], "modes.nc")


def _anomalies(field: xarray.DataArray) -> NDArray[np.float64]:
    """Valid points by steps, centred."""
    values = field.values.reshape(len(field), -1)
    values = values[:, ~np.isnan(values[0])]
    return np.asarray((values - values.mean(axis=0)).T)


def _fit_by_xeofs(files: list[Path]) -> None:
    from xeofs.single import POP

    model = POP(n_modes=MODES, n_pca_modes=MODES, use_coslat=True, random_state=0)
    model.fit(whole_field(files).load(), dim="time").components()


def _fit_by_pydmd(files: list[Path]) -> object:
    """Its quickest form, which is randomized. It has no weights."""
    from pydmd import RDMD

    return RDMD(svd_rank=MODES, seed=0).fit(_anomalies(whole_field(files))).modes


def dynamics(bench: Bench) -> Iterator[Figure]:
    for name in ("ocean", "daily"):
        runs = {method: partial(_run, bench, method, name) for method in _OPTIONS}
        found = bench.medians({"eof": partial(bench.eof, bench.workload(name))} | runs)
        plain = found.pop("eof")
        for method, run in found.items():
            ratio, bound = run.seconds / plain.seconds, memory_bound(run)
            yield Figure(f"{name}, {method}: time / that of eof", ratio, most=1.2, detail=f"{run}, {plain}")
            detail = f"{run.peak_bytes / 1e6:.0f} MB of {bound / 1e6:.0f} MB"
            yield Figure(f"{name}, {method}: peak / bound", run.peak_bytes / bound, most=1, detail=detail)


def dynamics_speed_up(bench: Bench) -> Iterator[Figure]:
    for name in ("ocean", "daily"):
        ours = bench.medians({name: partial(_run, bench, "pop", name)})[name].seconds
        yield speed_up_on("xeofs", _fit_by_xeofs, bench, name, "pop", ours)
        yield speed_up_on("pydmd", _fit_by_pydmd, bench, name, "pop", ours, least=None)


def dynamics_agreement(bench: Bench) -> Iterator[Figure]:
    """Both peers are set to be exact, on a small field. PyDMD gets its PCs, since it does not centre."""
    from pydmd import DMD
    from xeofs.single import POP

    path = bench.synth("small.nc", "--shape", "time=240,lat=18,lon=36", "--noise", 0.3, "--type", "float64")
    bench.run("pop", [path, "--weights", "none", "--pcs", MODES], "modes.nc")
    ours = xarray.load_dataset(bench.scratch / "modes.nc")
    multipliers = ours.multiplier_real.values + 1j * ours.multiplier_imag.values
    patterns = (ours.eof_real.values + 1j * ours.eof_imag.values).reshape(MODES, -1).T
    (field,) = (array for array in xarray.load_dataset(path).data_vars.values() if array.ndim == 3)

    model = POP(n_modes=MODES, n_pca_modes=MODES, solver_kwargs={"solver": "full"}).fit(field, dim="time")
    by_xeofs = model.components().transpose("mode", ...).values.reshape(MODES, -1).T
    eofs = np.linalg.svd(_anomalies(field), full_matrices=False)[0][:, :MODES]
    dmd = DMD(svd_rank=-1).fit(eofs.T @ _anomalies(field))
    peers = {"xeofs": (model.eigenvalues().values, by_xeofs), "PyDMD": (dmd.eigs, eofs @ dmd.modes)}
    for peer, (values, modes) in peers.items():
        distances = np.abs(multipliers[:, None] - values)
        yield Figure(f"pop: multipliers, less those of {peer}", distances.min(axis=1).max(), most=1e-7)
        theirs = modes[:, distances.argmin(axis=1)]
        fitted = theirs * (theirs.conj() * patterns).sum(axis=0) / (np.abs(theirs) ** 2).sum(axis=0)
        errors = np.linalg.norm(fitted - patterns, axis=0) / np.linalg.norm(patterns, axis=0)
        yield Figure(f"pop: patterns, angle to those of {peer}", errors.max(), most=1e-6)
