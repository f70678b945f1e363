"""EOFs of Spark DataFrames, as DataFrames.

patterns, series, spectrum = eofkit.spark.eof(dataframe, modes=20, ranks=8)
"""

from eofkit.spark._eof import Modes, eof

__all__ = ["Modes", "eof"]
