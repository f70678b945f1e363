"""The Python package beside eofs and xeofs, each called on the same DataArray in memory."""

import time
from statistics import median
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from peers.workloads import MODES
from threadpoolctl import threadpool_limits

from targets.figure import Figure
from targets.program import Bench

Eigenvalues = NDArray[Any]
_SHAPE = "time=480,lat=500,lon=500"


def _by_eofkit(field: xarray.DataArray, cores: int) -> Eigenvalues:
    import eofkit

    return np.asarray(eofkit.eof(field, modes=MODES, weights="none", threads=cores).eigenvalue)


def _by_eofs(field: xarray.DataArray, _cores: int) -> Eigenvalues:
    from eofs.xarray import Eof

    solver = Eof(field)
    solver.eofs(neofs=MODES), solver.pcs(npcs=MODES)
    return np.asarray(solver.eigenvalues(neigs=MODES))


def _by_xeofs(field: xarray.DataArray, _cores: int) -> Eigenvalues:
    from xeofs.single import EOF

    model = EOF(n_modes=MODES, random_state=0).fit(field, dim="time")
    model.components(), model.scores()
    return np.asarray(model.explained_variance())


def _exact(field: xarray.DataArray) -> Eigenvalues:
    anomalies = field.values.reshape(len(field), -1).astype(np.float64)
    anomalies -= anomalies.mean(axis=0)
    values: Eigenvalues = np.linalg.eigvalsh(anomalies @ anomalies.T / (len(field) - 1))
    return values[::-1][:MODES]


def from_python(bench: Bench) -> Iterator[Figure]:
    """Patterns, series and eigenvalues. The tools take turns, after a small call that loads each."""
    tools: dict[str, Callable[[xarray.DataArray, int], Eigenvalues]]
    tools = {"eofkit": _by_eofkit, "eofs": _by_eofs, "xeofs": _by_xeofs}
    for precision in ("float32", "float64"):
        options = ["--shape", _SHAPE, "--type", precision, "-k", 200, "--noise", 0.05]
        field = xarray.load_dataset(bench.synth("field.nc", *options))["field"]
        exact = _exact(field)
        seconds: dict[str, list[float]] = {name: [] for name in tools}
        errors = {}
        with threadpool_limits(bench.cores):
            for tool in tools.values():
                tool(field[:, :20], bench.cores)
            for name in list(tools) * bench.repeats:
                start = time.perf_counter()
                found = tools[name](field, bench.cores)
                seconds[name].append(time.perf_counter() - start)
                errors[name] = float(abs(found / exact - 1).max())
        ours = median(seconds["eofkit"])
        for name, least in (("eofs", 10), ("xeofs", 1)):
            theirs = median(seconds[name])
            detail = f"{ours:.2f} s, {theirs:.1f} s, whose error is {errors[name]:.0e}"
            yield Figure(f"{precision} DataArray: speed-up on {name}", theirs / ours, least, detail=detail)
        yield Figure(f"{precision} DataArray: error in eigenvalues", errors["eofkit"], most=1e-7)
