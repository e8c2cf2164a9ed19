"""Scores on labelled sets. Each module has a `score(path)` that yields the lines of its report."""
