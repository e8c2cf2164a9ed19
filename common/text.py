"""Measuring, cutting and quoting users' text."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BACKTICKS = re.compile("`{3,}")


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 can't hold."""
    return _UNSTORABLE.sub("", text)


def estimate_tokens(text: str) -> int:
    """About four ASCII characters to a token, and a token for any other character."""
    plain = len(text.encode("ascii", "ignore"))
    return (plain + 3) // 4 + len(text) - plain


def fenced(text: str, label: str = "text") -> str:
    """A Markdown code block whose fence is longer than any that the text could close it with."""
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=2) + 1)
    return f"{fence}{label}\n{text}\n{fence}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
