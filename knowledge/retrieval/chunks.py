"""Stores a version's chunks with their vectors, and fills in vectors that are missing or another model's."""

import time
from collections.abc import Callable, Sequence

from django.utils.translation import gettext as _

from common import embedder
from common.errors import Refused
from knowledge.models import Chunk, Indexed, Version
from knowledge.retrieval.points import VECTOR, count_terms, key_of
from knowledge.retrieval.splitting import Piece, gist, split

BATCH = 64


def store_chunks(version: Version, beat: Callable[[], object] = lambda: None) -> None:
    """Safe to repeat after a kill. Without the model, chunks are stored for `fill_vectors` to finish.

    `beat` is called after each batch, so that the caller can renew its lease.
    """
    # A key leaves out the version and the position, so an unchanged chunk keeps its vector and its point.
    pieces = {key_of(version.document_id, version.title, piece): piece for piece in split(version.text)}
    if not pieces:
        raise Refused(_("The document has no text to search."))
    wanted = list(enumerate(pieces.items()))
    siblings = Chunk.objects.filter(version__document=version.document_id)
    earlier = dict(siblings.order_by("version").values_list("key", "pk"))
    for start in range(0, len(wanted), BATCH):
        batch = wanted[start : start + BATCH]
        kept = Chunk.objects.filter(pk__in=[earlier[key] for _position, (key, _piece) in batch if key in earlier])
        known = {row[0]: row[1:] for row in kept.values_list("key", "terms", "model", "vector")}
        chunks = []
        for position, (key, piece) in batch:
            chunk = Chunk(version=version, key=key, position=position, heading=piece.heading, text=piece.text)
            chunk.terms, chunk.model, chunk.vector = known.get(key) or (count_terms(version.title, piece), "", b"")
            chunks.append(chunk)
        bare = [chunk for chunk in chunks if chunk.model != embedder.name()]
        if bare and embedder.wait():
            _embed(version.title, bare)
        Chunk.objects.bulk_create(chunks, ignore_conflicts=True)
        beat()


def fill_vectors(seconds: float) -> bool:
    """Embed what the current model hasn't, for about this long. Says whether to come back for more."""
    lacking = Indexed.objects.filter(state=Indexed.State.CURRENT).exclude(model=embedder.name())
    entries = list(lacking.order_by("?").values_list("pk", "version_key")[:200])  # No line waits for another.
    if not entries or not embedder.wait():
        return False
    deadline = time.monotonic() + seconds
    for entry, version in entries:
        bare = Chunk.objects.filter(version=version).exclude(model=embedder.name())
        title = Version.objects.filter(pk=version).values_list("title", flat=True).first() or ""
        while chunks := list(bare[:BATCH]):
            _embed(title, chunks)
            Chunk.objects.bulk_update(chunks, ["model", "vector"])
            if time.monotonic() > deadline:
                return True
        lacking.filter(pk=entry).update(state=Indexed.State.REFILLED)
    return True


def _embed(title: str, chunks: Sequence[Chunk]) -> None:
    vectors = embedder.embed([gist(title, Piece(chunk.heading, chunk.text)) for chunk in chunks])
    for chunk, vector in zip(chunks, vectors, strict=True):
        chunk.model = embedder.name()
        chunk.vector = vector.astype(VECTOR).tobytes() if vector.any() else b""
