"""The least time that the machine's limits allow for each workload, and how near eofkit comes."""

import ctypes
import mmap
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from peers.workloads import WORKLOADS

from targets.figure import Figure
from targets.program import Bench, Outcome

_BLOCK, _BLOCK_PASSES, _BLOCK_MODES = 8, 15, 20  # What block Krylov takes to reach 1e-8 on these spectra.
_MEBIBYTE = 1 << 20


class Rates(NamedTuple):
    """FLOP/s on all cores."""

    gemm: float
    syrk: float


def floor(bench: Bench) -> Iterator[Figure]:
    tiny = bench.synth("tiny.nc", "--shape", "time=8,lat=4,lon=4")
    start = bench.medians({"tiny": partial(bench.eof, [tiny, "-k", 1])})["tiny"].seconds
    limits = bench.launch(bench.eofkit.with_name("kernel_benchmark"), "--limits")
    streaming = float(re.findall(r"streaming (\S+) GB/s", limits)[0]) * 1e9
    rates = {kind: _blas_rates(kind) for kind in ("float32", "float64")}
    for name, workload in WORKLOADS.items():
        run = bench.medians({name: partial(bench.eof, bench.workload(name))})[name]
        files = workload.inputs(bench.data)
        values = run.stats["points"] * run.stats["samples"]
        held = values * np.dtype(run.stats["held_as"]).itemsize
        terms = {
            "start": start,
            "read": _on_all_cores(bench, partial(_read, files)),
            "inflate": _inflating_seconds(bench, files, workload.variable) if name == "ocean" else 0,
            "first touch": _on_all_cores(bench, partial(_touch, held)),
            "centre": held / streaming,
            "solve": _solving_seconds(run, values, held / streaming, rates),
        }
        least = sum(terms.values())
        parts = ", ".join(f"{term} {seconds:.2f}" for term, seconds in terms.items() if seconds > 0)
        detail = f"{run}; floor {least:.2f} s: {parts}"
        yield Figure(f"{name}: time / floor", run.seconds / least, most=1.25, detail=detail)


def _blas_rates(kind: str) -> Rates:
    """The best of many tries, since a slow spell would raise the floor."""
    square = np.ones((2048, 2048), kind)
    gemm, syrk = (
        flops * len(square) ** 3 / _best_seconds(partial(np.matmul, left, square), tries=30)
        for flops, left in ((2, square), (1, square.T))
    )
    return Rates(gemm, syrk)


def _solving_seconds(run: Outcome, values: int, stream_seconds: float, rates: Mapping[str, Rates]) -> float:
    """Block Krylov or a Gram matrix, in the precision that is held, and then the modes in float64."""
    held_as = run.stats["held_as"]
    (gemm, syrk), wide_gemm = rates[held_as], rates["float64"].gemm
    modes = run.stats["modes"]
    block = _BLOCK_PASSES * modes / _BLOCK_MODES * max(stream_seconds, 4 * _BLOCK * values / gemm)
    gram = values * run.stats["samples"] / syrk
    patterns, residuals = (max(stream_seconds, flops * modes * values / wide_gemm) for flops in (2, 4))
    return float(min(block + residuals, gram + (patterns if held_as == "float64" else residuals)))


def _best_seconds(work: Callable[[], object], tries: int = 3) -> float:
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _on_all_cores(bench: Bench, share: Callable[[int, int], None]) -> float:
    """Times `share(part, parts)` on a thread for each core. Its work must release the interpreter's lock."""
    with ThreadPoolExecutor(bench.cores) as pool:
        return _best_seconds(lambda: list(pool.map(share, range(bench.cores), [bench.cores] * bench.cores)))


def _read(files: Sequence[Path], part: int, parts: int) -> None:
    """From the page cache into a buffer that stays in the processor's."""
    buffer = bytearray(_MEBIBYTE // 4)
    for path in files:
        with path.open("rb", buffering=0) as file:
            for offset in range(part * len(buffer), path.stat().st_size, parts * len(buffer)):
                file.seek(offset)
                file.readinto(buffer)


def _touch(size: int, _part: int, parts: int) -> None:
    memory = mmap.mmap(-1, size // parts, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    np.frombuffer(memory, np.uint8)[:: mmap.PAGESIZE].fill(1)


def _inflating_seconds(bench: Bench, files: Sequence[Path], variable: str) -> float:
    """libdeflate alone, on the chunks of the first file, times the number of files."""
    with h5py.File(files[0]) as file:
        array = file[variable]
        corners = ([side.start for side in chunk] for chunk in array.iter_chunks())
        chunks = [array.id.read_direct_chunk(tuple(corner))[1] for corner in corners]
        size = int(np.prod(array.chunks)) * array.dtype.itemsize
    library = ctypes.CDLL("libdeflate.so.0")
    library.libdeflate_alloc_decompressor.restype = ctypes.c_void_p

    def inflate(part: int, parts: int) -> None:
        state, output = (
            ctypes.c_void_p(library.libdeflate_alloc_decompressor()),
            ctypes.create_string_buffer(size),
        )
        for chunk in chunks[part::parts]:
            length, room = ctypes.c_size_t(len(chunk)), ctypes.c_size_t(size)
            if library.libdeflate_zlib_decompress(state, chunk, length, output, room, None) != 0:
                raise ValueError(f"{files[0]} has a chunk that does not inflate")
        library.libdeflate_free_decompressor(state)

    return len(files) * _on_all_cores(bench, inflate)
