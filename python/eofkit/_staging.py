"""How a Dataset reaches the library: its values stay where they are, and no file holds them."""

import hashlib
import secrets
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray import conventions

from eofkit import _core
from eofkit._lazy import LazyValues, Loan
from eofkit._team import Team

Attributes = dict[str, str | NDArray[Any]]

_SAMPLE_LENGTH = 256


class HeldVariable(NamedTuple):
    name: str
    dimensions: list[str]
    attributes: Attributes
    values: NDArray[Any] | LazyValues  # Strings are bytes, along one more axis.


class Held(NamedTuple):
    """A Dataset in CF's encoding, and the name that it has in the call."""

    name: bytes
    attributes: Attributes
    variables: list[HeldVariable]
    loan: Loan
    identity: Callable[[], str]  # For a checkpoint.


@contextmanager
def hand_over(arrays: Mapping[Path, xr.Dataset], team: Team, is_for_job: bool) -> Iterator[list[Held]]:
    """Collective. Inside, each path names its Dataset: in a job's ranks, or here once the list is mounted.

    If getting lazy values raised an exception, that is raised in place of the library's error.
    """
    if not arrays:
        yield []
        return
    loan = Loan(next(iter(arrays)).parent)
    with ExitStack() as cleanup:
        cleanup.callback(loan.close)
        held = team.agree(lambda: [hold(dataset, path, loan) for path, dataset in arrays.items()])
        _require_same_lazy_values(arrays, team)
        if is_for_job:
            cleanup.callback(_core.Server(held).close)
            cleanup.callback(loan.give_up)
        try:
            yield held
        except Exception:
            if loan.failure is None:
                raise
        if loan.failure is not None:
            raise loan.failure


def fingerprint(arrays: Mapping[Path, xr.Dataset]) -> object:
    """Of lazy values, only the shapes."""
    return [
        (name, variable.shape, _checksum(variable.values))
        if variable._in_memory and variable.dtype.kind != "O"
        else (name, variable.shape)
        for dataset in arrays.values()
        for name, variable in dataset.variables.items()
    ]


def hold(dataset: xr.Dataset, path: Path, loan: Loan) -> Held:
    """Numbers are neither copied nor computed. Dates and strings are both."""
    fields = {name: array for name, array in dataset.data_vars.items() if _is_passed_on(array.variable)}
    cf: Any = conventions  # It has types only in some releases.
    others, attributes = cf.encode_dataset_coordinates(dataset.drop_vars(fields))
    held = [
        _held_numbers(name, array.variable, _attributes_of(array), loan) for name, array in fields.items()
    ]
    for name in [name for name, variable in others.items() if _is_passed_on(variable)]:
        variable = others.pop(name)
        held.append(_held_numbers(name, variable, dict(variable.attrs), loan))
    others, attributes = cf.cf_encoder({name: one.compute() for name, one in others.items()}, attributes)
    held += [_held_variable(name, variable) for name, variable in others.items()]
    held.sort(key=lambda variable: variable.name)  # As in a file.
    attributes = _held_attributes(attributes)
    return Held(bytes(path), attributes, held, loan, partial(_identity, attributes, held))


def _is_passed_on(variable: xr.Variable) -> bool:
    """Such numbers need no encoding, and are kept from xarray's, which may copy or compute them whole."""
    return (
        variable.dtype.kind in "biuf" and variable.size > 0 and (variable.ndim > 1 or not variable._in_memory)
    )


def _attributes_of(field: xr.DataArray) -> dict[Any, Any]:
    attributes = dict(field.attrs)
    if auxiliary := [str(coordinate) for coordinate in field.coords if coordinate not in field.dims]:
        attributes["coordinates"] = " ".join([*auxiliary, attributes.get("coordinates", "")]).strip()
    return attributes


def _held_numbers(
    name: Hashable, variable: xr.Variable, attributes: dict[Any, Any], loan: Loan
) -> HeldVariable:
    dtype = _library_type(np.dtype(variable.encoding.get("dtype", variable.dtype)))
    if variable.dtype.kind == "b":
        attributes["dtype"] = "bool"
    is_shared = variable._in_memory and variable.dtype == dtype and variable.values.flags.aligned
    values = variable.values if is_shared else loan.lend(variable, dtype)
    return HeldVariable(str(name), list(map(str, variable.dims)), _held_attributes(attributes, dtype), values)


