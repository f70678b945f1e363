"""Submitting jobs, and comparing what they write."""

import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from kit import ROOT, eofkit, output

HOSTS = os.environ.get("LOCAL_HOSTS", "").split()
NODES = 2 if HOSTS else 1
needs_hosts = pytest.mark.skipif(not HOSTS, reason="namespaces cannot be made without privilege")


def run(*words, status=0, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def field(shape="time=60,depth=3,lat=20,lon=30", *options):
    eofkit("synth", "-o", "field.nc", "--shape", shape, "--land", 0.3, "--noise", 0.5, *options)
    return "field.nc"


def assert_same_modes(path, reference, tolerance=1e-6):
    np.testing.assert_allclose(output("eigenvalue", path), output("eigenvalue", reference), rtol=1e-9)
    for name in ("eof", "pc"):
        expected = output(name, reference)
        np.testing.assert_allclose(output(name, path), expected, atol=tolerance * np.nanmax(np.abs(expected)))


class Job:
    """A shipped script, submitted for two ranks: on two nodes, if there are that many."""

    def __init__(self, script, *arguments, options=("--ntasks=2",)):
        path = ROOT / f"slurm/{script}.sbatch"
        self.id = run("sbatch", "--parsable", f"--nodes={NODES}", *options, path, *arguments).stdout.strip()
        self.results = Path(f"eofkit-{self.id}")

    @property
    def log(self):
        path = Path(f"eofkit-{self.id}.log")
        return path.read_text() if path.exists() else ""

    def __getitem__(self, key):
        return re.search(rf"\b{key}=(\S+)", run("scontrol", "show", "job", self.id).stdout)[1]

    def has_ended(self):
        return self["JobState"] in ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL")

    def wait_until(self, condition, interval=0.3):
        deadline = time.monotonic() + 300
        while not condition():
            assert not self.has_ended() or condition(), self.log
            assert time.monotonic() < deadline, self.log
            time.sleep(interval)

    def finish(self, status=0):
        self.wait_until(self.has_ended)
        assert self["ExitCode"] == f"{status}:0", self.log
        return self

    def signal(self, name, *options):
        run("scancel", f"--signal={name}", *options, self.id)
