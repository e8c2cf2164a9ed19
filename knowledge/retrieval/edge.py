"""The index on Qdrant Edge: Qdrant's engine inside this process, which alone may open the folder."""

import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from django.utils.translation import gettext as _

from common.errors import Unavailable
from knowledge.retrieval.index import CHUNK_TERMS, DOCUMENT_TERMS, Hit, Lookup, Point, Sparse

logger = logging.getLogger(__name__)
Operation = edge.UpdateOperation
ROOM_BYTES = 32 * 2**20


class EdgeIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "edge_config.json"
        self._require_room()
        # A damaged shard can take the process down with it. This mark stops a second time.
        opening = folder / "opening"
        try:
            if not self.config.exists() or opening.exists():
                self._create()
                return
            opening.touch()
            self.shard = edge.EdgeShard.load(str(folder))
            self._probe()
            opening.unlink()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A Rust panic is no Exception.
            logger.warning("The search index is damaged and will be rebuilt: %s", error)
            self.reset()

    def _require_room(self) -> None:
        """Edge writes to sparse files through memory maps, where a full disk is no error but a fatal SIGBUS."""
        if shutil.disk_usage(self.folder if self.folder.exists() else self.folder.parent).free < ROOM_BYTES:
            raise Unavailable(_("The disk is nearly full, so the search index waits. Free some space."))

    def _update(self, operation: edge.UpdateOperation) -> None:
        self._require_room()
        self.shard.update(operation)

    def _create(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        sparse = {name: edge.EdgeSparseVectorParams() for name in (CHUNK_TERMS, DOCUMENT_TERMS)}
        config = edge.EdgeConfig(sparse_vectors=sparse, max_search_threads=1)
        self.shard = edge.EdgeShard.create(str(self.folder), config)
        self._update(Operation.create_field_index("line", edge.PayloadSchemaType.Integer))
        self.shard.flush()

    def _probe(self) -> None:
        self.dense_names()
        self.shard.scroll(edge.ScrollRequest(limit=8, with_payload=True, with_vector=True))

    def upsert(self, points: Sequence[Point]) -> None:
        self._update(
            Operation.upsert_points(
                [
                    edge.Point(point.id, {name: _vector(v) for name, v in point.vectors.items()}, point.payload)
                    for point in points
                ]
            )
        )

    def delete(self, ids: Sequence[int]) -> None:
        self._update(Operation.delete_points(list(ids)))

    def query(self, lookups: Sequence[Lookup]) -> list[list[Hit]]:
        answers: Any = self.shard.query_batch(edge.QueryBatchRequest([_request(lookup) for lookup in lookups]))
        return [[Hit(point.id, point.score, point.payload) for point in answer] for answer in answers]

    def count(self) -> int:
        return self.shard.info().points_count

    def ids(self) -> Iterator[int]:
        offset = None
        while True:
            records: list[Any]
            records, offset = self.shard.scroll(edge.ScrollRequest(offset, 2000, with_payload=False))
            yield from (int(record.id) for record in records)
            if offset is None:
                return

    def dense_names(self) -> set[str]:
        return set(json.loads(self.config.read_bytes()).get("vectors", ()))

    def use_dense(self, name: str, size: int) -> None:
        for other in self.dense_names():
            self._update(Operation.delete_vector_name(other))
        # Edge scans, as building a graph would block serving. 8 bits scan four times as fast as 32.
        datatype = edge.VectorStorageDatatype.Turbo8
        self._update(Operation.create_dense_vector(name, size, edge.Distance.Dot, datatype=datatype))

    def repair(self) -> None:
        try:
            self._probe()
        except Exception as error:
            logger.warning("The search index is damaged and will be rebuilt: %s", error)
            self.reset()

    def reset(self) -> None:
        self._require_room()
        with suppress(Exception):
            self.close()
        self._create()

    def flush(self) -> None:
        self._require_room()
        self.shard.flush()

    def close(self) -> None:
        self.shard.close()


def _vector(vector: Sparse | list[float]) -> Any:
    return edge.SparseVector(*vector) if isinstance(vector, Sparse) else vector


def _request(lookup: Lookup) -> edge.QueryRequest:
    must: list[Any] = []
    if lookup.line is not None:
        must.append(edge.FieldCondition("line", match=edge.MatchValue(lookup.line)))
    if lookup.among is not None:
        must.append(edge.HasIdCondition(set(lookup.among)))
    query = edge.Query.Nearest(_vector(lookup.vector), using=lookup.using)
    only = edge.Filter(must=must) if must else None
    return edge.QueryRequest(lookup.limit, query=query, filter=only, with_payload=True)
