"""A long or a wide table, as the Parquet that the command reads."""

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import (
    BooleanType,
    DateType,
    NumericType,
    StringType,
    StructField,
    StructType,
    TimestampNTZType,
    TimestampType,
)

from eofkit._errors import InputError
from eofkit.spark._columns import TIME_NAMES, named, positions_of
from eofkit.spark._folder import Folder
from eofkit.spark._tasks import write_table

_DATED = DateType | TimestampType | TimestampNTZType
_READ = NumericType | StringType | BooleanType | _DATED


class StagedTable:
    """Evaluates the DataFrame once.

    Spark's Parquet does not record the session's time zone, so the command's rule for zones is applied here:
    times are in UTC, but if all are local midnights they keep their days.
    """

    def __init__(self, frame: DataFrame, time_dim: str, folder: Folder) -> None:
        lowered = [name.lower() for name in frame.columns]
        if twice := [name for name in frame.columns if lowered.count(name.lower()) > 1]:
            raise InputError(f"two columns are named {twice[0]}. Rename or remove one.")
        self.left_out = [one.name for one in frame.schema if not isinstance(one.dataType, _READ)]
        frame = frame.select(*(named(name) for name in frame.columns if name not in self.left_out))
        if not frame.columns:
            raise InputError("no column of the DataFrame holds numbers, or arrays or vectors of them.")
        self._folder = folder
        self._zoned_time = _zoned_time(frame, time_dim)
        self._has_local_days = False
        name = "input/table"
        write_table(frame, folder, name)
        if self._zoned_time is not None:
            staged = folder.read(name, frame.schema)
            self._has_local_days = _are_local_midnights(staged, self._zoned_time)
            if self._has_local_days:
                name = "input/days"
                days = staged.withColumn(self._zoned_time, named(self._zoned_time).cast(DateType()))
                write_table(days, folder, name)
        self.path = folder.path(name)

    def read_pcs(self, name: str) -> DataFrame:
        """If the table's times had a zone, these are the same instants, so that the two can be joined."""
        pcs = self._folder.read(name)
        time, *others = pcs.schema
        if self._zoned_time is None or time.dataType == StringType():
            return pcs
        # The latter reads as UTC.
        stored_as = TimestampNTZType() if self._has_local_days else TimestampType()
        pcs = self._folder.read(name, StructType([StructField(time.name, stored_as), *others]))
        return pcs.withColumn(time.name, named(time.name).cast(TimestampType()))


def _zoned_time(frame: DataFrame, time_dim: str) -> str | None:
    """The column that the command takes for time, if it is of timestamps with a zone."""
    fields = frame.schema.fields
    names = time_dim.split(",")[:1] if time_dim else TIME_NAMES
    chosen = [position for name in names for position in positions_of(frame, name)][:1]
    dated = [position for position, one in enumerate(fields) if isinstance(one.dataType, _DATED)]
    if not time_dim and not set(chosen) & set(dated):
        chosen = positions_of(frame, "date") or chosen or dated
    is_zoned = len(chosen) == 1 and fields[chosen[0]].dataType == TimestampType()
    return fields[chosen[0]].name if is_zoned else None


def _are_local_midnights(table: DataFrame, name: str) -> bool:
    """And not just those of UTC, which need no change."""
    time = named(name)
    is_local = time == time.cast(DateType()).cast(TimestampType())
    is_shifted = functions.unix_seconds(time) % 86400 != 0
    return all(table.select(functions.every(is_local), functions.some(is_shifted)).collect()[0])
