"""scikit-learn's randomized SVD, with its default oversampling and power iterations."""

from sklearn.utils.extmath import randomized_svd

from peers.job import Job
from peers.modes import Array, Modes
from peers.sources import load_anomalies
from peers.tools.in_process import run_peer


def solve(a: Array, job: Job) -> Modes:
    u, s, vt = randomized_svd(a, job.modes, random_state=0)
    return Modes(u, s, vt.T)


if __name__ == "__main__":
    run_peer("scikit-learn", load_anomalies, solve)
