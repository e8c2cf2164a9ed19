"""Stands in for `common.patterns`, so that the server's own redaction runs here, where there is no RE2."""

from __future__ import annotations

import re
from collections.abc import Iterable

# A list of single characters with one outside ASCII. On bytes it would match a third of that one.
_WIDE_CLASS = re.compile(r"\[([^][\\^-]*[^\x00-\x7f][^][\\^-]*)\]")


class PatternTable(list["re.Pattern[bytes]"]):
    """Compiled for UTF-8 bytes, where `\\w` and `\\b` mean ASCII as they do in RE2."""

    def __init__(self, patterns: Iterable[str]) -> None:
        spelt_out = (_WIDE_CLASS.sub(lambda wide: f"(?:{'|'.join(map(re.escape, wide[1]))})", p) for p in patterns)
        super().__init__(re.compile(pattern.encode()) for pattern in spelt_out)

    def rows_matching(self, data: bytes) -> list[int]:
        return [row for row, pattern in enumerate(self) if pattern.search(data)]
