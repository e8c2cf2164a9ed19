"""Brings the index up to SQL. With Qdrant Edge a thread of the web process does it; with a server, workers do."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from common import embedder
from common.errors import Unavailable
from common.jobs import nudge
from knowledge.models import PUBLISHED, Document, Indexed
from knowledge.retrieval.index import Index
from knowledge.retrieval.locks import lock
from knowledge.retrieval.opening import Taken, opened

logger = logging.getLogger(__name__)

DOCUMENTS_PER_STEP = 16
POLL_SECONDS = 0.05
# Syncing a busy import a few documents at a time, not one by one, leaves more of the process to requests.
REST_SECONDS = 0.25
SWEEP_SECONDS = 5.0
PATIENCE_SECONDS = 60.0

# Clear from the watcher's start until it has compared the index with SQL.
checked = threading.Event()
checked.set()


def request() -> None:
    """Ask for a sync once the transaction commits. A sweep makes up for a request that gets lost."""
    from knowledge.retrieval.tasks import sync_index

    if settings.QDRANT_URL or getattr(settings, "CELERY_TASK_ALWAYS_EAGER", False):
        nudge(sync_index)
    else:
        transaction.on_commit(_flag("wanted").touch, robust=True)


def sync(wait: bool = True, thorough: bool = False) -> bool:
    """Index what is pending, mend what is lost, remove what is gone. Says whether there was work.

    Without `wait`, a sync that is already running is left to it. `thorough` compares every point's id,
    where otherwise the counts are trusted.
    """
    from knowledge.retrieval import writing

    worked = False
    with _writer(wait) as index:
        if index is None:
            return False
        index.repair()
        if thorough or index.count() != writing.expected_points():
            writing.reconcile(index)
        checked.set()
        published = Document.objects.filter(PUBLISHED)
        gone = Indexed.objects.filter(~Exists(published.filter(pk=OuterRef("document"))))
        due: list[int] = []
        while True:
            # A new upload never waits behind a rebuild.
            if documents := list(_pending()[:DOCUMENTS_PER_STEP]):
                writing.write(index, documents)
                worked = True
            # These two look at every document, so they wait for the end of a backlog.
            if not due and len(documents) < DOCUMENTS_PER_STEP:
                while entries := list(gone[: 4 * DOCUMENTS_PER_STEP]):
                    writing.remove(index, entries)
                    worked = True
                due = list(_behind(published).values_list("pk", flat=True))
            if due:
                writing.write(index, list(published.filter(pk__in=due[-DOCUMENTS_PER_STEP:])))
                del due[-DOCUMENTS_PER_STEP:]
                worked = True
            elif len(documents) < DOCUMENTS_PER_STEP:
                break
    # A worker that found the lock taken counts on its holder to look once more.
    if settings.QDRANT_URL and _pending().exists():
        request()
    return worked


def sync_if_free() -> bool:
    """For commands: sync here, unless a running server has the embedded index and so does it itself."""
    try:
        sync()
    except Taken:
        request()
        return False
    return True


def rebuild() -> None:
    """Drop the index and fill it again from SQL, here or in the server that has it open."""
    try:
        _reset()
        sync()
    except Taken:
        _flag("reset").touch()
        _await_rebuild()


@cache
def watch() -> None:
    """In a web process: load the model and, with Qdrant Edge, keep the index open and in step."""
    embedder.start()
    if not settings.QDRANT_URL:
        checked.clear()
    threading.Thread(target=_keep_watching, name="index", daemon=True).start()


def _keep_watching() -> None:
    import_module("knowledge.retrieval.ranking")  # Or the first search would wait for it.
    trouble = ""
    with ExitStack() as held:
        index, unflushed = None, False
        while True:
            try:
                index = index or held.enter_context(opened())
                if settings.QDRANT_URL:
                    return
                _flag("wanted").unlink(missing_ok=True)
                if _flag("reset").exists():
                    _reset()
                    _flag("reset").unlink()
                if sync(thorough=bool(trouble) or not checked.is_set()):
                    unflushed = True
                    time.sleep(REST_SECONDS)
                trouble = ""
                # A flush stops searches for a moment, so it waits for a lull. Edge's log covers a kill.
                if not _await_request() and unflushed:
                    index.flush()
                    unflushed = False
            except Exception as error:
                if repr(error) != trouble:
                    logger.warning("The search index is behind, and will be tried again: %r", error)
                trouble = repr(error)
                connection.close()
                time.sleep(1)


def _await_request() -> bool:
    for _poll in range(int(SWEEP_SECONDS / POLL_SECONDS)):
        if _flag("wanted").exists() or _flag("reset").exists():
            return True
        time.sleep(POLL_SECONDS)
    return False


def _await_rebuild() -> None:
    least, deadline = None, time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.1)
        if not _flag("reset").exists():
            left = Indexed.objects.filter(state=Indexed.State.LOST).count()
            if not left:
                return
            if left != least:
                least, deadline = left, time.monotonic() + PATIENCE_SECONDS
    raise Unavailable(_("The process that has the search index open isn't rebuilding it. See the server's log."))


def _reset() -> None:
    with _writer(wait=True) as index:
        if index is not None:
            Indexed.objects.update(state=Indexed.State.LOST)
            index.reset()


@contextmanager
def _writer(wait: bool) -> Iterator[Index | None]:
    with opened() as index, lock("sync", wait) as taken:
        yield index if taken else None


def _pending() -> QuerySet[Document]:
    return Document.objects.filter(pending__isnull=False).order_by("pending")


def _behind(published: QuerySet[Document]) -> QuerySet[Document]:
    same = Indexed.objects.filter(document=OuterRef("pk"), version_key=OuterRef("live"))
    stale = Indexed.objects.filter(state__in=[Indexed.State.LOST, Indexed.State.REFILLED]).values("document")
    return published.filter(~Exists(same) | Q(pk__in=stale), pending=None).order_by()


def _flag(name: str) -> Path:
    """A file by which other processes reach the watcher, at no cost to the database."""
    return settings.DATA_DIR / f"index.{name}"
