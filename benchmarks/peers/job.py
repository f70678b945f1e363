"""What every peer is asked to do, and how it reports back."""

import argparse
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from peers.arguments import positive


@dataclass(frozen=True)
class Job:
    """The options are named as in `eofkit eof`, so one command line serves every tool."""

    inputs: list[Path]
    variable: str
    weights: str
    modes: int
    tolerance: float
    output: Path
    stats: Path | None

    @property
    def is_bare_matrix(self) -> bool:
        return self.inputs[0].suffix in (".h5", ".hdf5")

    def arguments(self) -> list[str]:
        options = {
            "--var": self.variable,
            "--weights": self.weights,
            "--modes": self.modes,
            "--tol": self.tolerance,
            "--output": self.output,
            "--stats": self.stats,
        }
        words = [word for option in options.items() if option[1] is not None for word in option]
        return [str(word) for word in (*self.inputs, *words)]


def parse_job(description: str) -> Job:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=lambda name: Path(name).absolute(),
        help="one .h5 matrix of points by samples, or NetCDF files in order of time, with time first",
    )
    parser.add_argument("-v", "--var", dest="variable", required=True, help="the variable or HDF5 path")
    parser.add_argument("--weights", choices=["none", "coslat"], default="none")
    parser.add_argument("-k", "--modes", type=positive(int), default=10)
    parser.add_argument(
        "--tol", dest="tolerance", type=positive(float), default=1e-8, help="for tools that iterate to one"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="HDF5 file for U, S and V")
    parser.add_argument("--stats", type=Path, help="JSON file for times by phase, versions and BLAS")
    job = Job(**vars(parser.parse_args()))
    if job.is_bare_matrix and (len(job.inputs) > 1 or job.weights != "none"):
        parser.error("an HDF5 matrix must be the only input, and takes no weights")
    return job


class Stats:
    """A tool's own account of its run."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[name] = time.perf_counter() - start

    def save(self, job: Job, versions: dict[str, str], blas: str) -> None:
        if job.stats:
            account = {"phases": self._seconds, "versions": versions, "blas": blas}
            job.stats.write_text(json.dumps(account, indent=2))
