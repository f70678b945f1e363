"""Grids on the sphere, and the cells that eofkit finds in them."""

import numpy as np
from kit import eofkit, output, save, signal

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
TIME = {"time": ("time", np.arange(6.0), {"units": "days since 2001-01-01"})}


def vectors(lat, lon):
    lat, lon = np.broadcast_arrays(np.radians(lat), np.radians(lon))
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def degrees(places):
    x, y, z = np.moveaxis(places, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def unit(places):
    return places / np.linalg.norm(places, axis=-1, keepdims=True)


def globe(step):
    return np.arange(step / 2 - 90, 90, step), np.arange(step / 2, 360, step)


def on_axes(lat, lon, x=None):
    x = signal(6, len(lat), len(lon)) if x is None else x
    return TIME | {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST), "t": ("time lat lon", x, {})}


def on_cells(centres, dimensions="y x", corners=None, x=None):
    """Variables for `save`, from vectors."""
    variables = dict(TIME)
    for d, (name, units) in enumerate((("lat", NORTH), ("lon", EAST))):
        variables[name] = (dimensions, degrees(centres)[d], units)
        if corners is not None:
            variables[name] = (dimensions, degrees(centres)[d], units | {"bounds": f"{name}_bnds"})
            variables[f"{name}_bnds"] = (f"{dimensions} corner", degrees(corners)[d], {})
    x = signal(6, *centres.shape[:-1]) if x is None else x
    return variables | {"t": (f"time {dimensions}", x, {"coordinates": "lat lon"})}


def around(lattice):
    """The four corners of each cell of a lattice."""
    return np.stack(
        [
            lattice[..., :-1, :-1, :],
            lattice[..., :-1, 1:, :],
            lattice[..., 1:, 1:, :],
            lattice[..., 1:, :-1, :],
        ],
        -2,
    )


def tripolar(j, i, rows=20, columns=48):
    """Places at any indices, of a grid with a seam, and a fold at j = rows between two poles at 53°N."""
    w = np.exp((rows - j) * 0.13 + 2j * np.pi * i / columns)
    z = (w + 1 / w) / 6 * np.exp(0.3j)
    return vectors(90 - 2 * np.degrees(np.arctan(abs(z))), np.degrees(np.angle(z)))


def cube(steps):
    """Six faces of an equiangular cubed sphere, at these fractions of a side."""
    a, b = np.meshgrid(*[np.tan((np.asarray(steps) - 0.5) * np.pi / 2)] * 2)
    face = unit(np.stack([np.ones_like(a), a, b], -1))
    return np.array([np.roll(sign * face, turn, -1) for sign in (1, -1) for turn in range(3)])


def triangulated(side=4):
    """The nodes and triangles of a cubed sphere."""
    lattice = cube(np.linspace(0, 1, side + 1))
    nodes, numbers = np.unique(lattice.reshape(-1, 3).round(12) + 0.0, axis=0, return_inverse=True)
    squares = around(numbers.reshape(*lattice.shape[:-1], 1)).reshape(-1, 4)
    return nodes, np.r_[squares[:, :3], squares[:, [0, 2, 3]]]


def regridded(variables, *words, to=20, ranks=1):
    """The field on a new grid. The cells that it came from are in map.nc."""
    path = save("in.nc", variables)
    eofkit(
        "prepare",
        path,
        "-v",
        "t",
        "--to-grid",
        to,
        "--save-weights",
        "map.nc",
        *words,
        "-o",
        "out.nc",
        ranks=ranks,
    )
    return output("t")


def corners_found():
    return vectors(output("yv_a", "map.nc"), output("xv_a", "map.nc"))


def cover():
    return output("frac_b", "map.nc")
