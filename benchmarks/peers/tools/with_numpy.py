"""Hand-tuned NumPy and SciPy, in the source's precision: a Gram matrix for few samples, else ARPACK."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from peers.job import Job
from peers.modes import Array, Modes
from peers.sources import load_anomalies
from peers.tools.in_process import run_peer

# Near this size a Gram matrix costs as much as ARPACK's sixty or so passes over memory.
_MOST_SAMPLES_FOR_GRAM = 4000


def _right_vectors(a: Array, job: Job) -> Array:
    """Ascending by singular value."""
    samples = a.shape[1]
    vectors: Array
    if samples <= _MOST_SAMPLES_FOR_GRAM:
        gram = (a.T @ a).astype(np.float64)  # NumPy sees the symmetry and calls syrk
        _, vectors = eigh(gram, subset_by_index=(samples - job.modes, samples - 1), overwrite_a=True)
    else:
        product = LinearOperator((samples, samples), matvec=lambda x: a.T @ (a @ x), dtype=a.dtype)
        _, vectors = eigsh(product, job.modes, tol=max(job.tolerance, float(np.finfo(a.dtype).eps)), rng=0)
    return vectors


def solve(a: Array, job: Job) -> Modes:
    v = np.ascontiguousarray(_right_vectors(a, job)[:, ::-1], dtype=a.dtype)
    u = a @ v
    s = np.sqrt(np.einsum("ij,ij->j", u, u, dtype=np.float64))
    u /= s.astype(a.dtype)
    return Modes(u, s, v)


if __name__ == "__main__":
    run_peer("scipy", load_anomalies, solve)
