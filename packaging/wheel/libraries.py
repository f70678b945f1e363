"""Private copies of the shared libraries that some binaries load.

auditwheel would leave out libstdc++, of which conda-forge's libraries need a newer one than RHEL 8 has. And
it renames only files: a package that loads another HDF5, ecCodes or libstdc++ globally would still take over
calls into the copies. So their symbols are renamed too.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

GLIBC = (2, 28)
LIBGCC = (7, 0, 0)  # The newest version of its symbols that manylinux_2_28 allows.

# A process has one of each: the C library, the unwinder, and the MPI that mpi4py shares.
SHARED = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv|gcc_s|mpi)\.so\..*")
# MPI's Fortran bindings, which PnetCDF names and never calls. PyPI's Open MPI has none.
UNUSED = re.compile(r"libmpi_.*")
# What Python, libeofkit and threadpoolctl look up by name.
LOOKED_UP = re.compile(r"PyInit_\w+|eofkit_arrow|openblas_[gs]et_\w+|gotoblas_dynamic_\w+")


class Binary(NamedTuple):
    copied: list[str]
    """The libraries that it names, and of which it gets private copies."""
    unused: list[str]
    defined: set[str]
    from_system: set[str]
    """Symbols that it takes from the C library or the unwinder."""


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def inspect(path: Path) -> Binary:
    """Fails if it needs a newer glibc than the wheel's tag promises."""
    needed = output_of("patchelf", "--print-needed", path).split()
    unused = [name for name in needed if UNUSED.fullmatch(name)]
    copied = [name for name in needed if name not in unused and not SHARED.fullmatch(name)]
    defined, from_system = set(), set()
    for line in output_of("nm", "--dynamic", "--portability", "--with-symbol-versions", path).splitlines():
        symbol, kind = line.split()[:2]
        if system := re.fullmatch(r"(\w+)@+(GLIBC|GCC)_([\d.]+)", symbol):
            from_system.add(system[1])
            version = tuple(map(int, system[3].split(".")))
            if system[2] == "GLIBC" and version > GLIBC:
                raise SystemExit(f"{path.name} needs {symbol}, which older systems lack.")
            # This copy keeps its symbols and is searched after the system's, so it only adds to that.
            if system[2] == "GCC" and version > LIBGCC and kind == "U" and "libgcc_s.so.1" not in copied:
                copied.append("libgcc_s.so.1")
        elif kind not in "UwvA":
            defined.add(symbol.partition("@")[0])
    return Binary(copied, unused, defined, from_system)


def closure(roots: Iterable[Path], folder: Path) -> dict[Path, Binary]:
    """The roots, and all that they load from the folder and that is not shared. The keys are no links."""
    found: dict[Path, Binary] = {}
    waiting = list(roots)
    while waiting:
        if (path := waiting.pop().resolve(strict=True)) not in found:
            found[path] = inspect(path)
            waiting += [folder / name for name in found[path].copied]
    return found


def private_name(library: Path) -> str:
    return library.resolve().name.replace(".so", "-eofkit.so", 1)


def bundle(roots: dict[Path, Path], source: Path, target: Path, run_paths: dict[Path, str]) -> list[Path]:
    """Copies each root to its value, and what they load from `source` into `target`. Returns all originals.

    `run_paths` gives that of each folder that a copy lies in.
    """
    binaries = closure(roots, source)
    copies = {path: target / private_name(path) for path in binaries}
    copies |= {path.resolve(): copy for path, copy in roots.items()}
    # A program defines the variables of libraries that it uses, MPI's among them.
    private = {name for path, binary in binaries.items() if ".so" in path.name for name in binary.defined}
    private -= {name for binary in binaries.values() for name in binary.from_system}
    eccodes_interface = set(re.findall(r"\bcodes_\w+", output_of("strings", source / "libeofkit.so")))
    private = {name for name in private - eccodes_interface if not LOOKED_UP.fullmatch(name)}

    with tempfile.NamedTemporaryFile("w") as renaming, ThreadPoolExecutor() as pool:
        renaming.writelines(f"{name} {name}.eofkit\n" for name in private)
        renaming.flush()

        def copy(path: Path) -> None:
            own = copies[path]
            own.parent.mkdir(parents=True, exist_ok=True)
            output_of("strip", "--strip-unneeded", "-o", own, path)
            edits = [["--rename-dynamic-symbols", renaming.name]]
            for name in binaries[path].copied:
                edits[0] += ["--replace-needed", name, private_name(source / name)]
            edits += [["--remove-needed", name] for name in binaries[path].unused]
            if ".so" in path.name:
                edits.append(["--set-soname", private_name(path)])
            # Unlike a RUNPATH, an RPATH comes before the LD_LIBRARY_PATH of another MPI's module.
            edits.append(["--force-rpath", "--set-rpath", run_paths[own.parent]])
            for edit in edits:
                output_of("patchelf", *edit, own)
            own.chmod(0o755)

        list(pool.map(copy, binaries))
    return list(binaries)
