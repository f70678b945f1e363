"""dask's svd_compressed on its threaded scheduler, with the matrix read by xarray and kept in memory."""

import dask
import dask.array
import numpy as np
from threadpoolctl import threadpool_limits

from peers.job import Job
from peers.modes import Modes
from peers.tools.in_process import run_peer
from peers.tools.labelled import open_field, root_weights

# The manual asks for power iterations when singular values decay slowly; xeofs gives dask four.
_POWER_ITERATIONS = 4


def load(job: Job) -> dask.array.Array:
    """A, in chunks of whole rows."""
    field = open_field(job)
    weights = root_weights(field, job).values.ravel()
    used = field.isel(time=0).notnull().values.ravel()
    values = field.transpose("time", ...).data.reshape(field.sizes["time"], -1)
    if not used.all():
        values = values.rechunk({1: -1}).map_blocks(
            lambda block: block.compress(used, axis=1),
            chunks=(values.chunks[0], (int(used.sum()),)),
            meta=np.empty((0, 0), values.dtype),
        )
    rows = values.T.rechunk(("auto", -1))
    means = rows.mean(axis=1, keepdims=True, dtype=np.float64).astype(rows.dtype)
    return ((rows - means) * weights[used, None]).persist()


def solve(a: dask.array.Array, job: Job) -> Modes:
    # Without QR between the iterations, float32 loses the trailing modes to rounding.
    factors = dask.array.linalg.svd_compressed(
        a, job.modes, iterator="QR", n_power_iter=_POWER_ITERATIONS, seed=0
    )
    u, s, vt = dask.compute(*factors)
    return Modes(u, s, vt.T)


if __name__ == "__main__":
    # dask runs a thread on each core, so its manual advises one BLAS thread.
    with threadpool_limits(1, user_api="blas"):
        run_peer("dask", load, solve)
