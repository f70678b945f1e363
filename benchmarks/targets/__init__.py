"""Measures eofkit against its own targets for speed and memory."""
