"""Bytes to text, in whatever encoding they were saved."""

import re

import chardet

_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")


def encoding_of(data: bytes) -> str:
    # Opening pages of ASCII would use up what chardet examines. The cut keeps UTF-16 and UTF-32 aligned.
    first = _BEYOND_ASCII.search(data)
    telling = data[max(0, first.start() // 4 * 4 - 256) :] if first else data
    found = chardet.detect(telling, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """The text without its byte order mark. Bytes that make no sense become U+FFFD."""
    return data.decode(encoding_of(data), errors="replace")
