"""Spark and eofkit read each other's Parquet."""

import datetime
import subprocess
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from peers.launch import default_eofkit
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession, functions

_STATIONS, _DAYS = 6, 30
_DATES = [datetime.datetime(2001, 1, 1) + datetime.timedelta(day) for day in range(_DAYS)]


@pytest.fixture(scope="module")
def spark() -> Iterator[SparkSession]:
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def _eofkit(*words: object) -> None:
    subprocess.run([str(word) for word in (default_eofkit(), *words)], check=True)


def test_spark_and_eofkit_read_each_other(spark: SparkSession, tmp_path: Path) -> None:
    rows = spark.range(_STATIONS * _DAYS, numPartitions=2).selectExpr(
        f"concat('s', id % {_STATIONS}) as station",
        f"timestamp_seconds(978307200 + 86400 * (id div {_STATIONS})) as time",
        "sin(id * id) as rain",
    )
    x = np.sin(np.arange(_STATIONS * _DAYS) ** 2).reshape(_DAYS, _STATIONS)
    x -= x.mean(axis=0)
    eigenvalues = np.linalg.svd(x, compute_uv=False) ** 2 / (_DAYS - 1)

    rows.write.partitionBy("station").parquet(str(tmp_path / "long"))
    rows.write.csv(str(tmp_path / "text"), header=True)
    series = functions.expr("array_sort(collect_list(struct(time, rain))).rain")
    vectors = rows.groupBy("station").agg(array_to_vector(series).alias("features"))
    vectors.write.parquet(str(tmp_path / "vectors"), compression="zstd")
    for table in ("long", "text", "vectors"):
        _eofkit("eof", tmp_path / table, "-k", 3, "-o", tmp_path / "modes.nc")
        with netCDF4.Dataset(tmp_path / "modes.nc") as modes:
            np.testing.assert_allclose(modes["eigenvalue"][:], eigenvalues[:3], rtol=1e-9)

    _eofkit("eof", tmp_path / "long", "-k", _STATIONS, "-o", tmp_path / "modes.parquet")
    eof, pc, spectrum = (
        spark.read.parquet(str(tmp_path / f"modes.parquet/{name}.parquet")).collect()
        for name in ("eof", "pc", "spectrum")
    )
    assert [row.station for row in eof] == [f"s{number}" for number in range(_STATIONS)]
    assert [row.time for row in pc] == _DATES
    np.testing.assert_allclose([row.eigenvalue for row in spectrum], eigenvalues, rtol=1e-9)
    np.testing.assert_allclose(
        np.array([row[1:] for row in pc]) @ np.array([row[1:] for row in eof]).T, x, atol=1e-9
    )
