"""Text held in two languages: which column a line reads, and which one its plain text is written to."""

from collections.abc import Mapping
from typing import Any

STAGE_TEXTS = ("name", "instructions", "deliverable", "gate")
PIPELINE_TEXTS = ("name", "description")


def columns(*texts: str) -> tuple[str, ...]:
    return tuple(f"{text}_{suffix}" for text in texts for suffix in ("en", "zh"))


def preferred(text: str, language: str) -> tuple[str, str]:
    """A text's two columns, that of `language` first."""
    english, chinese = columns(text)
    return (chinese, english) if language.startswith("zh") else (english, chinese)


def read(row: object, text: str, language: str) -> str:
    own, other = preferred(text, language)
    return getattr(row, own) or getattr(row, other)


def to_columns(given: Mapping[str, Any], texts: tuple[str, ...], language: str) -> dict[str, Any]:
    """Move each plain text to the column of `language`, or to the other one where that is given as well.

    A text that is given at all replaces both languages, so that no outdated translation stays behind.
    """
    values = dict(given)
    for text in texts:
        own, other = preferred(text, language)
        if text in values:
            values[other if own in values else own] = values.pop(text)
        if own in values or other in values:
            values = {own: "", other: ""} | values
    return values


def from_columns(row: object, texts: tuple[str, ...], language: str) -> dict[str, str]:
    """The reverse of `to_columns`: what the line reads as plain text, and then any translation."""
    plain = {text: read(row, text, language) for text in texts}
    pairs = [preferred(text, language) for text in texts]
    translated = {other: getattr(row, other) for own, other in pairs if getattr(row, own)}
    return {name: value for name, value in (plain | translated).items() if value}
