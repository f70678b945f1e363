"""Runs in the background, and their checkpoints."""

import os
import signal
import subprocess
import time
from pathlib import Path

from kit import command

KEEP = ("--checkpoint", "kept", "--checkpoint-interval", 0)


def checkpoints(pattern="checkpoint-*"):
    return sorted(Path("kept").glob(pattern))


def saves():
    return max((int(path.name.split("-")[1]) for path in checkpoints()), default=0)


class Run:
    """A job in the background, whose ranks can be signalled."""

    def __init__(self, *words, ranks=1):
        self.process = subprocess.Popen(
            command(*words, ranks=ranks), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        )

    def ranks(self):
        def family(process):
            try:
                children = "".join(
                    path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children")
                )
                name = Path(f"/proc/{process}/comm").read_text().strip()
            except OSError:
                return []
            return (
                [process]
                if name == "eofkit"
                else [rank for child in children.split() for rank in family(int(child))]
            )

        return family(self.process.pid)

    def wait_until(self, condition):
        """Returns False if the job ends first."""
        while self.process.poll() is None:
            if condition():
                return True
            time.sleep(0.001)
        return False

    def send(self, number, choose=lambda ranks: ranks):
        for rank in choose(self.ranks()):
            try:
                os.kill(rank, number)
            except ProcessLookupError:
                continue

    def end(self):
        try:
            self.messages = self.process.communicate(timeout=60)[1]
        finally:
            self.process.kill()
        return self.process.returncode


def stopped(*words, after, ranks=1, number=signal.SIGUSR1):
    """Signals one rank, once `after()` holds."""
    run = Run(*words, ranks=ranks)
    assert run.wait_until(after)
    run.send(number, lambda all_ranks: all_ranks[-1:])
    assert run.end() == 75, run.messages
    assert run.messages.count("Run the same command to resume") == 1
