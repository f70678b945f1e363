"""The tools under comparison, and the command that starts each."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from peers.job import Job
from peers.measure import Command
from peers.sources import open_source

_PACKAGE = Path(__file__).parent
_LOOPBACK = "127.0.0.1"

OPEN_MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",  # it counts cores, not hardware threads
}


@dataclass(frozen=True)
class Setup:
    eofkit: Path
    cores: list[int]
    ranks: int


def default_eofkit() -> Path:
    return Path(os.environ.get("EOFKIT", _PACKAGE.parents[1] / "build/bin/eofkit"))


def _eofkit_command(solver: str, job: Job, setup: Setup) -> Command:
    # Open MPI's own binding would move ranks off the chosen cores.
    launcher = ["mpirun", "-n", str(setup.ranks), "--bind-to", "none"] if setup.ranks > 1 else []
    options = ["--solver", solver, "--threads", str(max(1, len(setup.cores) // setup.ranks))]
    words = [*launcher, str(setup.eofkit.absolute()), "eof", *job.arguments(), *options]
    return Command(words, os.environ | OPEN_MPI_SETTINGS)


def spark_settings(cores: int, heap_bytes: int, scratch: Path) -> dict[str, Any]:
    """For one JVM on this machine."""
    return {
        "spark.master": f"local[{cores}]",
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.driver.host": _LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.log.level": "WARN",  # it would otherwise log every task of every product
        "spark.local.dir": str(scratch),
        "spark.driver.memory": f"{heap_bytes >> 20}m",
        "spark.driver.maxResultSize": 0,
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:+UseTransparentHugePages",
    }


def _spark_command(job: Job, setup: Setup) -> Command:
    """Ships the package as an archive, just as a cluster needs it. Spark uses the system's BLAS."""
    scratch = job.output.parent
    archive = shutil.make_archive(str(scratch / "peers"), "zip", _PACKAGE.parent, _PACKAGE.name)
    words = [str(Path(sys.executable).with_name("spark-submit")), "--py-files", archive]
    for name, value in spark_settings(len(setup.cores), _spark_heap_bytes(job), scratch).items():
        words += ["--conf", f"{name}={value}"]
    environment = _environment_without("PYTHONPATH", "SPARK_HOME") | {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": _LOOPBACK,
        "OPENBLAS_NUM_THREADS": "1",  # Spark runs a task on each core
    }
    return Command([*words, str(_PACKAGE / "tools/with_spark.py"), *job.arguments()], environment)


def _spark_heap_bytes(job: Job) -> int:
    """Room to cache the rows as doubles, within half of the machine's memory."""
    source = open_source(job)
    matrix_bytes = int(source.points_by_index.sum()) * source.samples * 8
    return min(3 * matrix_bytes + (1 << 30), int(psutil.virtual_memory().total) // 2)


def _python_command(module: str, job: Job, setup: Setup) -> Command:
    # A kernel pinned for an old system OpenBLAS would slow the current one that the wheels carry.
    environment = _environment_without("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") | {
        "PYTHONPATH": str(_PACKAGE.parent),
        "OPENBLAS_NUM_THREADS": str(len(setup.cores)),
    }
    return Command([sys.executable, "-m", f"peers.tools.{module}", *job.arguments()], environment)


def _environment_without(*names: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in names}


def _eofkit_account(text: str) -> dict[str, Any]:
    """Restates eofkit's --stats as the peers give theirs, taking the slowest rank in each phase."""
    stats = json.loads(text)
    seconds = {phase: spread["max"] for phase, spread in stats["seconds"].items()}
    load = sum(seconds[phase] for phase in ("open", "plan", "read", "prepare"))
    return {
        "phases": {"load": load, "solve": seconds["solve"], "write": seconds["write"]},
        "versions": {"eofkit": stats["eofkit_version"]},
        "blas": stats["blas_kernel"],
        "details": stats,
    }


@dataclass(frozen=True)
class Tool:
    command: Callable[[Job, Setup], Command]
    allowed_error: float  # relative, in any singular value; beyond it the answer is wrong
    exact: bool = True  # false for a fixed number of randomized passes
    parse_account: Callable[[str], dict[str, Any]] = json.loads


TOOLS = {
    "eofkit": Tool(partial(_eofkit_command, "auto"), 1e-6, parse_account=_eofkit_account),
    "eofkit-arpack": Tool(partial(_eofkit_command, "arpack"), 1e-6, parse_account=_eofkit_account),
    "spark": Tool(_spark_command, 1e-6),
    "numpy": Tool(partial(_python_command, "with_numpy"), 1e-4),
    "sklearn": Tool(partial(_python_command, "with_sklearn"), 0.05, exact=False),
    "xeofs": Tool(partial(_python_command, "with_xeofs"), 0.05, exact=False),
    "dask": Tool(partial(_python_command, "with_dask"), 0.05, exact=False),
    "eofs": Tool(partial(_python_command, "with_eofs"), 1e-4),
}
