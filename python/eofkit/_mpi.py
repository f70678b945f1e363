"""The MPI library that eofkit uses: how a job is started with it, and whose communicators it takes."""

import atexit
import os
import re
from typing import Any, NamedTuple

from eofkit import _core
from eofkit._errors import Error, InputError

atexit.register(_core.stop_lone_mpi)

# The build gives paths that are absolute, or relative to this package.
PROGRAM = os.path.join(os.path.dirname(__file__), _core.program)
MPIEXEC = os.path.join(os.path.dirname(__file__), _core.mpiexec)

# Open MPI's switches: any user, any number of ranks, threads on any core, and no banner after an error.
# Version 5 reads those of PRTE.
_LOCAL_JOB = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_orte_execute_quiet": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
# Version 5 has no switch against this.
_BANNER = re.compile(r"-+\n\w+ detected that one or more processes exited with non-zero.*?\n-+$", re.S | re.M)
# With these, mpiexec would take itself for a part of the job that started the interpreter.
_OUTER_JOB = re.compile(
    "(OMPI|PRTE)_(?!MCA_)|OMPI_MCA_(ess|orte|pmix)|PMIX?_|HYDI_|SLURM_(?!CPUS_ON_NODE|MEM_PER_)"
)


class Launch(NamedTuple):
    """What starts the ranks of the program. The command and its options follow the words."""

    words: list[str]
    environment: dict[str, str]


def local_job(ranks: int) -> Launch:
    environment = {name: value for name, value in os.environ.items() if not _OUTER_JOB.match(name)}
    words = [MPIEXEC, "-host", f"localhost:{ranks}", "-n", str(ranks), PROGRAM]
    return Launch(words, _LOCAL_JOB | environment)


def without_banner(output: str) -> str:
    """What a failed job printed, less the launcher's remark that it failed."""
    return _BANNER.sub("", output).strip()


def check_communicator(comm: Any) -> None:
    """A handle from another MPI library would crash this one."""
    if not hasattr(comm, "py2f"):
        raise TypeError(f"comm takes an mpi4py communicator, and not this {type(comm).__name__}.")
    from mpi4py import MPI

    if MPI.Is_finalized() or not MPI.Is_initialized():
        raise Error("MPI is not running.")
    own = _core.mpi_library()
    if not _core.is_mpi_running() or MPI.Get_library_version().rstrip("\0") != own:
        raise Error(f"mpi4py does not use eofkit's MPI library, {own.splitlines()[0]}. Build both with one.")
    if not isinstance(comm, MPI.Comm) or comm == MPI.COMM_NULL or comm.Is_inter():
        raise InputError("comm must be an intracommunicator that this process belongs to.")
