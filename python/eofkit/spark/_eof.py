"""One call: the executors stage the DataFrame, the ranks analyse it, and Spark reads their tables."""

import inspect
import os
import re
import shlex
import shutil
import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from pyspark import SparkContext
from pyspark.sql import DataFrame

from eofkit import _core
from eofkit._errors import Error, InputError, Notice
from eofkit._job import Text
from eofkit._keywords import settings_for
from eofkit._mpi import PROGRAM, Launch, local_job
from eofkit._runners import Call
from eofkit._signatures import Keyword, documented, keywords_of
from eofkit.spark._columns import TIME_NAMES, positions_of, usual_form
from eofkit.spark._folder import Folder, staging_folder
from eofkit.spark._keywords import OWN, REFUSED
from eofkit.spark._table import StagedTable
from eofkit.spark._vectors import StagedVectors, holds_vectors

_OUTPUT = "modes.parquet"


class Modes(NamedTuple):
    """The three tables of `eofkit eof -o modes.parquet`. They stay valid while the Spark session runs."""

    eof: DataFrame
    """For each used point: its keys or coordinates, and eof1, eof2, ..."""
    pc: DataFrame
    """For each sample: its time or number, and pc1, pc2, ..."""
    spectrum: DataFrame
    """For each mode: its eigenvalue, variance_fraction, errors and residual."""


@overload
def eof(dataframe: DataFrame, *, explain: Literal[True], **options: object) -> str: ...
@overload
def eof(dataframe: DataFrame, *, explain: Literal[False] = False, **options: object) -> Modes: ...
def eof(dataframe: DataFrame, **options: Any) -> Modes | str:
    """The EOFs of a DataFrame of vectors, or of a long or wide table, as DataFrames.

        patterns, series, spectrum = eofkit.spark.eof(dataframe, modes=20, ranks=8)

    A row's array or vector is a point's series, and its other columns come back with the patterns. With
    `time_dim=0` it is a sample, and they come back with the PCs. No row passes through the driver.
    """
    notices: list[str] = []
    try:
        return _Analysis(dataframe, options, notices).run()
    finally:
        for notice in notices:
            warnings.warn(notice, Notice, stacklevel=2)


def _show_keywords(function: Callable[..., object]) -> None:
    """To `help`, and to completion in notebooks."""
    keywords = {name: one for name, one in keywords_of("eof", _core.options).items() if name not in REFUSED}
    keywords |= {name: Keyword(*one) for name, one in OWN.items()}
    function.__doc__ = documented(inspect.getdoc(function) or "", keywords)
    signature = inspect.signature(function)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=keyword.annotation)
        for name, keyword in keywords.items()
    ]
    vars(function)["__signature__"] = signature.replace(
        parameters=[signature.parameters["dataframe"], *added]
    )


_show_keywords(eof)


