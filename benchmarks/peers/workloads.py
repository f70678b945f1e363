"""The workloads: their shapes, their storage, and how to generate them."""

import math
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np

from peers.job import Job
from peers.modes import Array

CACHE = Path(os.environ.get("EOFKIT_PEERS_CACHE", Path.home() / ".cache/eofkit/peers"))
MODES = 20
TOLERANCE = 1e-8


class _Signal:
    """Random series whose eigenvalues fall as i^-1.2, above a floor of white noise."""

    _PLANTED_MODES = 300
    _NOISE = 0.3

    def __init__(self, samples: int) -> None:
        self.random = np.random.default_rng(0)
        modes = min(self._PLANTED_MODES, samples)
        basis, _ = np.linalg.qr(self.random.normal(size=(samples, modes)))
        amplitudes = np.sqrt(samples / np.arange(1, modes + 1) ** 1.2)
        self._components = (basis * amplitudes).astype(np.float32)

    def draw(self, points: int) -> Array:
        """Samples by points, at points not drawn before."""
        loadings = self.random.standard_normal((self._components.shape[1], points), np.float32)
        values: Array = self._components @ loadings
        values += self._NOISE * self.random.standard_normal(values.shape, np.float32)
        return values


def _shrunk(length: int, scale: float, least: int) -> int:
    """One side of the matrix. Both sides shrink alike, so that its size goes as `scale`."""
    return max(least, round(length * math.sqrt(scale)))


def _add_axis(file: netCDF4.Dataset, name: str, values: Array, **attributes: str) -> None:
    file.createDimension(name, None if name == "time" else len(values))
    axis = file.createVariable(name, np.float64, (name,))
    axis.setncatts(attributes)
    axis[:] = values


def _add_map_axes(file: netCDF4.Dataset, latitudes: Array, longitudes: int) -> None:
    _add_axis(file, "lat", latitudes, units="degrees_north")
    _add_axis(file, "lon", np.linspace(0, 360, longitudes, endpoint=False), units="degrees_east")


def _write_ocean(folder: Path, scale: float) -> None:
    files, levels, latitudes = 4, 20, 180
    months, longitudes = _shrunk(120, scale, least=30), _shrunk(288, scale, least=2)
    signal = _Signal(files * months)
    patch = 6  # land comes in squares of this many cells, and spreads with depth
    seabed = np.kron(signal.random.random((latitudes, longitudes)), np.ones((patch, patch)))
    seabed = seabed[:latitudes, :longitudes]
    field = np.empty((files * months, levels, latitudes, longitudes), np.float32)
    land_value = np.float32(1e20)
    for level, land_fraction in enumerate(np.linspace(0.30, 0.49, levels)):
        water = 15 + signal.draw(seabed.size).reshape(-1, *seabed.shape)
        field[:, level] = np.where(seabed < land_fraction, land_value, water)
    for number, steps in enumerate(np.split(np.arange(len(field)), files)):
        with netCDF4.Dataset(folder / f"{number}.nc", "w", format="NETCDF4") as file:
            _add_axis(file, "time", 30 * steps, units="days since 1980-01-16", calendar="360_day")
            _add_axis(file, "depth", np.geomspace(10, 2100, levels), units="m", positive="down")
            _add_map_axes(file, np.linspace(-89.5, 89.5, latitudes), longitudes)
            file.createVariable(
                "v",
                np.float32,
                ("time", "depth", "lat", "lon"),
                compression="zlib",
                complevel=1,
                shuffle=True,
                chunksizes=(1, 1, latitudes, longitudes),
                fill_value=land_value,
            )[:] = field[steps]


def _write_matrix(points: int, samples: int, folder: Path, scale: float) -> None:
    points, samples = _shrunk(points, scale, least=300), _shrunk(samples, scale, least=240)
    block = 15_000_000 // samples
    signal = _Signal(samples)
    with h5py.File(folder / "ocean.h5", "w") as file:
        rows = file.create_dataset("rows", (points, samples), np.float64)
        for start in range(0, points, block):
            count = min(block, points - start)
            rows[start : start + count] = 280 + signal.draw(count).T.astype(np.float64)


def _write_daily(folder: Path, scale: float) -> None:
    years, days, latitudes = _shrunk(40, scale, least=2), 365, np.linspace(90, 20, 71)
    longitudes = _shrunk(360, scale, least=2)
    field = _Signal(years * days).draw(len(latitudes) * longitudes).reshape(-1, len(latitudes), longitudes)
    for year, steps in enumerate(np.split(np.arange(len(field)), years)):
        with netCDF4.Dataset(folder / f"{year:02}.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
            _add_axis(file, "time", steps, units="days since 2000-01-01", calendar="noleap")
            _add_map_axes(file, latitudes, longitudes)
            packed = file.createVariable("v", np.int16, ("time", "lat", "lon"))
            packed.scale_factor = np.float32(0.001)
            packed[:] = field[steps]


@dataclass(frozen=True)
class Workload:
    name: str
    variable: str
    weights: str
    write: Callable[[Path, float], None]
    modes: int = MODES
    data_of: str = ""  # Another workload, whose files this one uses.

    @property
    def folder(self) -> str:
        return self.data_of or self.name

    def generate_if_absent(self, root: Path, scale: float) -> None:
        """The folder appears only once it is complete, so an interrupted run leaves nothing to reuse."""
        if (root / self.folder).exists():
            return
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as staging:
            folder = Path(staging, self.folder)
            folder.mkdir()
            self.write(folder, scale)
            folder.rename(root / self.folder)

    def inputs(self, root: Path) -> list[Path]:
        files = sorted(
            path for path in (root / self.folder).absolute().iterdir() if path.suffix in (".nc", ".h5")
        )
        if not files:
            raise ValueError(f"{root / self.folder} holds no .nc or .h5 file")
        return files

    def job(self, root: Path, scratch: Path) -> Job:
        output, stats = scratch / "modes.h5", scratch / "stats.json"
        return Job(self.inputs(root), self.variable, self.weights, self.modes, TOLERANCE, output, stats)


_write_cfsr = partial(_write_matrix, 200_800, 1477)
WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("ocean", "v", "coslat", _write_ocean),
        Workload("cfsr", "rows", "none", _write_cfsr),
        Workload("daily", "v", "coslat", _write_daily),
        Workload("long", "rows", "none", partial(_write_matrix, 6400, 46_715)),
        Workload("many", "rows", "none", _write_cfsr, modes=200, data_of="cfsr"),
    )
}
