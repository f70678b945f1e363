"""A DataFrame with a column of arrays or vectors, as a bare matrix whose rows have keys."""

import json
from itertools import accumulate
from typing import NamedTuple

from pyspark.ml.linalg import VectorUDT
from pyspark.mllib.linalg import VectorUDT as MllibVectorUDT
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import (
    ArrayType,
    DataType,
    DoubleType,
    FloatType,
    IntegerType,
    LongType,
    NumericType,
    StructField,
    StructType,
)

from eofkit._errors import Error, InputError
from eofkit.spark._columns import unused
from eofkit.spark._folder import Folder
from eofkit.spark._tasks import write_blocks


class _Receipt(NamedTuple):
    """What the task of a partition wrote. See BlockWriter in Tasks.java."""

    attempt: int
    absent: int
    rows: int
    length: int
    other_length: int


def holds_vectors(kind: DataType) -> bool:
    is_array = isinstance(kind, ArrayType) and isinstance(kind.elementType, NumericType)
    return is_array or isinstance(kind, VectorUDT | MllibVectorUDT)


class StagedVectors:
    """Evaluates the DataFrame once. Each task writes a block of the matrix, and a part of a table of keys.

    Spark commits that part for one attempt at the task alone, and a receipt in it names that attempt's block.
    So retries and speculation can neither repeat a row nor part it from its keys. The driver reads only the
    receipts, one for each partition.
    """

    def __init__(self, frame: DataFrame, column: int, folder: Folder) -> None:
        keys = list(frame.schema)
        vectors = keys.pop(column)
        self._names = [key.name for key in keys]
        self._stored_names = [f"key{number}" for number in range(len(keys))]
        schema = StructType(
            [
                *(
                    StructField(name, key.dataType)
                    for name, key in zip(self._stored_names, keys, strict=True)
                ),
                StructField("partition", IntegerType()),
                StructField("index", LongType()),
                StructField("receipt", StructType([StructField(n, LongType()) for n in _Receipt._fields])),
            ]
        )
        element = getattr(vectors.dataType, "elementType", DoubleType())
        if element not in (FloatType(), DoubleType()):
            frame = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
            frame = frame.withColumn(f"c{column}", frame[column].cast(ArrayType(DoubleType())))

        partitions = write_blocks(frame, column, folder, "keys", schema)
        self._keys = folder.read("keys", schema)
        receipts = self._collect_receipts(partitions)
        self._first_rows = list(accumulate((one.absent + one.rows for one in receipts), initial=0))
        listing = {  # See io/stores/row_blocks.hpp.
            "eofkit_row_blocks": 1,
            "name": vectors.name.replace("/", "_") or "values",
            "type": "float32" if element == FloatType() else "float64",
            "columns": _common_length(receipts, vectors.name),
            "blocks": [
                block
                for one in receipts
                for block in ({"rows": one.absent}, {"file": str(one.attempt), "rows": one.rows})
            ],
        }
        folder.write_text("input/blocks.json", json.dumps(listing))
        self.path = folder.path("input/blocks.json")

    @property
    def has_keys(self) -> bool:
        return bool(self._names)

    def with_keys(self, table: DataFrame) -> DataFrame:
        """Puts them before a table whose first column numbers the rows. Its own names give way to theirs."""
        if not self.has_keys:
            return table
        first_rows = ",".join(f"{row}L" for row in self._first_rows)
        number = functions.expr(f"array({first_rows})[partition] + index")
        keys = self._keys.where("receipt is null").select(*self._stored_names, number.alias(table.columns[0]))
        # Without the hint Spark would broadcast one side, which takes it through the driver.
        joined = keys.hint("shuffle_hash").join(table, table.columns[0])
        names = [unused(name, self._names) for name in table.columns]
        return joined.select(*self._stored_names, *table.columns).toDF(*self._names, *names)

    def _collect_receipts(self, partitions: int) -> list[_Receipt]:
        found = sorted(self._keys.where("receipt is not null").select("partition", "receipt").collect())
        if [row.partition for row in found] != list(range(partitions)):
            raise Error(
                f"the driver sees {len(found)} parts of the DataFrame's {partitions}. Give staging a folder "
                "that all nodes share, and that nothing else writes to."
            )
        return [_Receipt(*row.receipt) for row in found]


def _common_length(receipts: list[_Receipt], name: str) -> int:
    lengths = sorted({length for one in receipts for length in (one.length, one.other_length) if length > 0})
    if not lengths:
        raise InputError(f"the DataFrame has no row with values in {name}.")
    if len(lengths) > 1:
        raise InputError(
            f"{name} has vectors of {lengths[0]} and of {lengths[-1]} values. Fill gaps with nulls or NaN."
        )
    return lengths[0]
