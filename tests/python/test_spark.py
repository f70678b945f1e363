"""eofkit.spark against a real Spark on loopback."""

import datetime
import inspect
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import eofkit
import eofkit.spark
import numpy as np
import pandas as pd
import pytest
from pyspark import TaskContext
from pyspark.ml import linalg as ml
from pyspark.mllib import linalg as mllib
from pyspark.mllib.linalg.distributed import RowMatrix
from pyspark.sql import SparkSession, functions

POINTS, SAMPLES = 60, 24
X = 5 + np.random.default_rng(0).normal(size=(POINTS, SAMPLES)) * np.geomspace(3, 0.3, SAMPLES)
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.execution.arrow.pyspark.enabled": "false",
}


@pytest.fixture(scope="module")
def session_on(tmp_path_factory):
    """One JVM, whose context is replaced if a test needs another master."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(tmp_path_factory.mktemp("spark"))

        def session(master, **more):
            active = SparkSession.getActiveSession()
            if active is not None and active.sparkContext.master != master:
                active.stop()
            return SparkSession.builder.master(master).config(map=SETTINGS | more).getOrCreate()

        session("local[2,2]")  # A task may fail once.
        yield session
        SparkSession.getActiveSession().stop()


@pytest.fixture
def spark(session_on):
    return session_on("local[2,2]")


def vectors(spark, x=X, element="double"):
    rows = [(i, row.tolist()) for i, row in enumerate(x)]
    return spark.createDataFrame(rows, f"id long, series array<{element}>")


def columns(table, prefix, order):
    rows = sorted(table.collect(), key=lambda row: row[order])
    return np.array([[row[name] for name in table.columns if name.startswith(prefix)] for row in rows])


def eigenvalues(modes):
    return columns(modes.spectrum, "eigenvalue", "mode")[:, 0]


def check(modes, x=X, point="id", sample="sample", tolerance=1e-7):
    """The modes must rebuild the best approximation of the anomalies, point by point."""
    u, s, vt = np.linalg.svd(x - x.mean(axis=1, keepdims=True), full_matrices=False)
    patterns, series = columns(modes.eof, "eof", point), columns(modes.pc, "pc", sample)
    count = series.shape[1]
    np.testing.assert_allclose(eigenvalues(modes), s[:count] ** 2 / (x.shape[1] - 1), rtol=tolerance)
    np.testing.assert_allclose(patterns @ series.T, u[:, :count] * s[:count] @ vt[:count], atol=tolerance)


def staged():
    return sorted(path.name for path in Path().glob("eofkit-spark-*/*"))


@contextmanager
def refusal(words, error=eofkit.InputError):
    with pytest.raises(error, match=words):
        yield
    assert not list(Path().glob("eofkit-spark-*"))


def test_vectors_give_the_tables_of_the_command(spark):
    frame = vectors(spark).select("series")
    modes = eofkit.spark.eof(frame, modes=3, ranks=2, detrend=True)
    assert staged() == ["keys", "modes.parquet"]
    frame.write.parquet(os.path.abspath("rows"))
    words = ["eof", "rows", "-k", "3", "--detrend", "-o", "modes.parquet"]
    subprocess.run([sys.executable, "-m", "eofkit", *words], check=True)
    for name, table in modes._asdict().items():
        wanted = pd.read_parquet(f"modes.parquet/{name}.parquet")
        pd.testing.assert_frame_equal(pd.DataFrame(table.collect(), columns=table.columns), wanted, atol=1e-9)


def test_keys_of_any_name_and_type_come_back_without_passing_the_driver(spark):
    keys = {
        "id": "id",
        "a.b `c`": "concat('é', id)",
        "ROW": "nullif(id % 3, 0)",
        "opened": "timestamp_micros(id * 1000001)",
        "place": "named_struct('x y', id / 7, 'tags', array('a', cast(id as string)))",
        "cost": "cast(id / 8 as decimal(30, 3))",
    }
    frame = vectors(spark).select("series", *(functions.expr(sql).alias(name) for name, sql in keys.items()))
    frame = frame.repartition(7, functions.expr("id % 3"))  # Most are empty.
    modes = eofkit.spark.eof(frame, modes=3, ranks=3, staging="a b[1]")
    check(modes)
    assert modes.eof.columns == [*keys, "row_2", "eof1", "eof2", "eof3"]
    assert sorted(row[: len(keys)] for row in modes.eof.collect()) == sorted(r[1:] for r in frame.collect())
    assert "Broadcast" not in modes.eof._jdf.queryExecution().executedPlan().toString()


@pytest.mark.parametrize("kinds", [ml, mllib])
def test_dense_and_sparse_vectors_give_the_values_of_compute_svd(spark, kinds):
    x = np.where(X > 5, X, 0)
    rows = [
        (
            kinds.Vectors.sparse(SAMPLES, np.flatnonzero(row), row[row > 0])
            if i % 2
            else kinds.Vectors.dense(row),
            i,
        )
        for i, row in enumerate(x)
    ]
    frame = spark.createDataFrame(rows, ["features", "id"])
    modes = eofkit.spark.eof(frame, modes=3, anomaly="none")
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    values = np.sqrt(eigenvalues(modes) * (SAMPLES - 1))
    np.testing.assert_allclose(values, s[:3], rtol=1e-9)
    scale = np.sqrt(SAMPLES - 1)
    np.testing.assert_allclose(
        abs(columns(modes.eof, "eof", "id")) * scale / values, abs(u[:, :3]), atol=1e-7
    )
    np.testing.assert_allclose(abs(columns(modes.pc, "pc", "sample")) / scale, abs(vt[:3].T), atol=1e-7)
    if kinds is mllib:
        np.testing.assert_allclose(values, RowMatrix(frame.select("features")).computeSVD(3).s, rtol=1e-9)


@pytest.mark.parametrize(("element", "number"), [("float", float), ("int", int)])
def test_nulls_are_gaps(spark, element, number):
    x = np.round(10 * X)
    rows = [[number(value) for value in row] for row in x]
    rows[5][3] = None
    x[5, 3] = np.delete(x[5], 3).mean()
    absent = {0: None, 1: [], 20: None, 21: [], 40: [None] * SAMPLES}
    rows = [(i, absent.get(i, row)) for i, row in enumerate(rows)]
    frame = spark.createDataFrame(rows, f"id long, series array<{element}>")
    frame = frame.limit(0).union(spark.createDataFrame([(-1, None)], frame.schema)).union(frame)
    with pytest.warns(eofkit.Notice) as notices:
        modes = eofkit.spark.eof(frame, modes=2, ranks=2)
    assert not any("eofkit-spark" in str(notice.message) for notice in notices)
    assert {notice.filename for notice in notices if notice.category is eofkit.Notice} == {__file__}
    check(modes, np.delete(x, list(absent), axis=0), tolerance=1e-4 if element == "float" else 1e-7)


def test_rows_as_samples_keep_their_keys_through_a_selection(spark):
    frame = vectors(spark, X.T).withColumn("other", functions.array("id"))
    modes = eofkit.spark.eof(frame, var="Series", time_dim="00", modes=3, ranks=2, isel={0: slice(3, 20)})
    check(modes, X[:, 3:20], point="row", sample="id")
    assert sorted(row.id for row in modes.pc.collect()) == list(range(3, 20))


def test_points_keep_their_keys_through_a_selection(spark):
    modes = eofkit.spark.eof(vectors(spark), modes=3, isel={0: slice(10, 50, 2)})
    check(modes, X[10:50:2])
    assert sorted(row.id for row in modes.eof.collect()) == list(range(10, 50, 2))


def test_regridded_patterns_get_no_keys(spark):
    Path("places.csv").write_text(
        "row,lat,lon\n" + "".join(f"{i},{i // 10},{i % 10}\n" for i in range(POINTS))
    )
    with pytest.warns(eofkit.Notice, match="the other columns are not in it"):
        modes = eofkit.spark.eof(vectors(spark), modes=1, row_coords="places.csv", to_grid=2)
    assert modes.eof.columns == ["lat", "lon", "eof1"]


def test_random_rows_of_a_retried_task_are_taken_once_and_with_their_keys(spark, tmp_path):
    def draw(numbers):
        attempt = TaskContext.get().attemptNumber()
        for count, number in enumerate(numbers):
            if attempt == 0 and count == 2900:  # The JVM has written a part of its block by then.
                raise OSError("a disk failed")
            first, second = np.random.default_rng().normal(size=2).tolist()
            yield number, attempt, first, second, [first, second, -first - second] * 8
        with open(tmp_path / "evaluations", "a") as log:
            log.write("+")

    rows = spark.sparkContext.range(6000, numSlices=2).mapPartitions(draw)
    frame = spark.createDataFrame(rows, "id long, attempt int, a double, b double, series array<double>")
    modes = eofkit.spark.eof(frame, modes=2)
    found = np.array(sorted(modes.eof.select("id", "attempt", "a", "b", "eof1", "eof2").collect()))
    np.testing.assert_array_equal(found[:, :2], [(number, 1) for number in range(6000)])
    np.testing.assert_allclose(
        found[:, 4:] @ columns(modes.pc, "pc", "sample")[:2].T, found[:, 2:4], atol=1e-9
    )
    assert Path("evaluations").read_text() == "++"


@pytest.mark.parametrize(
    ("zone", "year", "hour", "old_times"),
    [("Europe/Berlin", 2001, 0, "CORRECTED"), ("America/Denver", 1851, 9, "EXCEPTION")],
)
def test_the_pcs_of_a_long_table_join_its_times(spark, zone, year, hour, old_times):
    """Local midnights on the first of a month are late on the last day of another in UTC."""
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", zone)
    for mode in ("int96RebaseModeInWrite", "datetimeRebaseModeInRead"):
        session.conf.set(f"spark.sql.parquet.{mode}", old_times)  # Spark 3's default is to refuse them.
    rows = [
        (
            f"s{point:02}",
            f"{year + step // 12}-{step % 12 + 1:02}-01 {hour:02}:00",
            float(X[point, step]),
            [1],
        )
        for point, step in np.ndindex(X.shape)
    ]
    frame = session.createDataFrame(rows, "site string, t string, `rain.mm` double, tags array<int>")
    frame = frame.select("site", functions.to_timestamp("t").alias("Valid Time"), "`rain.mm`", "tags")
    modes = eofkit.spark.eof(frame.repartition(3), var="rain.mm", modes=3, ranks=2, months=[1, 2, 3, 4, 5])
    steps = [step for step in range(SAMPLES) if step % 12 < 5]
    check(modes, X[:, steps], point="station", sample="time")
    assert modes.pc.join(frame, modes.pc.time == frame["Valid Time"]).count() == POINTS * len(steps)
    assert staged() == ["modes.parquet"]
    assert session.conf.get("spark.sql.parquet.int96RebaseModeInWrite") == old_times


def test_bad_rows_are_refused_and_leave_nothing(spark):
    frame = vectors(spark)
    shorter = "id", "if(id = 33, slice(series, 1, 20), series) as series"
    with refusal("series has vectors of 20 and of 24 values"):
        eofkit.spark.eof(frame.selectExpr(*shorter))
    with refusal("series has vectors of 5 and of 24 values"):
        eofkit.spark.eof(frame.union(vectors(spark, X[:, :5])))
    with refusal("no row with values in series"):
        eofkit.spark.eof(frame.limit(0))
    with refusal("a disk failed", Exception):
        eofkit.spark.eof(frame.where("assert_true(id < 50, 'a disk failed') is null"))
    twice = spark.createDataFrame([("a", datetime.date(2001, 1, 1), 1.0)] * 2, ["station", "date", "rain"])
    with refusal("^the DataFrame: there is more than one row for.*\n.* no numbers, text or times: probe"):
        eofkit.spark.eof(twice.selectExpr("*", "binary(uuid()) as probe"))


def test_bad_calls_are_refused_before_spark_runs(spark):
    frame = vectors(spark).where("assert_true(id < 0) is null")
    for words, keywords in {
        "no output": {"output": "modes.nc"},
        "no hilbert": {"hilbert": True},
        "ranks takes": {"ranks": 0},
        "does not go with launcher": {"ranks": 2, "launcher": "srun"},
        "starts with no program": {"launcher": "./absent -n 2"},
        "Name just one column": {"var": ["series", "absent"]},
        "anomaly": {"anomaly": "weekly"},
        "no column 'rain'": {"var": "rain"},
        "staging takes": {"staging": "hdfs://127.0.0.1/tmp"},
        "cannot make a folder": {"staging": __file__},
    }.items():
        with refusal(words):
            eofkit.spark.eof(frame, **keywords)
    with refusal("Choose one with var: series, other"):
        eofkit.spark.eof(frame.withColumn("other", frame.series))
    with refusal("Did you mean 'modes'", TypeError):
        eofkit.spark.eof(frame, k=3)
    with refusal("pyspark.sql.DataFrame", TypeError):
        eofkit.spark.eof(pd.DataFrame(X))


def test_help_lists_the_keywords():
    own, usual = (set(inspect.signature(one).parameters) for one in (eofkit.spark.eof, eofkit.eof))
    assert own - usual == {"dataframe", "launcher", "staging"}
    assert {"modes", "anomaly", "ranks"} <= own
    assert not {"output", "comm", "hilbert"} & own
    assert all(f"    {keyword} " in eofkit.spark.eof.__doc__ for keyword in own - {"dataframe"})


def test_a_plan_leaves_nothing(spark):
    frame = vectors(spark).withColumn("date", functions.current_date())
    with pytest.warns(eofkit.Notice, match="date for a key"):
        plan = eofkit.spark.eof(frame, explain=True, ranks=7)
    assert "--ntasks=7" in plan
    assert not list(Path().glob("eofkit-spark-*"))


def test_ranks_that_do_not_see_every_block_refuse(spark):
    lose_one = 'rm "$(ls eofkit-spark-*/input/[0-9]* | tail -1)" && exec "$@"'
    with refusal("block [0-9]+ is not there. Every node must see"):
        eofkit.spark.eof(vectors(spark), launcher=["sh", "-c", lose_one, "launcher"])


def test_executors_in_processes_of_their_own(session_on, tmp_path):
    spark = session_on("local-cluster[2,1,512]", **{"spark.executor.memory": "512m"})
    frame = vectors(spark).repartition(4)
    launcher = "mpiexec --allow-run-as-root --oversubscribe -host localhost:2 -n 2"
    check(eofkit.spark.eof(frame, modes=3, launcher=launcher, staging="shared"))

    # Each process takes this for another folder, as the nodes of a cluster do /tmp.
    unshared = "/proc/self/cwd/unshared"
    table = frame.selectExpr("id", "posexplode(series) as (step, value)")
    for one in (frame, table):
        with pytest.raises(eofkit.InputError, match=f"executors do not all see {unshared}"):
            eofkit.spark.eof(one, staging=unshared)
