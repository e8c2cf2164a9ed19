"""Lets one writer at a time change a line's rules and counters."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from django.db import transaction

from productlines.models import ProductLine

T = TypeVar("T")
_PAUSE_SECONDS = 0.01


@contextmanager
def rules_locked(line_id: int) -> Iterator[None]:
    """A transaction that holds the line's row. On SQLite every transaction is the only writer anyway."""
    with transaction.atomic():
        if transaction.get_connection().features.has_select_for_update:
            ProductLine.objects.select_for_update(no_key=True).filter(pk=line_id).values("pk").first()
        yield


def in_turns(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Batches for short transactions. SQLite's waiting writers only poll, so they need a gap to get in."""
    for start in range(0, len(items), size):
        if start:
            time.sleep(_PAUSE_SECONDS)
        yield items[start : start + size]
