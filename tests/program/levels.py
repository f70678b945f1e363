"""Fields on three layers."""

import numpy as np
from kit import gridded, signal

X = signal(24, 3, 5, 4)
FACES = np.array([0.0, 20, 120, 620])
NOMINAL = np.diff(FACES)[:, None, None]


def middles(faces):
    return (faces[1:] + faces[:-1]) / 2


def pairs(faces):
    return np.c_[faces[:-1], faces[1:]]


def layered(levels, x=X, **others):
    return gridded(x) | {"t": ("time z lat lon", x, {}), "z": ("z", *levels)} | others


def ocean(x=X, **others):
    levels = (middles(FACES), {"units": "m", "positive": "down", "bounds": "z_bnds"})
    return layered(levels, x, z_bnds=("z nv", pairs(FACES), {})) | others
