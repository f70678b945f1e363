"""How the keywords of `eofkit.spark.eof` differ from those of `eofkit.eof`."""

_NO_PATTERNS = "its patterns have no table. Write the DataFrame as Parquet, and give that to eofkit.eof."
_NO_RESUMING = "each call stages the rows anew. Write them as Parquet, and give that to the command."

# Each with the reason.
REFUSED = {
    "output": "the results are DataFrames. Save those with their write.",
    "checkpoint": _NO_RESUMING,
    "checkpoint_interval": _NO_RESUMING,
    "hilbert": _NO_PATTERNS,
    "pad": _NO_PATTERNS,
    "embed": _NO_PATTERNS,
    "comm": "it starts the ranks itself. Give ranks or launcher.",
}

# Each with its type and its help, as in _signatures.py.
OWN = {
    "ranks": ("int | None", "Run the solver as this many ranks on the driver's machine; 1 by default"),
    "launcher": (
        "str | Sequence[object] | None",
        'In place of that, the words that start the ranks, such as "srun -N 4 -n 512"',
    ),
    "staging": (
        "Path | None",
        "A folder or s3a:// prefix that the driver, the executors and the ranks all see",
    ),
}
