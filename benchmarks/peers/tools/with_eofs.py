"""eofs, which takes a full SVD. Handing it the prepared matrix spares it several copies of the grid."""

import numpy as np
from eofs.standard import Eof

from peers.job import Job
from peers.modes import Array, Modes
from peers.sources import load_anomalies
from peers.tools.in_process import run_peer


def solve(a: Array, job: Job) -> Modes:
    solver = Eof(a.T, center=False)
    s = np.sqrt(solver.eigenvalues(neigs=job.modes) * (a.shape[1] - 1))
    return Modes(solver.eofs(neofs=job.modes).T, s, solver.pcs(npcs=job.modes) / s)


if __name__ == "__main__":
    run_peer("eofs", load_anomalies, solve)
