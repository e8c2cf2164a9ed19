"""Keeps the telling parts of an output of any size, in bounded memory."""

from __future__ import annotations

import re

HEAD, MIDDLE, TAIL = 16_000, 32_000, 48_000
_ERROR = re.compile(rb"Traceback \(|Error\b|Exception\b|error[:\[ ]|panic|FAIL")


class Excerpt:
    """The start, the end, and what surrounds the errors between them."""

    def __init__(self, data: bytes = b"") -> None:
        self.head = self.middle = self.tail = b""
        self.cut = False
        self.add(data)

    def add(self, data: bytes) -> None:
        room = HEAD - len(self.head)
        self.head += data[:room]
        pending = self.tail + data[room:]
        dropped, self.tail = pending[:-TAIL], pending[-TAIL:]
        self.cut = self.cut or bool(dropped)
        place = 0
        while len(self.middle) < MIDDLE and (found := _ERROR.search(dropped, place)):
            start = max(place, found.start() - 1000)
            place = found.end() + 3000
            self.middle += b"\n...\n" + pending[start:place]

    def text(self) -> str:
        gap = self.middle[:MIDDLE] + b"\n...\n" if self.cut else b""
        return (self.head + gap + self.tail).decode(errors="replace")
