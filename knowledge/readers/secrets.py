"""Redacts a document, where Markdown can part a secret from its label or break it up with escapes."""

import re
from functools import lru_cache

from common.redaction import redact
from knowledge.readers.tables import CELL_BORDER, TABLE

ESCAPE = re.compile(r"\\([*_<>~`$#&\[\]\\])")
# Any label that calls for a secret gets this value redacted.
PROBE = "Zq83kfW2p9Lx"
LABEL_CHARACTERS = 60


def redact_markdown(markdown: str) -> str:
    lines = [_redact_escaped(line) if "\\" in line else line for line in markdown.split("\n")]
    return TABLE.sub(_redact_table, redact("\n".join(lines)))


def _redact_escaped(line: str) -> str:
    """Only a line with a secret loses its escapes."""
    plain = ESCAPE.sub(r"\1", line)
    clean = redact(plain)
    return line if clean == plain else clean


def _redact_table(table: re.Match[str]) -> str:
    """A cell's label is its column's header and, in a table of names and values, the cell before it."""
    # Each row keeps the empty strings outside its first and last border, so that it joins up as it was.
    head, rule, *body = map(CELL_BORDER.split, table[0].split("\n"))
    columns = {column for column, label in enumerate(head) if _names_a_secret(label)}
    for row in body:
        cells = [(column, head[column]) for column in columns.intersection(range(len(row)))]
        beside = [(2, row[1])] if len(row) == 4 and _names_a_secret(row[1]) else []
        for column, label in cells + beside:
            row[column] = _redact_cell(label, row[column])
    return "\n".join("|".join(row) for row in (head, rule, *body))


@lru_cache(maxsize=1_000)
def _names_a_secret(label: str) -> bool:
    return len(label) <= LABEL_CHARACTERS and _redact_cell(label, PROBE) != PROBE


def _redact_cell(label: str, cell: str) -> str:
    lead, value = label.strip(" *`") + ": ", ESCAPE.sub(r"\1", cell.strip())
    clean = redact(lead + value).removeprefix(lead)
    return cell if clean == value else f" {clean} "
