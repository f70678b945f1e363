"""The float64 answer that every tool is checked against. It shares no reading or weighting code with them."""

import h5py
import netCDF4
import numpy as np
from scipy.sparse.linalg import svds

from peers.job import Job
from peers.modes import Array, Modes

_LARGEST_RESIDUAL = 1e-11
_MOST_MODES_FOR_ARPACK = 100


def reference_modes(job: Job) -> Modes:
    a = _weighted_anomalies(job)
    if job.modes > _MOST_MODES_FOR_ARPACK:
        _, s, vt = np.linalg.svd(np.linalg.qr(a, mode="r"), full_matrices=False)
        s, vt = s[: job.modes], vt[: job.modes]
        u = a @ vt.T / s
    else:
        u, s, vt = svds(a, job.modes, tol=0, random_state=0)
    order = np.argsort(-s)
    modes = Modes(u[:, order], s[order], vt[order].T)
    residual = np.linalg.norm(a.T @ (a @ modes.v) / modes.s**2 - modes.v, axis=0).max()
    if not residual <= _LARGEST_RESIDUAL:
        raise ValueError(f"the reference's own residual is {residual:.1e}")
    return modes


def _weighted_anomalies(job: Job) -> Array:
    a: Array
    if job.is_bare_matrix:
        with h5py.File(job.inputs[0], "r") as file:
            a = np.asarray(file[job.variable], dtype=np.float64)
    else:
        a, latitude = _read_grid(job)
        if job.weights == "coslat":
            weight = np.cos(np.radians(latitude)).clip(min=0)
            a *= np.sqrt(weight / weight.sum())[:, None]
    a -= a.mean(axis=1, keepdims=True)
    return a


def _read_grid(job: Job) -> tuple[Array, Array]:
    """Points by samples, without any offset since centring removes it, and the latitude of each point."""
    parts = []
    for path in job.inputs:
        with netCDF4.Dataset(path) as file:
            variable = file[job.variable]
            variable.set_auto_scale(False)
            stored = variable[:]
            valid = stored.count(axis=0) == len(stored)
            latitude = np.broadcast_to(np.asarray(file["lat"][:])[:, None], valid.shape)[valid]
            parts.append(
                stored.data[:, valid].astype(np.float64) * float(getattr(variable, "scale_factor", 1))
            )
    return np.concatenate(parts).T, latitude