def _held_variable(name: Hashable, variable: xr.Variable) -> HeldVariable:
    values, attributes = variable.values, dict(variable.attrs)
    if values.dtype.kind in "OSU":
        strings = ["" if pd.isna(string) else string for string in values.flat]
        if not all(isinstance(string, bytes) for string in strings):
            strings, attributes["_Encoding"] = [str(string).encode() for string in strings], "utf-8"
        values = np.array(strings, "S").reshape(*values.shape, 1).view("u1")
        held_attributes = _held_attributes(attributes)
    else:
        values = _native(values)
        held_attributes = _held_attributes(attributes, values.dtype)
    return HeldVariable(str(name), list(map(str, variable.dims)), held_attributes, values)


def _held_attributes(attributes: Mapping[Any, Any], dtype: np.dtype[Any] | None = None) -> Attributes:
    """`dtype` is that of their variable, if it holds numbers."""
    if dtype is not None and "_FillValue" in attributes:
        attributes = {**attributes, "_FillValue": np.asarray(attributes["_FillValue"]).astype(dtype)}
    return {
        name: value if isinstance(value, str) else _native(np.ravel(value))
        for name, value in attributes.items()
        if np.size(value) > 0
    }


def _library_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The nearest that NetCDF has, in the machine's byte order."""
    return np.dtype({"?": "i1", "e": "f4", "g": "f8"}.get(dtype.char, dtype.newbyteorder("=")))


def _native(values: NDArray[Any]) -> NDArray[Any]:
    return np.require(values, _library_type(values.dtype), ["ALIGNED"])


def _runs_of(values: NDArray[Any]) -> Iterator[Any]:
    """Their bytes in row-major order, a little at a time."""
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    for run in np.nditer(values, flags, order="C", buffersize=1 << 17):
        yield np.ascontiguousarray(run).view("u1")


def _checksum(values: NDArray[Any]) -> int:
    checksum = 0
    for run in _runs_of(values):
        checksum = zlib.crc32(run, checksum)
    return checksum


def _identity(attributes: Attributes, variables: list[HeldVariable]) -> str:
    """Nothing short of computing lazy values shows that they are the same, so those never are."""
    digest = hashlib.sha256()
    for name, dimensions, own, values in [HeldVariable("", [], attributes, np.empty(0)), *variables]:
        resident = values.in_memory if isinstance(values, LazyValues) else values
        if resident is None:
            return secrets.token_hex()
        listed = {key: np.asarray(value).tolist() for key, value in own.items()}
        digest.update(repr((name, dimensions, listed, resident.shape, resident.dtype)).encode())
        for run in _runs_of(resident):
            digest.update(run)
    return digest.hexdigest()


def _require_same_lazy_values(arrays: Mapping[Path, xr.Dataset], team: Team) -> None:
    """Each rank reads its share from its own. Unless dask names them alike, a sample of them must agree."""
    if team.is_alone:
        return
    variables = [variable for dataset in arrays.values() for variable in dataset.variables.values()]
    for variable in variables:
        if variable._in_memory or not _is_passed_on(variable):
            continue
        if variable.chunks is None or not team.is_same(getattr(variable.data, "name", None)):
            team.require_same(partial(_sample_of, variable))


def _sample_of(variable: xr.Variable) -> int:
    """From the middle, where land is least likely to fill it."""
    widths = [1 if axis < variable.ndim - 2 else _SAMPLE_LENGTH for axis in range(variable.ndim)]
    if variable.chunks is not None:
        return _checksum(np.asarray(variable.data.blocks[tuple(n // 2 for n in variable.data.numblocks)]))
    box = [
        slice(max(0, (n - width) // 2), (n + width) // 2)
        for n, width in zip(variable.shape, widths, strict=True)
    ]
    return _checksum(variable[tuple(box)].values)
