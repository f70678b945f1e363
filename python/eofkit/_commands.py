"""The commands as functions. Each gives its operands here, and gets its keywords from the option table."""

import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence  # noqa: F401
from types import NoneType
from typing import Any, Literal, TypeAlias, TypeVar  # noqa: F401 (for the types of the keywords)

import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from eofkit import _core
from eofkit._batches import Batches, open_batches
from eofkit._job import run
from eofkit._modes import Modes
from eofkit._signatures import documented, keywords_of

__version__: str = _core.version

Path: TypeAlias = str | os.PathLike[str]
PathOrDataset: TypeAlias = Path | xr.Dataset
Data: TypeAlias = PathOrDataset | xr.DataArray | NDArray[Any] | Iterable[PathOrDataset | xr.DataArray]
Series: TypeAlias = PathOrDataset | xr.DataArray | pd.Series | pd.DataFrame
Range: TypeAlias = str | slice | Sequence[Any]
Listing: TypeAlias = str | float | Iterable[Any]
Function = TypeVar("Function", bound=Callable[..., object])


def _with_options(function: Function) -> Function:
    """Shows the keywords to `help` and to completion in notebooks. The build's stub shows them to editors."""
    keywords = keywords_of(function.__name__, _core.options)
    function.__doc__ = documented(inspect.getdoc(function) or "", keywords)
    signature = inspect.signature(function)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=keyword.annotation)
        for name, keyword in keywords.items()
        if name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    del function.__annotations__["options"]
    function.__annotations__.update({one.name: one.annotation for one in added})
    return function


@_with_options
def eof(data: Data, **options: object) -> Modes:
    """The EOFs of a field, as the Dataset that `eofkit eof` writes.

    `data` is a path, glob, DataArray or Dataset, several of those, or a NumPy array. Ranges are pairs:

        modes = eofkit.eof(sst, modes=10, anomaly="monthly", lat=(-30, 30), time=("1979", None))
        modes.plot(1)
    """
    return run(Modes, "eof", None, data, options)


@_with_options
def index(name: str, data: Data, **options: object) -> Modes:
    """`eof` with the recipe of "nao", "ao", "sam" or "pdo". The index is `pc` of mode 1."""
    return run(Modes, "index", name, data, options)


@_with_options
def mca(first: Data, second: Data, /, **options: object) -> Modes:
    """The modes of a left and a right field that covary most, as the Dataset that `eofkit mca` writes.

    A keyword applies to both fields, unless it stands in `left` or `right`:

        links = eofkit.mca(sst, rain, modes=4, anomaly="monthly", left={"lat": (-20, 20)})
        links.heterogeneous_right.sel(mode=1).plot()
    """
    return run(Modes, "mca", first, second, options)


@_with_options
def cca(first: Data, second: Data, /, **options: object) -> Modes:
    """As `mca`, but the modes that correlate most, from `pcs=(P, Q)` PCs of the two fields."""
    return run(Modes, "cca", first, second, options)


@_with_options
def pop(data: Data, **options: object) -> Modes:
    """The oscillations of a field's first `pcs=P` PCs, least damped first, as `eofkit pop` writes them.

    Each has a `period` and an `e_folding` time in steps, and a complex pattern and series:

        pops = eofkit.pop(sst, pcs=10, lag=3, anomaly="monthly", detrend=True)
        pops.eof_amplitude.sel(mode=1).plot()
    """
    return run(Modes, "pop", None, data, options)


@_with_options
def lfca(data: Data, **options: object) -> Modes:
    """The combinations of the first `pcs=P` PCs with the largest `ratio` of periods over the `cutoff`.

    slow = eofkit.lfca(sst, pcs=30, cutoff="10y", anomaly="monthly")
    """
    return run(Modes, "lfca", None, data, options)


@_with_options
def project(modes: PathOrDataset, data: Data, **options: object) -> Modes:
    """`pc` of other data on the modes that `eof` gave, with its own `eof` and their `pattern_correlation`."""
    return run(Modes, "project", modes, data, options)


