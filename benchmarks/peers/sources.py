"""Reads the weighted anomalies A with h5py or netCDF4, whole or in slabs of the first spatial axis.

A is points by samples. Float64 sources stay float64 and the others become float32, as in eofkit.
"""

from collections.abc import Iterator
from typing import Any, Protocol

import h5py
import netCDF4
import numpy as np

from peers.job import Job
from peers.modes import Array

# Small enough that the allocator reuses one buffer instead of touching fresh pages for each read.
_READ_BYTES = 16 << 20


class Source(Protocol):
    samples: int
    points_by_index: Array  # how many points are used at each index of the first spatial axis

    def anomalies(self, slab: slice = slice(None)) -> Array: ...


def open_source(job: Job) -> Source:
    if job.is_bare_matrix:
        return _Matrix(job)
    return _Grid(job)


def load_anomalies(job: Job) -> Array:
    return open_source(job).anomalies()


def root_coslat_weights(latitude: Array, used: Array) -> Array:
    """√w on the grid, with w summing to 1 over the used points. Latitude broadcasts against `used`."""
    weight = np.maximum(np.cos(np.deg2rad(latitude.astype(np.float64))), 0) * used
    roots: Array = np.sqrt(weight / weight.sum())
    return roots


def _remove_means(matrix: Array) -> None:
    means = matrix.mean(axis=1, keepdims=True, dtype=np.float64)
    if not np.isfinite(means).all():
        raise ValueError("the data has gaps, which the peers do not fill")
    matrix -= means.astype(matrix.dtype)


def _working_type(stored: Array) -> type:
    return np.float64 if stored.dtype.itemsize == 8 else np.float32


class _Matrix:
    def __init__(self, job: Job) -> None:
        self._job = job
        with h5py.File(job.inputs[0], "r") as file:
            points, self.samples = file[job.variable].shape
        self.points_by_index = np.ones(points, dtype=np.int8)

    def anomalies(self, slab: slice = slice(None)) -> Array:
        with h5py.File(self._job.inputs[0], "r") as file:
            stored = file[self._job.variable][slab]
        matrix: Array = stored.astype(_working_type(stored), copy=False)
        _remove_means(matrix)
        return matrix


class _Grid:
    """The points used are those valid in the first sample."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.samples = sum(len(variable) for variable in self._variables())
        with netCDF4.Dataset(job.inputs[0]) as file:
            variable = file[job.variable]
            first = variable[0]
            self._dtype = _working_type(first)
            self._used = np.isfinite(first.astype(self._dtype).filled(np.nan))
            self._root_weights = None
            if job.weights == "coslat":
                self._root_weights = root_coslat_weights(_latitude(file, variable), self._used)
        self.points_by_index = self._used.reshape(len(self._used), -1).sum(axis=1)

    def anomalies(self, slab: slice = slice(None)) -> Array:
        used = self._used[slab]
        columns = np.flatnonzero(used)
        series: Array = np.empty((self.samples, len(columns)), self._dtype)
        filled = 0
        for block in self._blocks(slab):
            values = block.astype(self._dtype, copy=False).filled(np.nan).reshape(len(block), -1)
            # Any mode but the default lets take() write straight into its output.
            values.take(columns, axis=1, out=series[filled : filled + len(block)], mode="clip")
            filled += len(block)
        _remove_means(series.T)
        if self._root_weights is not None:
            series *= self._root_weights[slab][used].astype(self._dtype)
        return series.T

    def _variables(self) -> Iterator[netCDF4.Variable]:
        for path in self._job.inputs:
            with netCDF4.Dataset(path) as file:
                yield file[self._job.variable]

    def _blocks(self, slab: slice) -> Iterator[Any]:
        """Masked arrays of unpacked samples, in runs that end on chunk boundaries."""
        wanted = _READ_BYTES // (self._used[slab].size * np.dtype(self._dtype).itemsize)
        for variable in self._variables():
            chunks = variable.chunking()
            chunk = chunks[0] if isinstance(chunks, list) else 1
            steps = max(1, wanted // chunk) * chunk
            for start in range(0, len(variable), steps):
                yield variable[start : start + steps, slab]


def _latitude(file: netCDF4.Dataset, variable: netCDF4.Variable) -> Array:
    """The latitude axis, shaped to broadcast against one sample."""
    space = variable.dimensions[1:]
    for name in space:
        if getattr(file.variables.get(name), "units", "") == "degrees_north":
            return np.asarray(file[name][:]).reshape([-1 if other == name else 1 for other in space])
    raise ValueError(f"coslat weights need an axis of {variable.name} in degrees_north")
