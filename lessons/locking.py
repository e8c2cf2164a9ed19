"""Lets one writer at a time change a line's rules and counters."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from productlines.models import ProductLine


@contextmanager
def rules_locked(line_id: int) -> Iterator[None]:
    """A transaction that holds the line's row. On SQLite every transaction is the only writer anyway."""
    with transaction.atomic():
        if transaction.get_connection().features.has_select_for_update:
            ProductLine.objects.select_for_update(no_key=True).filter(pk=line_id).values("pk").first()
        yield
