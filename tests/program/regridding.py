"""Fields on grids of latitude and longitude, and their exact conservative means on others."""

import netCDF4
import numpy as np
from analysis import UNITS, monthly_times
from kit import save


def globe(degrees, west=0.0):
    return np.arange(degrees / 2 - 90, 90, degrees), west + np.arange(degrees / 2, 360, degrees)


def edges(centres):
    half = (centres[1] - centres[0]) / 2
    return np.sort([centres - half, centres + half], axis=0)


def areas(axes):
    return np.diff(np.sin(np.radians(edges(axes[0]))), axis=0).T + 0 * axes[1]


def conservative(x, source, target, least=0.5):
    """Over the last two axes."""

    def shares(new, old):
        overlap = np.minimum.outer(new[1], old[1]) - np.maximum.outer(new[0], old[0])
        return overlap.clip(0) / (new[1] - new[0])[:, None]

    rows = shares(*(np.sin(np.radians(edges(axes[0]))) for axes in (target, source)))
    columns = sum(shares(edges(target[1]), edges(source[1]) + turn) for turn in (-360, 0, 360)).T
    cover = rows @ np.isfinite(x) @ columns
    return rows @ np.nan_to_num(x) @ columns / np.where(cover > max(1e-12, least - 1e-9), cover, np.nan)


def field(path, x, axes, order="time lat lon", time=None, calendar="standard", depth=None, **options):
    """x(time[, depth], lat, lon), stored in another order, in `chunks`, or with its places as `cells`."""
    usual = ["time", *(["depth"] if depth is not None else []), "lat", "lon"]
    time = monthly_times(len(x), calendar) if time is None else time
    variables = {
        "time": ("time", time, {"units": UNITS, "calendar": calendar}),
        "lat": ("lat", axes[0], {"units": "degrees_north"}),
        "lon": ("lon", axes[1], {"units": "degrees_east"}),
    }
    if depth is not None:
        variables["depth"] = ("depth", np.array(depth, float), {"units": "m", "positive": "down"})
    dimensions, stored = order.split(), x.transpose([usual.index(name) for name in order.split()])
    attributes = {"units": options.get("units", "K")}
    if options.get("cells"):
        south_north, west_east = (
            edges(axes[0]).T[:, None, [0, 0, 1, 1]],
            edges(axes[1]).T[None, :, [0, 1, 1, 0]],
        )
        centres = np.meshgrid(*axes, indexing="ij")
        for name, middle, corners in zip(
            ("lat", "lon"), centres, np.broadcast_arrays(south_north, west_east), strict=False
        ):
            variables[name] = ("cell", middle.ravel(), variables[name][2] | {"bounds": f"{name}_bounds"})
            variables[f"{name}_bounds"] = ("cell corner", corners.reshape(-1, 4), {})
        dimensions, stored = [*dimensions[:-2], "cell"], stored.reshape(*stored.shape[:-2], -1)
        attributes["coordinates"] = "lat lon"
    save(path, variables)
    with netCDF4.Dataset(path, "a") as file:
        chunks = options.get("chunks")
        variable = file.createVariable(
            options.get("name", "t"), x.dtype, dimensions, chunksizes=chunks, zlib=bool(chunks), complevel=1
        )
        variable.setncatts(attributes)
        variable[:] = np.ma.masked_invalid(stored)
        file.setncatts(options.get("attributes", {}))
    return path
