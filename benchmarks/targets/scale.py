"""Jobs at and beyond the limits of one machine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import h5py
import netCDF4
import numpy as np

from targets.figure import Figure
from targets.program import Bench, remove, timed


@dataclass(frozen=True)
class Job:
    """One of Gittens et al. 2016, on nodes of 32 cores."""

    rows: int
    columns: int
    nodes: int

    @property
    def ranks(self) -> int:
        return 32 * self.nodes

    def __str__(self) -> str:
        return f"{self.rows} x {self.columns} on {self.ranks}"


PUBLISHED = [*(Job(6_349_676, 46_715, nodes) for nodes in (100, 300, 500)), Job(26_542_080, 81_600, 1600)]

# What is assumed of such a cluster.
MEMORY_BYTES_PER_SECOND = 3.5e9  # For each core, when all stream.
NETWORK_BYTES_PER_SECOND = 0.25e9  # For each rank, when all send.
SECONDS_PER_HOP = 5e-6
WRITTEN_BYTES_PER_SECOND = 2e9  # To one file.
BLOCK = 8


def plans(bench: Bench) -> Iterator[Figure]:
    path = bench.scratch / "unwritten.h5"
    for job in (*PUBLISHED, Job(6_349_676, 46_715, 1600), Job(26_542_080, 81_600, 100)):
        with h5py.File(path, "w") as file:
            file.create_dataset("rows", (job.rows, job.columns), "f8")
        words = ["eof", path, "-q", "-k", 20, "--explain", "--ranks", job.ranks, "--node", "32,128G"]
        yield Figure(f"plan for {job}: seconds", timed([bench.eofkit, *words]).seconds, most=5)


def beyond_32_bits(bench: Bench) -> Iterator[Figure]:
    """It needs 10 GB of memory and of disk."""
    path = bench.synth("huge.nc", "--shape", "time=1100,lat=1000,lon=2000", "-k", 12)
    for solver in ("block", "gram", "arpack"):
        run = bench.eof([path, "-k", 5, "--solver", solver], ranks=1, threads=bench.cores)
        values = run.stats["points"] * run.stats["samples"]
        assert values > 2**31
        assert run.stats["streamed_bytes"] == 0
        with netCDF4.Dataset(bench.scratch / "modes.nc") as file:
            error = np.abs(file["eigenvalue"][:] * np.arange(1, 6) ** 1.2 - 1).max()
        detail = f"{values:.3g} values in {run.seconds:.0f} s"
        yield Figure(f"one rank, {solver}: error in the eigenvalues", float(error), most=1e-6, detail=detail)


def projection(bench: Bench) -> Iterator[Figure]:
    """Each core here runs one rank's share of a job. The counted messages are added at the assumed rates."""
    for job in PUBLISHED:
        share = math.ceil(job.rows / job.ranks)
        shape = f"time={job.columns},lat={bench.cores},lon={share}"
        path = bench.synth("share.h5", "--shape", shape, "--type", "float64", "-k", 100, "--noise", 1e-3)
        stats = bench.medians({0: partial(bench.eof, [path, "-k", 20, "--solver", "block"])})[0].stats
        remove(path)
        seconds = {phase: times["max"] for phase, times in stats["seconds"].items()}
        one_pass = 8 * share * job.columns / MEMORY_BYTES_PER_SECOND
        passes, collectives = stats["passes"], stats["solve_collectives"]
        # Each pass spreads a block of vectors, and sums one.
        messages = (
            collectives * math.log2(job.ranks) * SECONDS_PER_HOP
            + passes * 2 * 8 * BLOCK * job.columns / NETWORK_BYTES_PER_SECOND
        )
        solve = max(seconds["solve"], passes * one_pass) + messages
        detail = f"{passes} passes in {seconds['solve']:.1f} s, {collectives} collectives in {messages:.1f} s"
        yield Figure(f"{job}, projected: prepare", max(seconds["prepare"], 2 * one_pass))
        yield Figure(f"{job}, projected: solve", solve, detail=detail)
        yield Figure(
            f"{job}, projected: write", seconds["write"] + 8 * 22 * job.rows / WRITTEN_BYTES_PER_SECOND
        )
