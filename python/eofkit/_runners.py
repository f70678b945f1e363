"""The three ways to run a command: in this process, with a communicator's others, or as a local MPI job."""

import atexit
import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from eofkit import _core
from eofkit.__main__ import PROGRAM
from eofkit._errors import Error, InputError, error_for
from eofkit._keywords import Settings
from eofkit._staging import Held

Hear = Callable[[bool, str], None]  # Whether it is a notice, and the text.

atexit.register(_core.stop_lone_mpi)

# Open MPI's switches: any user, any number of ranks, threads on any core, and no banner after an error.
_LOCAL_JOB = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_orte_execute_quiet": "1",
}
# With these, mpiexec would take itself for a part of the job that started the interpreter.
_OUTER_JOB = re.compile("OMPI_(?!MCA_)|OMPI_MCA_(ess|orte|pmix)|PMIX?_|HYDI_|SLURM_(?!CPUS_ON_NODE|MEM_PER_)")
_MESSAGE = re.compile(r"eofkit: (notice: |error: )?(.*)")


@dataclass
class Call:
    """A command line, and the datasets in memory that it names."""

    command: str
    operands: list[str] = field(default_factory=list)
    settings: Settings = field(default_factory=list)
    held: list[Held] = field(default_factory=list)

    def check(self) -> None:
        try:
            _core.check(*self._encoded())
        except _core.Failure as failure:
            raise _error_of(failure) from None

    def run_here(self, comm: Any, hear: Hear) -> str:
        """Returns any plan. Without a communicator, this process works alone."""
        handle = None if comm is None else comm.py2f()
        try:
            plan = _core.run(*self._encoded(), self.held, handle, lambda kind, text: hear(kind, _text(text)))
        except _core.Failure as failure:
            raise _error_of(failure) from None
        return _text(plan)

    def run_as_job(self, ranks: int, hear: Hear) -> str:
        """Returns what the program prints. The job ends with the call, however that ends."""
        launcher = [_core.mpiexec, "-host", f"localhost:{ranks}", "-n", str(ranks)]
        environment = {name: value for name, value in os.environ.items() if not _OUTER_JOB.match(name)}
        others = []
        with subprocess.Popen(
            [*launcher, PROGRAM, *self._arguments()],
            env=_LOCAL_JOB | environment | {"EOFKIT_WORDING": "keywords"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as job:
            try:
                for line in job.stdout or ():
                    message = _MESSAGE.match(line)
                    if message and message[1] != "error: ":
                        hear(message[1] is not None, message[2])
                    else:
                        others.append(line[message.start(2) :] if message else line)
            except BaseException:
                job.terminate()
                job.communicate()
                raise
        if job.returncode != 0:
            raise error_for(
                job.returncode, "".join(others).strip() or f"the job exited with {job.returncode}."
            )
        return "".join(others)

    def _encoded(self) -> tuple[str, list[bytes], list[tuple[str, bytes]]]:
        settings = [(name, os.fsencode(value)) for name, value in self.settings]
        return self.command, list(map(os.fsencode, self.operands)), settings

    def _arguments(self) -> list[str]:
        words = [self.command, *(f"--{name}={value}" for name, value in self.settings)]
        if any(name == "with" for name, _ in self.settings):  # Whatever follows that is the right field's.
            left = [f"./{path}" if path.startswith("-") else path for path in self.operands]
            return [self.command, *left, *words[1:]]
        return [*words, "--", *self.operands]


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


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _error_of(failure: _core.Failure) -> Error:
    exit_status, message = failure.args
    return error_for(exit_status, _text(message))
