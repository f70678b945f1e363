"""The main function of the peers that run in one Python process."""

from collections.abc import Callable
from importlib.metadata import version
from typing import TypeVar

from threadpoolctl import threadpool_info

from peers.job import Job, Stats, parse_job
from peers.modes import Modes, write_modes

Data = TypeVar("Data")


def run_peer(package: str, load: Callable[[Job], Data], solve: Callable[[Data, Job], Modes]) -> None:
    job, stats = parse_job(f"Leading modes by {package}"), Stats()
    with stats.phase("load"):
        data = load(job)
    with stats.phase("solve"):
        modes = solve(data, job)
    with stats.phase("write"):
        write_modes(job.output, modes)
    stats.save(job, {name: version(name) for name in (package, "numpy")}, _loaded_blas())


def _loaded_blas() -> str:
    libraries = {
        f"{pool['internal_api']} {pool['version']} {pool.get('architecture', '')}".strip()
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return ", ".join(sorted(libraries))
