"""The program, the library and the files that `cmake --install` leaves."""

import os
import re
from pathlib import Path

import pytest
from installation import BUILD, CMAKE, ROOT, run


@pytest.fixture(scope="module")
def consumer(prefix, tmp_path_factory):
    build = tmp_path_factory.mktemp("consumer")
    run(CMAKE, "-S", ROOT / "tests/install/consumer", "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", build)
    return build / "consumer"


@pytest.mark.parametrize("ranks", [1, 2])
def test_another_project_finds_the_planted_singular_values(consumer, ranks):
    values = [float(word) for word in run(consumer, ranks=ranks).stdout.split()]
    assert values == pytest.approx([60, 30, 20, 15, 12], rel=1e-10)


def test_another_project_needs_no_package_but_mpi(consumer):
    cache = (consumer.parent / "CMakeCache.txt").read_text()
    assert not re.search("HDF5|netcdf|LAPACK|fmt|Eigen|Boost|CLI11|CMAKE_C_COMPILER:", cache)


@pytest.mark.parametrize(("wanted", "is_accepted"), [("0.0", True), ("99", False)])
def test_a_project_may_ask_for_any_earlier_version(prefix, wanted, is_accepted):
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.21)\nproject(old CXX)\nfind_package(eofkit {wanted} REQUIRED)\n"
    )
    done = run(CMAKE, ".", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", check=False)
    assert (done.returncode == 0) == is_accepted == ("considered but not accepted" not in done.stderr)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_program_finds_planted_modes(program, ranks):
    run(program, "synth", "-o", "field.nc", ranks=ranks)
    table = run(program, "eof", "field.nc", "-k", "3", "-o", "modes.nc", ranks=ranks).stdout
    eigenvalues = [float(line.split()[1]) for line in table.splitlines()[1:]]
    assert eigenvalues == pytest.approx([mode**-1.2 for mode in (1, 2, 3)], rel=1e-5)


def test_the_program_finds_its_own_arrow(program):
    Path("in.csv").write_text("time,a,b\n1,0,0\n2,3,4\n3,-3,-4\n")
    run(program, "extract", "in.csv", "--mean", "-o", "mean.parquet")
    table = run(program, "eof", "mean.parquet", "-k", "1", "-o", "modes.nc").stdout
    assert float(table.splitlines()[1].split()[1]) == pytest.approx(3.5**2)
    assert not any("arrow" in name for name in loaded_libraries(program))


def loaded_libraries(program):
    lines = re.findall(r"(\S+) => (\S+)", run("ldd", program).stdout)
    return {name: Path(path).resolve() for name, path in lines}


def test_the_program_loads_its_own_library_and_the_dependencies_of_the_build(prefix, program):
    installed, built = loaded_libraries(program), loaded_libraries(BUILD / "bin/eofkit")
    (own,) = (name for name in built if name.startswith("libeofkit.so."))
    assert installed.pop(own).is_relative_to(prefix)
    del built[own]
    assert installed == built


def test_nothing_leads_back_to_the_checkout(prefix, program):
    texts = [path.read_text() for path in prefix.rglob("*.cmake")]
    texts += [run("readelf", "--dynamic", path).stdout for path in (program, *prefix.rglob("libeofkit*.so"))]
    for text in texts:
        assert str(ROOT) not in text
        assert str(BUILD) not in text


def test_the_links_of_the_manual_lead_somewhere(prefix):
    pages = list((prefix / "share/doc/eofkit").rglob("*.md"))
    assert len(pages) > 1
    for page in pages:
        for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), page


def test_the_job_scripts_run_the_program_on_the_path(prefix, program):
    job = {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "1", "SLURM_NTASKS": "1", "SLURM_SUBMIT_DIR": "."}
    environment = os.environ | job | {"PATH": f"{program.parent}:{os.environ['PATH']}", "EOFKIT": ""}
    common = prefix / "share/eofkit/slurm/common.sh"
    found = run("bash", "-euc", 'source "$0" && type -P "$program"', common, env=environment).stdout
    assert found == f"{program}\n"
