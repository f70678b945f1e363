"""Horizontal grids with a smooth field, as CF files for eofkit and CDO and as SCRIP files for ESMF."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import netCDF4
import numpy as np
from peers.modes import Array

Places = tuple[Array, Array]  # Latitudes and longitudes, in degrees.
_NAMES = (("lat", "degrees_north"), ("lon", "degrees_east"))


@dataclass(frozen=True)
class Grid:
    centres: Places  # Rows by columns.
    corners: Places  # The same, by four anticlockwise.
    has_axes: bool

    @property
    def field(self) -> Array:
        """The spherical harmonic of Jones (1999), from 1 to 3."""
        latitude, longitude = np.radians(self.centres)
        values: Array = 2 + np.cos(latitude) ** 2 * np.cos(2 * longitude)
        return values

    def write(self, path: Path) -> Path:
        with netCDF4.Dataset(path, "w") as file:
            dimensions = ("lat", "lon") if self.has_axes else ("y", "x")
            lengths = (2, *self.field.shape, 2 if self.has_axes else 4)
            for name, length in zip(("time", *dimensions, "corner"), lengths, strict=True):
                file.createDimension(name, length)
            file.createVariable("time", "f8", ("time",))[:] = [0, 1]
            file["time"].units = "days since 2000-01-01"
            for (name, units), centres, corners in zip(_NAMES, self.centres, self.corners, strict=True):
                own = (name,) if self.has_axes else dimensions
                middles, bounds = centres, corners
                if self.has_axes:
                    across = int(name == "lat")
                    middles, bounds = centres.take(0, across), corners.take(0, across)[:, ::2]
                file.createVariable(name, "f8", own)[:] = middles
                file.createVariable(f"{name}_bnds", "f8", (*own, "corner"))[:] = bounds
                file[name].setncatts({"units": units, "bounds": f"{name}_bnds"})
            file.createVariable("v", "f8", ("time", *dimensions))[:] = [self.field] * 2
            if not self.has_axes:
                file["v"].coordinates = "lat lon"
        return path

    def write_scrip(self, path: Path) -> Path:
        with netCDF4.Dataset(path, "w") as file:
            for name, length in (("size", self.field.size), ("corners", 4), ("rank", 2)):
                file.createDimension(f"grid_{name}", length)
            file.createVariable("grid_dims", "i4", ("grid_rank",))[:] = self.field.shape[::-1]
            file.createVariable("grid_imask", "i4", ("grid_size",))[:] = 1
            for (name, _), centres, corners in zip(_NAMES, self.centres, self.corners, strict=True):
                file.createVariable(f"grid_center_{name}", "f8", ("grid_size",))[:] = centres.ravel()
                around = file.createVariable(f"grid_corner_{name}", "f8", ("grid_size", "grid_corners"))
                around[:] = corners.reshape(-1, 4)
                around.units = file[f"grid_center_{name}"].units = "degrees"
        return path


def _mapped(rows: int, columns: int, place: Callable[[Array, Array], Places], has_axes: bool = False) -> Grid:
    """`place` takes the parts of the way northwards and eastwards."""
    row, column = np.indices((rows, columns))
    corners = place((row[..., None] + [0, 0, 1, 1]) / rows, (column[..., None] + [0, 1, 1, 0]) / columns)
    return Grid(place((row + 0.5) / rows, (column + 0.5) / columns), corners, has_axes)


def globe(degrees: float) -> Grid:
    rows = round(180 / degrees)
    return _mapped(rows, 2 * rows, lambda north, east: (180 * north - 90, 360 * east), has_axes=True)


def tripolar(cells: float) -> Grid:
    """Confocal ellipses in the stereographic plane, from 78°S to a fold across the Arctic."""

    def place(north: Array, east: Array) -> Places:
        w = 0.25 * np.cosh(4.3 * (1 - north) + 2j * np.pi * east)
        return 90 - 2 * np.degrees(np.arctan(abs(w))), (73 + np.degrees(np.angle(w))) % 360

    rows = round((cells / 1.5) ** 0.5)
    return _mapped(rows, round(1.5 * rows), place)


def rotated(cells: float) -> Grid:
    """A global grid whose poles lie at 40°."""

    def place(north: Array, east: Array) -> Places:
        ring, tilt = np.sin(np.pi * north), np.radians(50)
        x, y, z = ring * np.cos(2 * np.pi * east), ring * np.sin(2 * np.pi * east), -np.cos(np.pi * north)
        x, z = x * np.cos(tilt) + z * np.sin(tilt), z * np.cos(tilt) - x * np.sin(tilt)
        return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)) % 360

    rows = round((cells / 2) ** 0.5)
    return _mapped(rows, 2 * rows, place)
