"""The functions of the package."""

import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias, TypeVar, overload

import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from eofkit import _core
from eofkit._job import run
from eofkit._keywords import options_of

__version__ = _core.version

PathOrDataset: TypeAlias = str | os.PathLike[str] | xr.Dataset
Data: TypeAlias = PathOrDataset | xr.DataArray | NDArray[Any] | Iterable[PathOrDataset | xr.DataArray]
Series: TypeAlias = "PathOrDataset | xr.DataArray | pd.Series[Any] | pd.DataFrame"
Function = TypeVar("Function", bound=Callable[..., object])

_RUNNING = {
    "ranks": "N: Run as a local MPI job of this many ranks",
    "comm": "Run on an mpi4py communicator, whose ranks all make the same call",
    "quiet": "False prints what the run found and chose",
}

_FIELDS = {
    side: f"dict: Keywords for the {side} field alone, such as var and lat" for side in ("left", "right")
}


def _with_options(function: Function) -> Function:
    """Shows the command's options to `help` and to completion in notebooks."""
    options = options_of(function.__name__)
    helps = {name: f"{option.form}: {option.help}".removeprefix(": ") for name, option in options.items()}
    if any(option.is_for_one_field for option in options.values()):
        helps = _FIELDS | helps
    helps |= _RUNNING
    lines = [f"    {name:<20}{text}" for name, text in helps.items()]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keywords:", *lines])

    signature = inspect.signature(function)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    own = [one.replace(name="saved") if one.name == "modes" and "modes" in helps else one for one in own]
    others = [name for name in helps if name not in {one.name for one in own}]
    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in others]
    function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    return function


@overload
def eof(data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def eof(data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def eof(data: Data, **options: object) -> Any:
    """The EOFs of a field, as the Dataset that `eofkit eof` writes.

    `data` is a path, glob, DataArray or Dataset, several of those, or a NumPy array. Ranges are pairs:

        modes = eofkit.eof(sst, modes=10, anomaly="monthly", lat=(-30, 30), time=("1979", None))
        modes.eof.sel(mode=1).plot()
    """
    return run("eof", None, data, options)


@overload
def index(name: str, data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def index(name: str, data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def index(name: str, data: Data, **options: object) -> Any:
    """`eof` with the recipe of "nao", "ao", "sam" or "pdo". The index is `pc` of mode 1."""
    return run("index", name, data, options)


@overload
def mca(first: Data, second: Data, /, *, explain: Literal[True], **options: object) -> str: ...
@overload
def mca(
    first: Data, second: Data, /, *, explain: Literal[False] = False, **options: object
) -> xr.Dataset: ...
@_with_options
def mca(first: Data, second: Data, /, **options: object) -> Any:
    """The modes of a left and a right field that covary most, as the Dataset that `eofkit mca` writes.

    A keyword applies to both fields, unless it stands in `left` or `right`:

        links = eofkit.mca(sst, rain, modes=4, anomaly="monthly", left={"lat": (-20, 20)})
        links.heterogeneous_right.sel(mode=1).plot()
    """
    return run("mca", first, second, options)


@overload
def cca(first: Data, second: Data, /, *, explain: Literal[True], **options: object) -> str: ...
@overload
def cca(
    first: Data, second: Data, /, *, explain: Literal[False] = False, **options: object
) -> xr.Dataset: ...
@_with_options
def cca(first: Data, second: Data, /, **options: object) -> Any:
    """As `mca`, but the modes that correlate most, from `pcs=(P, Q)` PCs of the two fields."""
    return run("cca", first, second, options)


@overload
def pop(data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def pop(data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def pop(data: Data, **options: object) -> Any:
    """The oscillations of a field's first `pcs=P` PCs, least damped first, as `eofkit pop` writes them.

    Each has a `period` and an `e_folding` time in steps, and a complex pattern and series:

        pops = eofkit.pop(sst, pcs=10, lag=3, anomaly="monthly", detrend=True)
        pops.eof_amplitude.sel(mode=1).plot()
    """
    return run("pop", None, data, options)


@overload
def lfca(data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def lfca(data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def lfca(data: Data, **options: object) -> Any:
    """The combinations of the first `pcs=P` PCs with the largest `ratio` of periods over the `cutoff`.

    slow = eofkit.lfca(sst, pcs=30, cutoff="10y", anomaly="monthly")
    """
    return run("lfca", None, data, options)


@overload
def project(modes: PathOrDataset, data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def project(
    modes: PathOrDataset, data: Data, *, explain: Literal[False] = False, **options: object
) -> xr.Dataset: ...
@_with_options
def project(modes: PathOrDataset, data: Data, **options: object) -> Any:
    """`pc` of other data on the modes that `eof` gave, with its own `eof` and their `pattern_correlation`."""
    return run("project", modes, data, options)


@overload
def regress(series: Series, data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def regress(
    series: Series, data: Data, *, explain: Literal[False] = False, **options: object
) -> xr.Dataset: ...
@_with_options
def regress(series: Series, data: Data, **options: object) -> Any:
    """Each point's `slope`, `correlation` and `p_value` on each series, and where those are `significant`.

    `series` is what `eof`, `project` or `extract` gave, a path, a DataArray or a pandas Series or DataFrame.
    The steps in time that a Dataset or a file records are the field's too, unless a keyword says otherwise:

        maps = eofkit.regress(modes, rain, modes=2, lags=(-3, 6), detrend=False)
        maps.slope.where(maps.significant == 1).sel(mode=1, lag=0).plot()
    """
    return run("regress", series, data, options)


@overload
def prepare(data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def prepare(data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def prepare(data: Data, **options: object) -> Any:
    """The field under its own name, after the steps of preparation that are asked for and no others.

    anomalies = eofkit.prepare(sst, anomaly="monthly", base=(1991, 2020)).sst
    """
    return run("prepare", None, data, options)


@overload
def extract(data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def extract(data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def extract(data: Data, **options: object) -> Any:
    """The series at some places, or with `mean=True` of a region's mean, after any steps of preparation.

    nino34 = eofkit.extract(sst, lat=(-5, 5), lon=(190, 240), mean=True, anomaly="monthly").sst
    """
    return run("extract", None, data, options)


@overload
def stats(data: Data, *, explain: Literal[True], **options: object) -> str: ...
@overload
def stats(data: Data, *, explain: Literal[False] = False, **options: object) -> xr.Dataset: ...
@_with_options
def stats(data: Data, **options: object) -> Any:
    """Each point's `mean`, `std`, `min`, `max` and `count`, after any steps of preparation."""
    return run("stats", None, data, options)


@_with_options
def reconstruct(modes: PathOrDataset, /, **options: object) -> xr.Dataset:
    """The field under its original name, rebuilt from some modes, or from the first `modes=N` of them.

    `only` counts the modes as they stand in the Dataset, so these two give the same oscillation:

        wave = eofkit.reconstruct(modes, only=[3, 4], anomalies=True)
        wave = eofkit.reconstruct(modes.sel(mode=[3, 4]), anomalies=True)
    """
    result: xr.Dataset = run("reconstruct", modes, None, options)
    return result


@_with_options
def report(modes: PathOrDataset, /, output: str | os.PathLike[str], **options: object) -> None:
    """Draws what `eof`, `project`, `regress`, `mca` or `cca` gave, or its first `modes=N`, on one page."""
    run("report", modes, None, options | {"output": output})


@_with_options
def catalog(
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    /,
    output: str | os.PathLike[str],
    **options: object,
) -> None:
    """Saves what opening the files finds. The `.json` then stands for them, as the `data` of any function."""
    run("catalog", None, files, options | {"output": output})
