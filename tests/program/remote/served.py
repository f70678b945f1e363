"""Inputs for the servers, and faults for them to show."""

import random
import threading

import netCDF4
import numpy as np
from kit import eofkit, signal
from servers import Reply


def field(path, x, chunks=None, format="NETCDF4", start=0):
    with netCDF4.Dataset(path, "w", format=format) as file:
        axes = {
            "time": (start + np.arange(len(x)), "days since 2001-01-01"),
            "lat": (np.linspace(-80, 80, x.shape[1]), "degrees_north"),
            "lon": (np.arange(x.shape[2]) * 360 / x.shape[2], "degrees_east"),
        }
        for name, (values, units) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", (name,))[:] = values
            file[name].units = units
        file.createVariable("t", x.dtype, tuple(axes), chunksizes=chunks)[:] = x
    return path


def in_every_format(shape=(40, 30, 60), chunks=(5, 15, 30)):
    """Returns the values, and the names."""
    x = signal(*shape)
    names = [
        field("chunked.nc", x, chunks),
        field("plain.nc", x),
        field("classic.nc", x, format="NETCDF3_CLASSIC"),
    ]
    for version in (2, 3):
        names.append(f"v{version}.zarr")
        layout = "time={},lat={},lon={}".format(*chunks)
        eofkit("rechunk", "plain.nc", "--chunks", layout, "--zarr-format", version, "-o", names[-1])
    return x, names


def unreliable(seed, share=0.1):
    """A `tamper` that spoils a share of the replies, in every way that calls for another try."""
    dice, lock = random.Random(seed), threading.Lock()

    def tamper(request, serve):
        with lock:
            fault = dice.choice(("busy", "broken", "cut", "mute", "short")) if dice.random() < share else None
        if fault in ("busy", "broken"):
            return Reply(503 if fault == "busy" else 500, {})
        reply = serve()
        if fault == "short" and reply.status == 206:
            reply.body = reply.body[:-1]
        elif fault:
            reply.cut = len(reply.body) // 2 if fault == "cut" and reply.body else -1
        return reply

    return tamper
