"""The rules of docs/architecture.md, checked on the source's own lines."""

import re

from kit import ROOT

FILES = {"parallel", "cf", "spec", "io", "regrid", "dataset"}
NUMERICS = {"parallel", "linalg"}
MAY_USE = {
    "core": set(),
    "parallel": set(),
    "cf": set(),
    "spec": {"cf"},
    "io": {"parallel"},
    "regrid": {"parallel", "cf"},
    "dataset": FILES,
    "transform": FILES | {"linalg"},
    "load": FILES | {"transform"},
    "linalg": {"parallel"},
    "matrix": NUMERICS,
    "solve": NUMERICS | {"matrix"},
    "methods": NUMERICS | {"matrix", "solve"},
    "results": FILES | NUMERICS | {"transform", "methods"},
    "runtime": FILES | NUMERICS | {"load", "results"},
}
MAY_USE["analysis"] = set(MAY_USE)
MAY_USE["commands"] = set(MAY_USE)


def included_folders(folder):
    sources = list(folder.rglob("*.[ch]pp"))
    assert sources
    return {name for source in sources for name in re.findall(r'#include "(\w+)/', source.read_text())}


def test_modules_include_only_what_they_may():
    modules = {path.name: path for path in (ROOT / "src").iterdir() if path.is_dir()}
    assert set(modules) == set(MAY_USE)
    for name, path in modules.items():
        assert included_folders(path) <= MAY_USE[name] | {name, "core", "eofkit"}, name


def test_plans_need_neither_files_nor_mpi():
    includes = "".join(source.read_text() for source in (ROOT / "src/load/plan").iterdir())
    assert set(re.findall(r'#include "([\w/]+)/', includes)) == {"core", "load/plan"}


def test_no_folder_is_a_hall_of_files():
    for folder in (path for path in (ROOT / "src").rglob("*") if path.is_dir()):
        assert sum(path.is_file() for path in folder.iterdir()) <= 25, folder


def test_the_program_and_the_public_headers_see_nothing_private():
    assert included_folders(ROOT / "apps/eofkit") == included_folders(ROOT / "include") == {"eofkit"}


def test_messages_leave_the_spelling_of_options_to_the_front_end():
    spelt = re.compile(r'(?:input_error|failure|phrase|notice|info)\((?:\s*"(?:[^"\\]|\\.)*")+')
    of_other_programs = {"--low", "--high", "--cpus-per-task", "--bind-to"}
    for source in (ROOT / "src").rglob("*.[ch]pp"):
        flags = re.findall(r"--[a-z][a-z-]*", "".join(spelt.findall(source.read_text())))
        assert set(flags) <= of_other_programs, source


def test_the_library_leaves_mpi_to_its_caller():
    for source in (ROOT / "src").rglob("*.[ch]pp"):
        assert not re.search(r"\bMPI_COMM_WORLD|MPI_Init(_thread)?\(|MPI_Finalize\(", source.read_text()), (
            source
        )
