"""Read a command's output: whether it failed, its root cause, a category and a fingerprint."""

from lessons.parsing.categories import CATEGORIES
from lessons.parsing.diagnosis import Diagnosis, parse
from lessons.parsing.excerpts import telling_parts
from lessons.parsing.fingerprints import METHOD_VERSION

__all__ = ["CATEGORIES", "METHOD_VERSION", "Diagnosis", "parse", "telling_parts"]
