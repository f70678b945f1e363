"""How near the wall time that `--explain` estimates is to the real one."""

import re
from collections.abc import Iterator
from functools import partial

from peers.workloads import WORKLOADS

from targets.figure import Figure
from targets.program import Bench, Outcome, Words


def _estimated(bench: Bench, arguments: Words) -> Outcome:
    plan = bench.launch(bench.eofkit, "eof", *arguments, "-q", "--threads", 1, "--explain")
    return Outcome(float(re.findall(r"^Time +about (\S+) s", plan, re.MULTILINE)[0]), {})


def estimate(bench: Bench) -> Iterator[Figure]:
    for words in (*([name] for name in WORKLOADS), ["ocean", "--memory", "160MiB"]):
        name, arguments = " ".join(words), [*bench.workload(words[0]), *words[1:]]
        runs = {0: partial(_estimated, bench, arguments), 1: partial(bench.eof, arguments)}
        estimated, real = bench.medians(runs).values()
        yield Figure(
            f"{name}: estimate / time", estimated.seconds / real.seconds, 1 / 1.5, 1.5, f"{estimated}, {real}"
        )
