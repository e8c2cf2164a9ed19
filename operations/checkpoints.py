"""Moves SQLite's write-ahead log into the database, so that no request's commit waits for the disk."""

import threading
import time
from contextlib import suppress

from django.db import DatabaseError, connection

EVERY_SECONDS = 1.0


def keep_checkpointing() -> None:
    """Without this thread, the commit that fills `wal_autocheckpoint` pages does the work."""
    if connection.vendor == "sqlite":
        threading.Thread(target=_checkpoint, name="checkpoints", daemon=True).start()


def _checkpoint() -> None:
    while True:
        time.sleep(EVERY_SECONDS)
        with suppress(DatabaseError), connection.cursor() as cursor:  # Writers report a full disk.
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
