"""Runs across the hosts of scripts/local-hosts, and the test beds themselves."""

import os
import re
import sys

import pytest
from cluster import HOSTS, assert_same_modes, field, needs_hosts, run
from kit import ROOT, eofkit, statistics

pytestmark = needs_hosts
LOCAL_HOSTS = ROOT / "scripts/local-hosts"


@pytest.mark.parametrize("solver", ["block", "gram", "arpack"])
def test_three_hosts_give_the_modes_of_one(solver):
    words = ("eof", field(), "-k", 5, "--solver", solver, "--threads", 1)
    eofkit(*words, "-o", "one.nc")
    assert statistics(*words, "-o", "three.nc", ranks=3)["ranks"] == 3
    assert_same_modes("three.nc", "one.nc")


def test_each_rank_has_a_host_and_a_network_of_its_own():
    lines = run("mpirun", "-n", 3, "sh", "-c", "echo $(hostname) $(readlink /proc/self/ns/net)").stdout
    networks = dict(line.split() for line in lines.splitlines())
    assert sorted(networks) == HOSTS
    assert len(set(networks.values())) == 3


def test_the_delay_is_added_in_each_direction():
    seconds = run(LOCAL_HOSTS, "--delay", 20, sys.executable, ROOT / "tests/cluster/round_trip.py").stdout
    assert float(seconds) >= 0.040


def test_slurm_alone_stays_on_loopback_and_leaves_nothing():
    """It runs on a fresh host that is named localhost, where all sockets and processes are its own."""
    script = """hostname localhost
        "$0" sh -c 'srun hostname; dirname $SLURM_CONF; ss --no-header --listening --tcp; exit 7'
        echo "status $?"; cat /proc/[0-9]*/comm"""
    words = ("env", "--unset=LOCAL_HOSTS", "sh", "-c", script, ROOT / "scripts/local-slurm")
    during, after = run(LOCAL_HOSTS, *words).stdout.split("status 7\n")
    assert during.startswith("localhost\n")
    assert re.findall(r"LISTEN +\d+ +\d+ +(\S+):", during) == ["127.0.0.1"] * 2
    assert not {"munged", "slurmctld", "slurmd"} & set(after.split())
    assert not os.path.exists(during.splitlines()[1])
