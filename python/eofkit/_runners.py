"""The three ways to run a command: in this process, with a communicator's others, or as a local MPI job."""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from eofkit import _core
from eofkit._errors import Error, error_for
from eofkit._keywords import Settings
from eofkit._mpi import Launch, without_banner
from eofkit._progress import progress_bar
from eofkit._staging import Held

Hear = Callable[[bool, str], None]  # Whether it is a notice, and the text.

_MESSAGE = re.compile(r"eofkit: (notice: |error: |progress: )?(.*)")
_MPI_LOG = re.compile(r"\[[\w.-]+:\d+\] ")  # Its host and process.


@dataclass
class Call:
    """A command line, and the datasets in memory that it names."""

    command: str
    operands: list[str] = field(default_factory=list)
    settings: Settings = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    shows_progress: bool | None = None

    def check(self) -> None:
        try:
            _core.check(*self._encoded())
        except _core.Failure as failure:
            raise _error_of(failure) from None

    def run_here(self, comm: Any, hear: Hear) -> str:
        """Returns any plan. Without a communicator, this process works alone."""
        handle = None if comm is None else comm.py2f()
        try:
            with progress_bar(self.shows_progress) as show:
                plan = _core.run(
                    *self._encoded(),
                    self.held,
                    handle,
                    lambda kind, text: hear(kind, _text(text)),
                    lambda activity, fraction: show(_text(activity), fraction),
                )
        except _core.Failure as failure:
            raise _error_of(failure) from None
        return _text(plan)

    def run_as_job(self, launch: Launch, hear: Hear) -> str:
        """Returns what the program prints. The job ends with the call, however that ends."""
        others, has_own_error = [], False
        with (
            progress_bar(self.shows_progress) as show,
            subprocess.Popen(
                [*launch.words, *self._arguments()],
                env=launch.environment | {"EOFKIT_WORDING": "keywords"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            ) as job,
        ):
            try:
                for line in job.stdout or ():
                    message = _MESSAGE.match(line)
                    if message and message[1] == "progress: ":
                        fraction, activity = message[2].split(" ", 1)
                        show(activity, float(fraction))
                    elif message and message[1] != "error: ":
                        hear(message[1] is not None, message[2])
                    else:
                        has_own_error |= message is not None
                        others.append(line[message.start(2) :] if message else line)
            except BaseException:
                job.terminate()
                job.communicate()
                raise
        if has_own_error or job.returncode == 0:  # Otherwise MPI's log may be all that names the cause.
            others = [line for line in others if not _MPI_LOG.match(line)]
        if job.returncode != 0:
            raise error_for(
                job.returncode, without_banner("".join(others)) or f"the job exited with {job.returncode}."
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


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _error_of(failure: _core.Failure) -> Error:
    exit_status, message = failure.args
    return error_for(exit_status, _text(message))
