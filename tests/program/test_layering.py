"""The rules of docs/architecture.md, checked on the source's own lines."""

import re

from kit import ROOT

FILES = {"parallel", "cf", "storage", "dataset"}
NUMERICS = {"parallel", "linalg"}
MAY_USE = {
    "core": set(),
    "parallel": set(),
    "cf": set(),
    "plan": set(),
    "storage": {"parallel"},
    "dataset": FILES,
    "read": FILES | {"plan"},
    "linalg": {"parallel"},
    "matrix": NUMERICS,
    "prepare": NUMERICS | {"matrix", "cf"},
    "solve": NUMERICS | {"matrix"},
    "modes": NUMERICS,
    "output": FILES | NUMERICS | {"modes"},
    "report": FILES | NUMERICS | {"modes", "output"},
}
MAY_USE["workflow"] = set(MAY_USE)


def included_folders(folder):
    sources = list(folder.rglob("*.[ch]pp"))
    assert sources
    return {name for source in sources for name in re.findall(r'#include "(\w+)/', source.read_text())}


def test_modules_include_only_what_they_may():
    modules = {path.name: path for path in (ROOT / "src").iterdir() if path.is_dir()}
    assert set(modules) == set(MAY_USE)
    for name, path in modules.items():
        assert included_folders(path) <= MAY_USE[name] | {name, "core", "eofkit"}, name


def test_the_program_and_the_public_headers_see_nothing_private():
    assert included_folders(ROOT / "apps") == included_folders(ROOT / "include") == {"eofkit"}


def test_the_library_leaves_mpi_to_its_caller():
    for source in (ROOT / "src").rglob("*.[ch]pp"):
        assert not re.search(r"\bMPI_COMM_WORLD|MPI_Init(_thread)?\(|MPI_Finalize\(", source.read_text()), (
            source
        )
