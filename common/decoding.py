"""Bytes to text, in whatever encoding they were saved."""

import chardet


def encoding_of(data: bytes) -> str:
    # All of it is examined: the first Chinese character may come after pages of ASCII.
    found = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """The text without its byte order mark. Bytes that make no sense become U+FFFD."""
    return data.decode(encoding_of(data), errors="replace")
