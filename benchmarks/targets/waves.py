"""`eof --hilbert` and `eof --embed`, beside plain `eof` and xeofs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray
from peers.workloads import MODES

from targets.figure import Figure
from targets.program import Bench, Words
from targets.rival import speed_up_on, whole_field
from targets.scaling import memory_bound

_COPIES = 12
_METHODS: dict[str, Words] = {"hilbert": ["--hilbert"], "embed": ["--embed", _COPIES]}
_MAPS_OF_A_MODE = {"hilbert": 2, "embed": _COPIES}
_MOST_TIMES_EOF = {"ocean": {"hilbert": 2.0, "embed": 1.5}, "daily": {"hilbert": 2.0, "embed": 8.0}}


def waves(bench: Bench) -> Iterator[Figure]:
    for name, limits in _MOST_TIMES_EOF.items():
        words = bench.workload(name)
        others = {method: partial(bench.eof, [*words, *options]) for method, options in _METHODS.items()}
        runs = bench.medians({"eof": partial(bench.eof, words), **others})
        plain = runs.pop("eof")
        for method, run in runs.items():
            ratio, label = run.seconds / plain.seconds, f"{name}, {method}"
            yield Figure(f"{label}: time / that of eof", ratio, most=limits[method], detail=f"{run}, {plain}")
            maps = _MAPS_OF_A_MODE[method] * run.stats["modes"]
            bound = memory_bound(plain) + 8 * maps * run.stats["points"] / run.stats["ranks"]
            detail = f"{run.peak_bytes / 1e6:.0f} MB of {bound / 1e6:.0f} MB"
            yield Figure(f"{label}: peak / bound", run.peak_bytes / bound, most=1, detail=detail)


def _fit_by_xeofs(method: str, files: list[Path]) -> None:
    from xeofs.single import ExtendedEOF, HilbertEOF

    model = (
        partial(HilbertEOF, padding=None)
        if method == "hilbert"
        else partial(ExtendedEOF, tau=1, embedding=_COPIES)
    )
    model(n_modes=MODES, use_coslat=True, random_state=0).fit(
        whole_field(files).load(), dim="time"
    ).components()


def waves_speed_up(bench: Bench) -> Iterator[Figure]:
    for name in _MOST_TIMES_EOF:
        for method, options in _METHODS.items():
            ours = bench.medians({name: partial(bench.eof, [*bench.workload(name), *options])})[name]
            yield speed_up_on("xeofs", partial(_fit_by_xeofs, method), bench, name, method, ours.seconds)


def waves_agreement(bench: Bench) -> Iterator[Figure]:
    """xeofs is set to be exact, which it can afford on a small field. Its phases are its own."""
    from xeofs.single import ExtendedEOF, HilbertEOF

    path = bench.synth("small.nc", "--shape", "time=120,lat=18,lon=36", "--noise", 0.3, "--type", "float64")
    with xarray.open_dataset(path, decode_times=False) as file:
        (field,) = (array.load() for array in file.data_vars.values() if array.ndim == 3)
    models = {
        "hilbert": HilbertEOF(n_modes=MODES, padding=None, solver="full"),
        "embed": ExtendedEOF(n_modes=MODES, tau=1, embedding=_COPIES, solver="full"),
    }
    for method, model in models.items():
        bench.eof([path, "--weights", "none", "-k", MODES, *_METHODS[method]])
        model.fit(field, dim="time")
        with xarray.open_dataset(bench.scratch / "modes.nc") as saved:
            ours = saved.isel(mode=slice(MODES))
            values = np.abs(model.explained_variance().values / ours.eigenvalue.values - 1).max()
            own = (ours.pc if method == "embed" else ours.pc_real + 1j * ours.pc_imag).values
        yield Figure(f"{method}: eigenvalues, relative to xeofs' exact ones", values, most=1e-8)
        theirs = model.scores().transpose("time", "mode").values[: len(own)]
        fitted = theirs * (theirs.conj() * own).sum(axis=0) / (np.abs(theirs) ** 2).sum(axis=0)
        yield Figure(f"{method}: series, less xeofs' exact ones", np.abs(fitted - own).max(), most=1e-6)
