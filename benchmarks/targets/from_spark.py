"""eofkit.spark beside RowMatrix.computeSVD, from a cached DataFrame of `cfsr` to results that Spark holds."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pyarrow as pa
from peers.launch import spark_settings
from peers.tools import with_spark
from peers.workloads import WORKLOADS
from pyspark.ml.functions import array_to_vector
from pyspark.mllib.linalg.distributed import RowMatrix
from pyspark.mllib.util import MLUtils
from pyspark.sql import DataFrame, SparkSession

from targets.figure import Figure, speed_up
from targets.program import Bench, Outcome, median_of

_WORKLOAD = WORKLOADS["cfsr"]
_ROWS_IN_BATCH = 500


def _cached_rows(spark: SparkSession, path: Path, points: int) -> DataFrame:
    """An id and a vector, in a partition for each core, which is what suits computeSVD best."""

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with h5py.File(path) as file:
            for batch in batches:
                first = batch["id"][0].as_py()
                rows = file["rows"][first : first + len(batch)]
                offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
                yield pa.record_batch(
                    [batch["id"], pa.ListArray.from_arrays(offsets, rows.ravel())], ["id", "row"]
                )

    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", _ROWS_IN_BATCH)
    arrays = spark.range(points).mapInArrow(read, "id long, row array<double>")
    frame = MLUtils.convertVectorColumnsFromML(arrays.select("id", array_to_vector("row").alias("features")))
    frame.cache().count()
    return frame


def _by_eofkit(frame: DataFrame, bench: Bench) -> Outcome:
    import eofkit.spark

    start = time.perf_counter()
    modes = eofkit.spark.eof(
        frame, modes=_WORKLOAD.modes, anomaly="none", ranks=bench.cores, staging=bench.scratch
    )
    called = time.perf_counter() - start
    patterns, series, spectrum = (table.localCheckpoint() for table in modes)
    seconds = time.perf_counter() - start
    eigenvalues = np.array([row.eigenvalue for row in spectrum.orderBy("mode").collect()])
    stats = {"values": np.sqrt(eigenvalues * (series.count() - 1)), "rows": patterns.count(), "call": called}
    return Outcome(seconds, stats)


def _by_spark(frame: DataFrame, bench: Bench, shape: tuple[int, int]) -> Outcome:
    """With eofkit's tolerance, which is looser than Spark's own."""
    context = frame.sparkSession.sparkContext
    start = time.perf_counter()
    matrix = RowMatrix(frame.select("features"), *shape)
    with_spark.cache_in_jvm(context, matrix)
    solving = time.perf_counter()
    svd = with_spark.solve(context, matrix, _WORKLOAD.job(bench.data, bench.scratch))
    end = time.perf_counter()
    for held in (matrix, svd.U):
        with_spark.in_java(held).rows().unpersist(True)
    return Outcome(end - start, {"values": svd.s.toArray(), "solve": end - solving})


def from_spark(bench: Bench) -> Iterator[Figure]:
    """Neither centres the rows. The two take turns, after one on a few rows that warms up the JVM."""
    (path,) = bench.files(_WORKLOAD.name)
    with h5py.File(path) as file:
        points, samples = file["rows"].shape
    heap_bytes = 4 * points * samples * 8 + (1 << 30)  # For the DataFrame and the RDD, with room to spare.
    settings = spark_settings(bench.cores, heap_bytes, bench.scratch) | {
        "spark.ui.showConsoleProgress": "false",
    }
    environment = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    with patch.dict(os.environ, environment):
        spark = SparkSession.builder.config(map=settings).getOrCreate()
    with spark:
        blas = with_spark.native_blas(spark.sparkContext)
        few = _cached_rows(spark, path, points // 20)
        _by_eofkit(few, bench), _by_spark(few, bench, (points // 20, samples)), few.unpersist(True)
        frame = _cached_rows(spark, path, points)
        turns = [
            (_by_eofkit(frame, bench), _by_spark(frame, bench, (points, samples)))
            for _ in range(bench.repeats)
        ]

    ours, theirs = (median_of(runs) for runs in zip(*turns, strict=True))
    solve = median_of([Outcome(run.stats["solve"], {}) for _, run in turns])
    yield speed_up("DataFrame: speed-up on computeSVD", ours, theirs, least=3)
    detail = f"{ours}, {solve}; {blas}"
    yield Figure(
        "DataFrame: the same, if its RDD is already cached", solve.seconds / ours.seconds, detail=detail
    )
    yield Figure("DataFrame: seconds until the call returns", ours.stats["call"])
    error = float(abs(ours.stats["values"] / theirs.stats["values"] - 1).max())
    yield Figure("DataFrame: difference in the singular values", error, most=1e-8)
    yield Figure("DataFrame: rows without a pattern", abs(points - ours.stats["rows"]), most=0)
