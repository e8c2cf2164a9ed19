"""Writes documents into the index and takes them out, in an order that a kill at any point can't spoil.

New points go in first, then one transaction records them and sets the version live, then old points go. So a kill
leaves at worst points that nothing refers to, which search ignores and `reconcile` removes.
"""

import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from django.db import transaction
from django.db.models import Sum

from common import embedder
from common.prepared import insert
from knowledge.models import Chunk, Document, Indexed, Vocabulary
from knowledge.retrieval.index import Index
from knowledge.retrieval.points import KEY, VECTOR, DocumentPoints, dense_name
from knowledge.retrieval.vocabulary import recounted
from knowledge.states import go_live

T = TypeVar("T")
# Edge holds the GIL while it writes, so searches get their turn between small batches.
POINTS_PER_WRITE = 16


def write(index: Index, documents: Sequence[Document]) -> None:
    """Index each document's pending version, or else its live one."""
    before = {entry.document_id: entry for entry in Indexed.objects.filter(document__in=documents)}
    after = [_write_points(index, document, before.get(document.pk)) for document in documents]
    vocabularies = _recount(after, list(before.values()))
    with transaction.atomic():
        _record(after, list(before.values()), vocabularies)
        overtaken = {row.pk for row in documents if row.pending_id and not go_live(row.pk, row.pending_id)}
    for document, entry in zip(documents, after, strict=True):
        if document.pk in overtaken:
            continue
        if document.pk in before:
            _delete(index, list(set(_keys(before[document.pk].points)) - set(_keys(entry.points))))
        if document.pending_id and document.live_id:
            Chunk.objects.filter(version__document=document, version__lt=document.pending_id).delete()


def remove(index: Index, entries: Sequence[Indexed]) -> None:
    _record([], entries, _recount([], entries))
    _delete(index, [key for entry in entries for key in _keys(entry.points)])


def expected_points() -> int:
    return sum(n or 0 for n in Vocabulary.objects.aggregate(Sum("documents"), Sum("chunks")).values())


def reconcile(index: Index) -> None:
    """Delete the points that SQL doesn't know, and mark the documents whose points are missing."""
    strays = set(index.ids())
    lost = []
    for entry, points in Indexed.objects.values_list("pk", "points"):
        keys = _keys(points)
        if not strays.issuperset(keys):
            lost.append(entry)
        strays.difference_update(keys)
    _delete(index, list(strays))
    for batch in _batches(lost, 500):
        Indexed.objects.filter(pk__in=batch).update(state=Indexed.State.LOST)


def _write_points(index: Index, document: Document, before: Indexed | None) -> Indexed:
    version = document.pending_id or document.live_id or 0
    chunks = list(Chunk.objects.filter(version=version).order_by("position"))
    points = DocumentPoints(chunks, {"line": document.line_id, "base": document.base_id, "document": document.pk})
    model = embedder.name() if all(chunk.model == embedder.name() for chunk in chunks) else ""
    vector = next((chunk.vector for chunk in chunks if chunk.vector and chunk.model == embedder.name()), None)
    intact = before is not None and before.state == Indexed.State.CURRENT and before.model == model
    if vector and dense_name() not in index.dense_names():
        # After a change of model and back, entries still name vectors that the index has dropped.
        Indexed.objects.filter(model=embedder.name(), state=Indexed.State.CURRENT).update(state=Indexed.State.REFILLED)
        index.use_dense(dense_name(), len(vector) // VECTOR.itemsize)
        intact = False
    there = set(_keys(before.points)) if before and intact else set()
    for batch in _batches([chunk for chunk in chunks if chunk.key not in there], POINTS_PER_WRITE):
        index.upsert([points.chunk_point(chunk) for chunk in batch])
    index.upsert([points.document_point()])
    sample = "".join(chunk.text for chunk in chunks[:: len(chunks) // 8 + 1])
    return Indexed(
        line_id=document.line_id,
        document=document,
        version_key=version,
        model=model,
        foreign=embedder.foreign_share(sample) >= embedder.FOREIGN,
        points=np.array(points.keys, KEY).tobytes(),
        terms=points.spread().tobytes(),
    )


def _recount(added: Sequence[Indexed], removed: Sequence[Indexed]) -> list[Vocabulary]:
    """Done before the transaction, which other writers wait for."""
    return [
        recounted(line, *([entry for entry in part if entry.line_id == line] for part in (added, removed)))
        for line in {entry.line_id for entry in (*added, *removed)}
    ]


@transaction.atomic(savepoint=False)
def _record(added: Sequence[Indexed], removed: Sequence[Indexed], vocabularies: Sequence[Vocabulary]) -> None:
    if removed:
        Indexed.objects.filter(pk__in=[entry.pk for entry in removed]).delete()
    insert(*added)
    for vocabulary in vocabularies:
        vocabulary.save()


def _delete(index: Index, keys: Sequence[int]) -> None:
    for batch in _batches(keys, 4 * POINTS_PER_WRITE):
        index.delete(batch)


def _keys(stored: bytes | memoryview) -> list[int]:
    return np.frombuffer(stored, KEY).tolist()


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]
        time.sleep(0)
