"""Spark MLlib's RowMatrix.computeSVD, as a job for spark-submit:

    python3 -m zipfile -c peers.zip benchmarks/peers
    spark-submit --master MASTER --py-files peers.zip --conf spark.driver.maxResultSize=0 \\
        --conf spark.executorEnv.OPENBLAS_NUM_THREADS=1 benchmarks/peers/tools/with_spark.py \\
        /data/ocean.h5 -v rows -k 20 -o spark.h5 --stats spark.json

Every node needs NumPy, h5py, netCDF4, a native BLAS, and the inputs under the same path. The rows are
split into spark.default.parallelism partitions, and U is gathered on the driver to be written.
"""

import ctypes
import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from py4j.java_gateway import JavaObject
from pyspark import SparkContext
from pyspark.mllib.linalg import DenseVector
from pyspark.mllib.linalg.distributed import RowMatrix, SingularValueDecomposition

from peers.job import Job, Stats, parse_job
from peers.modes import Array, Modes, write_modes
from peers.sources import Source, open_source

_BLAS_PROPERTY = "dev.ludovic.netlib.blas.nativeLib"
_SLAB_BYTES = 256 << 20
_SPARK_DEFAULT_RCOND = 1e-9


def _partition_slabs(source: Source, partitions: int) -> list[list[slice]]:
    """Consecutive slabs for each partition, so that all get about the same number of points."""
    before = np.insert(np.cumsum(source.points_by_index), 0, 0)
    shares = np.linspace(0, before[-1], partitions + 1)
    edges = np.unique(np.searchsorted((before[:-1] + before[1:]) / 2, shares))

    def slabs(start: int, stop: int) -> list[slice]:
        count = math.ceil((before[stop] - before[start]) * source.samples * 8 / _SLAB_BYTES)
        cuts = np.unique(np.linspace(start, stop, count + 1).round().astype(int))
        return [slice(first, last) for first, last in pairwise(cuts.tolist())]

    return [slabs(start, stop) for start, stop in pairwise(edges)]


def in_java(matrix: RowMatrix) -> JavaObject:
    return matrix._java_matrix_wrapper._java_model


def cache_in_jvm(context: SparkContext, matrix: RowMatrix) -> None:
    """Caching the Python RDD instead would leave the JVM to unpickle every row in every product."""
    level = context._jvm.org.apache.spark.storage.StorageLevel.MEMORY_AND_DISK()
    in_java(matrix).rows().persist(level).count()


def load(context: SparkContext, job: Job) -> RowMatrix:
    """Each task reads whole time series for its own points, so nothing is shuffled.

    Dense vectors cross to the JVM as raw bytes, which is no slower than Arrow and needs no SQL session.
    """
    source = open_source(job)
    shared = context.broadcast(source)

    def read_rows(slabs: list[slice]) -> Iterator[DenseVector]:
        for slab in slabs:
            yield from map(DenseVector, np.ascontiguousarray(shared.value.anomalies(slab), dtype=np.float64))

    partitions = _partition_slabs(source, context.defaultParallelism)
    rows = context.parallelize(partitions, len(partitions)).flatMap(read_rows)
    matrix = RowMatrix(rows, int(source.points_by_index.sum()), source.samples)
    cache_in_jvm(context, matrix)
    return matrix


def solve(context: SparkContext, matrix: RowMatrix, job: Job) -> SingularValueDecomposition:
    """PySpark fixes the tolerance at 1e-10, so this calls the JVM's overload, with its other defaults."""
    iterations = max(300, 3 * job.modes)
    svd = SingularValueDecomposition(
        in_java(matrix).computeSVD(job.modes, True, _SPARK_DEFAULT_RCOND, iterations, job.tolerance, "auto")
    )
    cache_in_jvm(context, svd.U)  # U is lazy until something counts it
    return svd


def gather(svd: SingularValueDecomposition) -> Modes:
    def stack(rows: Iterable[DenseVector]) -> Iterator[Array]:
        if block := [row.toArray() for row in rows]:
            yield np.array(block)

    u = np.concatenate(svd.U.rows.mapPartitions(stack).collect())
    return Modes(u, svd.s.toArray(), svd.V.toArray())


def native_blas(context: SparkContext) -> str:
    """Describes the BLAS that the driver's JVM loaded, and refuses Spark's silent fallback to Java."""
    netlib = context._jvm.dev.ludovic.netlib
    blas = netlib.blas.BLAS.getInstance().getClass().getSimpleName()
    if blas != "JNIBLAS":
        raise RuntimeError(f"Spark fell back to {blas}: install OpenBLAS, or set {_BLAS_PROPERTY}")
    arpack = netlib.arpack.ARPACK.getInstance().getClass().getSimpleName()
    name = context._jvm.System.getProperty(_BLAS_PROPERTY, "libblas.so.3")
    return f"{_describe_library(name)} through {blas}, with {arpack}"


def _describe_library(name: str) -> str:
    library = ctypes.CDLL(name)
    if not hasattr(library, "openblas_get_corename"):
        return name
    library.openblas_get_corename.restype = ctypes.c_char_p
    return f"OpenBLAS {library.openblas_get_corename().decode()}"


def main() -> None:
    job, stats = parse_job("Leading modes by Spark MLlib"), Stats()
    with SparkContext(appName="eofkit comparison") as context:
        blas = native_blas(context)
        with stats.phase("load"):
            matrix = load(context, job)
        with stats.phase("solve"):
            svd = solve(context, matrix, job)
        with stats.phase("write"):
            write_modes(job.output, gather(svd))
        java = context._jvm.System.getProperty("java.version")
        stats.save(job, {"Spark": context.version, "Java": java}, blas)


if __name__ == "__main__":
    main()