@_with_options
def regress(series: Series, data: Data, **options: object) -> Modes:
    """Each point's `slope`, `correlation` and `p_value` on each series, and where those are `significant`.

    `series` is what `eof`, `project` or `extract` gave, a path, a DataArray or a pandas Series or DataFrame.
    The steps in time that a Dataset or a file records are the field's too, unless a keyword says otherwise:

        maps = eofkit.regress(modes, rain, modes=2, lags=(-3, 6), detrend=False)
        maps.slope.where(maps.significant == 1).sel(mode=1, lag=0).plot()
    """
    return run(Modes, "regress", series, data, options)


@_with_options
def prepare(data: Data, **options: object) -> xr.Dataset:
    """The field under its own name, after the steps of preparation that are asked for and no others.

    anomalies = eofkit.prepare(sst, anomaly="monthly", base=(1991, 2020)).sst
    """
    return run(xr.Dataset, "prepare", None, data, options)


@_with_options
def extract(data: Data, **options: object) -> xr.Dataset:
    """The series at some places, or with `mean=True` of a region's mean, after any steps of preparation.

    nino34 = eofkit.extract(sst, lat=(-5, 5), lon=(190, 240), mean=True, anomaly="monthly").sst
    """
    return run(xr.Dataset, "extract", None, data, options)


@_with_options
def stats(data: Data, **options: object) -> xr.Dataset:
    """Each point's `mean`, `std`, `min`, `max` and `count`, after any steps of preparation."""
    return run(xr.Dataset, "stats", None, data, options)


@_with_options
def reconstruct(saved: PathOrDataset, /, **options: object) -> xr.Dataset:
    """The field under its original name, rebuilt from some modes, or from the first `modes=N` of them.

    `only` counts the modes as they stand in the Dataset, so these two give the same oscillation:

        wave = eofkit.reconstruct(modes, only=[3, 4], anomalies=True)
        wave = eofkit.reconstruct(modes.sel(mode=[3, 4]), anomalies=True)
    """
    return run(xr.Dataset, "reconstruct", saved, None, options)


@_with_options
def report(saved: PathOrDataset, /, output: Path, **options: object) -> None:
    """Draws what `eof`, `project`, `regress`, `mca` or `cca` gave, or its first `modes=N`, on one page."""
    run(NoneType, "report", saved, None, options | {"output": output})


@_with_options
def catalog(files: Path | Iterable[Path], /, output: Path, **options: object) -> None:
    """Saves what opening the files finds. The `.json` then stands for them, as the `data` of any function."""
    run(NoneType, "catalog", None, files, options | {"output": output})


@_with_options
def info(data: Data, **options: object) -> Any:
    """What the data holds and what `eof` would make of it, as text, or with `json=True` as a dict."""
    text = run(str, "info", None, data, options)
    return json.loads(text) if options.get("json") else text


@_with_options
def rechunk(data: Data, output: Path, **options: object) -> xr.Dataset:
    """Copies the values into another layout of chunks. A Zarr store is not opened, so nothing is returned.

    eofkit.rechunk("tas_*.nc", "series.zarr", chunks={"lat": 30, "lon": 30})
    """
    return run(xr.Dataset, "rechunk", None, data, options | {"output": output})


@_with_options
def synth(output: Path | None = None, **options: object) -> xr.Dataset:
    """A `field` with planted, known modes, to try things on.

    field = eofkit.synth(shape={"time": 240, "lat": 45, "lon": 90}, land=0.3).field
    """
    return run(xr.Dataset, "synth", None, None, options | {"output": output})


@_with_options
def batches(
    data: Data,
    size: int,
    /,
    *,
    shuffle: int | None = None,
    shard: tuple[int, int] | None = None,
    **options: object,
) -> Batches[xr.DataArray]:
    """The samples of `prepare`, `size` at a time, as DataArrays with the samples along the first axis.

        for batch in eofkit.batches(paths, 64, anomaly="daily", shuffle=0, shard=(rank, ranks)): ...

    `shuffle` is the seed of an order of the whole record. Over all shards each sample comes once. The
    climatology, trend and scale are the whole record's. Several variables come as a Dataset. The result
    has a `len` and `set_epoch`, can be iterated again, and serves as a PyTorch IterableDataset.
    """
    return open_batches(data, size, shuffle, shard, options)
