"""Runs the functions of Tasks.java on the partitions of a DataFrame.

They take Spark's rows as the JVM holds them. Its Parquet and Arrow writers visit each number of an array
through several calls, which takes longer than the solver does.
"""

import tempfile
import threading
import zipfile
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pyspark import SparkContext, SparkFiles
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from eofkit._errors import InputError
from eofkit.spark._folder import Folder


class _Classes(NamedTuple):
    loader: Any  # Of the driver.
    jar: str  # For the executors. Spark removes it when the context stops.


# Other values refuse or shift times before 1900, as Spark 3's defaults do, or round them.
_EXACT_TIMES = {
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "INT96",
}

_compiled: "WeakKeyDictionary[SparkContext, _Classes]" = WeakKeyDictionary()
_compiling = threading.Lock()  # Spark refuses a second jar of one name.


def write_table(frame: DataFrame, folder: Folder, path: str) -> None:
    """As Parquet. Spark alone would lose the files of executors that do not share the folder."""
    _write(frame, folder, path, frame.schema, lambda new: new("RequireFolder"))


def write_blocks(frame: DataFrame, column: int, folder: Folder, path: str, schema: StructType) -> int:
    """The vectors go to the folder's input, and what BlockWriter yields to Parquet. Counts the partitions."""
    return _write(frame, folder, path, schema, lambda new: new("WriteBlock", frame._jdf.schema(), column))


def _write(frame: DataFrame, folder: Folder, path: str, schema: StructType, make: Callable[..., Any]) -> int:
    spark: Any = frame.sparkSession
    loader = _classes_for(spark).loader
    hadoop = spark._jvm.org.apache.spark.util.SerializableConfiguration(folder.hadoop)

    def new(name: str, *more: object) -> Any:
        arguments = spark.sparkContext._gateway.new_array(spark._jvm.Object, 2 + len(more))
        for position, argument in enumerate((folder.uri("input"), hadoop, *more)):
            arguments[position] = argument
        return loader.loadClass(f"eofkit.{name}").getConstructors()[0].newInstance(arguments)

    # A DataFrame keeps the first plan that it ran, so this takes a new one.
    rows = frame.alias("input")._jdf.queryExecution().toRdd().toJavaRDD().mapPartitions(make(new))
    types = spark._jvm.org.apache.spark.sql.types.DataType.fromJson(schema.json())
    passed = DataFrame(_with_exact_times(spark).internalCreateDataFrame(rows.rdd(), types, False), spark)
    try:
        passed.write.parquet(folder.uri(path), compression="snappy")
    except Exception as error:
        if "eofkit's folder is not shared" not in str(error):
            raise
        raise InputError(
            f"Spark's executors do not all see {folder.parent}. Give staging a folder that they share with "
            "the driver and the ranks."
        ) from None
    return int(rows.getNumPartitions())


def _with_exact_times(spark: SparkSession) -> Any:
    """The JVM's session, or a copy of it. A writer has no options for these settings."""
    session: Any = spark._jsparkSession
    if any(spark.conf.get(name) != value for name, value in _EXACT_TIMES.items()):
        session = session.cloneSession()
        for name, value in _EXACT_TIMES.items():
            session.conf().set(name, value)
    return session


def _classes_for(spark: SparkSession) -> _Classes:
    context = spark.sparkContext
    with _compiling:
        if context not in _compiled:
            _compiled[context] = _compile(context._jvm)
            context._jsc.addJar(_compiled[context].jar)
        return _compiled[context]


def _compile(jvm: Any) -> _Classes:
    """With the compiler that Spark makes its own code with, and so against the Spark that is running."""
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(files(__package__).joinpath("Tasks.java").read_text())
    path = f"{tempfile.mkdtemp(dir=SparkFiles.getRootDirectory())}/eofkit-tasks.jar"
    with zipfile.ZipFile(path, "w") as jar:
        for name, code in compiler.getBytecodes().items():
            jar.writestr(f"{name.replace('.', '/')}.class", code)
    return _Classes(compiler.getClassLoader(), path)
