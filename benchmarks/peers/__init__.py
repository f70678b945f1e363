"""Runs eofkit beside Spark and the Python tools. benchmarks/compare is the way in."""