class _Analysis:
    def __init__(self, frame: DataFrame, options: dict[str, Any], notices: list[str]) -> None:
        """Refuses what is wrong before Spark runs anything."""
        _check_frame(frame)
        keywords = {name: value for name, value in options.items() if value is not None}
        for name, reason in REFUSED.items():
            if keywords.get(name, False) is not False:
                raise InputError(f"eofkit.spark takes no {name}: {reason}")
        for name in {"report", "stats", "scratch"} & set(keywords):
            keywords[name] = os.path.expanduser(keywords[name])
        self._frame = frame
        self._notices = notices
        self._is_quiet = keywords.pop("quiet", True) is not False
        self._shows_progress = keywords.pop("progress", None)
        self._staging = keywords.pop("staging", None)
        ranks = None if keywords.get("explain") else keywords.pop("ranks", None)  # A plan starts only one.
        self._launch = _launch_for(ranks, keywords.pop("launcher", None))
        self._keywords = keywords
        self._settings = settings_for("eof", keywords)
        self._time_dim = dict(self._settings).get("time-dim", "")
        self._time_axis = int(self._time_dim) if re.fullmatch(r"[+-]?\d+", self._time_dim) else None
        self._column = self._vector_column()
        if self._column is not None:
            self._settings = [setting for setting in self._settings if setting[0] != "var"]
        self._call("input", _OUTPUT).check()

    def run(self) -> Modes | str:
        spark = self._frame.sparkSession
        with staging_folder(spark, self._staging) as folder, _cancelled_on_error(spark.sparkContext):
            staged: StagedTable | StagedVectors = (
                StagedTable(self._frame, self._time_dim, folder)
                if self._column is None
                else StagedVectors(self._frame, self._column, folder)
            )
            try:
                plan = self._solve(staged.path, folder)
            except InputError as error:
                if isinstance(staged, StagedTable) and staged.left_out:
                    error.add_note(
                        f"These columns hold no numbers, text or times: {', '.join(staged.left_out)}."
                    )
                raise
            if self._keywords.get("explain"):
                folder.remove()
                return Text(plan)
            patterns, spectrum = (folder.read(f"{_OUTPUT}/{name}.parquet") for name in ("eof", "spectrum"))
            if isinstance(staged, StagedTable):
                return Modes(patterns, staged.read_pcs(f"{_OUTPUT}/pc.parquet"), spectrum)
            return self._with_keys(Modes(patterns, folder.read(f"{_OUTPUT}/pc.parquet"), spectrum), staged)

    def _call(self, source: str, output: str) -> Call:
        return Call(
            "eof", [source], [*self._settings, ("output", output)], shows_progress=self._shows_progress
        )

    def _vector_column(self) -> int | None:
        """None for a long or a wide table."""
        fields = self._frame.schema.fields
        vectors = [position for position, field in enumerate(fields) if holds_vectors(field.dataType)]
        if names := [value for name, value in self._settings if name == "var"]:
            chosen = [position for name in names for position in positions_of(self._frame, name)]
            if vectors and not chosen:
                raise InputError(f"there is no column {names[0]!r}. It has {', '.join(self._frame.columns)}.")
            if not set(chosen) & set(vectors):
                return None
            if len(chosen) > 1 or len(names) > 1:
                raise InputError("a column of vectors is a matrix by itself. Name just one column with var.")
            return chosen[0]
        names_time = self._time_dim and self._time_axis is None
        if not vectors or names_time or "point_dim" in self._keywords:
            return None
        if len(vectors) > 1:
            choices = ", ".join(fields[position].name for position in vectors)
            raise InputError(f"the DataFrame has several columns of vectors. Choose one with var: {choices}.")
        keys = [field.name for position, field in enumerate(fields) if position != vectors[0]]
        times = [name for name in keys if usual_form(name) in TIME_NAMES]
        if times and not self._time_dim:
            self._notices.append(
                f"each row's {fields[vectors[0]].name} is taken for a point's series, and {times[0]} for a "
                "key. If each row is a sample, give time_dim=0. For a long table, name its values with var."
            )
        return vectors[0]

    def _solve(self, source: str, folder: Folder) -> str:
        """Returns any plan. Messages speak of the DataFrame, and not of the files that stand for it."""
        staged = re.escape(folder.path("input"))
        pattern = re.compile(rf"(?:([Tt])he table |table )?{staged}[\w/.-]*\w( and [\d,]+ more files?)?")

        def reworded(text: str) -> str:
            return pattern.sub(lambda found: f"{found[1] or 't'}he DataFrame", text)

        def hear(is_notice: bool, text: str) -> None:
            if is_notice:
                self._notices.append(reworded(text))
            elif not self._is_quiet:
                print(f"eofkit: {reworded(text)}", file=sys.stderr)

        try:
            return reworded(self._call(source, folder.path(_OUTPUT)).run_as_job(self._launch, hear))
        except Error as error:
            error.args = (reworded(str(error)),)
            raise

    def _with_keys(self, modes: Modes, vectors: StagedVectors) -> Modes:
        field, number = ("pc", "sample") if self._time_axis == 0 else ("eof", "row")
        table = getattr(modes, field)
        if table.columns[0] == number:
            return modes._replace(**{field: vectors.with_keys(table)})
        if vectors.has_keys:
            self._notices.append(
                f"{field} is by {table.columns[0]} and not by row, so the other columns are not in it."
            )
        return modes


@contextmanager
def _cancelled_on_error(context: SparkContext) -> Iterator[None]:
    """After Ctrl-C, Spark's jobs would otherwise go on writing."""
    tag = f"eofkit-{uuid.uuid4().hex}"
    context.addJobTag(tag)
    try:
        yield
    except BaseException:
        context.cancelJobsWithTag(tag)
        raise
    finally:
        context.removeJobTag(tag)


def _check_frame(frame: object) -> None:
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise InputError(
            "Spark Connect gives no access to the executors. Use a classic session, or write the DataFrame "
            "as Parquet and give that to eofkit.eof."
        )
    if not isinstance(frame, DataFrame):
        raise TypeError(f"eofkit.spark takes a pyspark.sql.DataFrame, and not this {type(frame).__name__}.")
    if frame.isStreaming:
        raise InputError("a streaming DataFrame has no last row. Give a batch of it.")


def _launch_for(ranks: int | None, launcher: str | Sequence[object] | None) -> Launch:
    """Even one rank is a process of its own, so that the driver never holds the rows."""
    if launcher is None:
        if ranks is not None and not (isinstance(ranks, int | np.integer) and ranks >= 1):
            raise InputError("ranks takes a whole number from 1 up.")
        return local_job(int(ranks or 1))
    if ranks is not None:
        raise InputError("ranks does not go with launcher, whose own words give their number.")
    words = shlex.split(launcher) if isinstance(launcher, str) else [str(word) for word in launcher]
    if not words or shutil.which(words[0]) is None:
        raise InputError(f"launcher is {launcher!r}, which starts with no program that the driver can run.")
    return Launch([*words, PROGRAM], dict(os.environ))
