"""The folder through which Spark and the ranks hand each other their files."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from eofkit._errors import InputError


class Folder:
    """A new one in `parent`. It is reached through Hadoop's file systems, as the executors reach it."""

    def __init__(self, spark: SparkSession, parent: str) -> None:
        self.parent = parent
        self._spark: Any = spark
        self._root = f"{parent.rstrip('/')}/eofkit-spark-{uuid.uuid4().hex}"
        self.hadoop = self._spark._jsparkSession.sessionState().newHadoopConf()

    def uri(self, name: str) -> str:
        """As Spark names something in it. A path alone might be taken for one in HDFS."""
        return f"{'' if '://' in self._root else 'file://'}{self._root}/{name}"

    def path(self, name: str) -> str:
        """As eofkit names it."""
        return re.sub("^s3a://", "s3://", f"{self._root}/{name}")

    def read(self, name: str, schema: StructType | None = None) -> DataFrame:
        reader = self._spark.read if schema is None else self._spark.read.schema(schema)
        literal = re.sub(r"[][{}*?\\]", r"\\\g<0>", self.uri(name))  # It is no glob.
        table: DataFrame = reader.parquet(literal, datetimeRebaseMode="CORRECTED")
        return table

    def write_text(self, name: str, text: str) -> None:
        file = self._files().create(self._place(name))
        try:
            file.write(text.encode())
        finally:
            file.close()

    def create(self, is_private: bool) -> None:
        """With `input` in it. Whatever is left of it goes when the driver's JVM exits."""
        try:
            if is_private:
                os.mkdir(self._root, 0o700)
            is_made = self._files().mkdirs(self._place("input")) and self._files().deleteOnExit(
                self._place("")
            )
        except Py4JJavaError as error:
            cause = error.java_exception.getMessage()
            raise InputError(f"{self.parent}: Spark cannot make a folder here: {cause}") from None
        if not is_made:
            raise InputError(f"{self.parent}: Spark cannot make a folder here. Give staging another.")

    def remove(self, name: str = "") -> None:
        self._files().delete(self._place(name), True)

    def _place(self, name: str) -> Any:
        return self._spark._jvm.org.apache.hadoop.fs.Path(self.uri(name))

    def _files(self) -> Any:
        return self._place("").getFileSystem(self.hadoop)


@contextmanager
def staging_folder(spark: SparkSession, staging: str | os.PathLike[str] | None) -> Iterator[Folder]:
    """Its input goes at the end, and after an error all of it."""
    parent = tempfile.gettempdir() if staging is None else re.sub("^file:(//)?", "", os.fspath(staging))
    if "://" not in parent:
        parent = os.path.abspath(os.path.expanduser(parent))
    elif not parent.startswith(("s3a://", "s3://")):
        raise InputError(f"staging takes a folder that is mounted, or s3a://BUCKET/PREFIX, and not {parent}.")
    folder = Folder(spark, parent)
    folder.create(is_private=staging is None)
    try:
        yield folder
    except BaseException:
        folder.remove()
        raise
    folder.remove("input")
