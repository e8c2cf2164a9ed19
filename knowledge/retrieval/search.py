"""Finds passages in a line and Shared: anchors for a task, or results for a person's search."""

from __future__ import annotations

import datetime
import logging
from bisect import insort
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from common import embedder
from common.prepared import Param, Prepared
from common.terms import FILLER, query_terms, terms
from common.text import storable
from knowledge.models import Chunk, Indexed
from knowledge.retrieval import sync
from knowledge.retrieval.opening import opened
from productlines.access import SHARED_ID, Action, Scope

if TYPE_CHECKING:
    from knowledge.retrieval.ranking import Candidate, Ranking

logger = logging.getLogger(__name__)

# Each further passage of a document counts less, so that other documents get a place.
REPEAT = 0.6
OVERDUE = 0.8
# Once a task has an answer, passages with this share of the best score come along.
COMPANY = 0.35
# A person can skip a poor result, so their floor is lower than a prompt's.
SEARCH_FLOOR = 0.8
# The share of the floor that is enough for a passage that holds the whole of a task with a rare word in it.
NAMED_FLOOR = 0.3
NEAR_MISSES = 5
PAGE = 6


@dataclass(frozen=True)
class Passage:
    chunk: int
    document: int
    line_id: int
    base: str
    filename: str
    title: str
    heading: str
    text: str
    score: float
    date: datetime.date
    overdue: bool


@dataclass(frozen=True)
class Found:
    passages: tuple[Passage, ...] = ()
    near_misses: tuple[Passage, ...] = ()
    state: Literal["ok", "keywords_only", "unavailable"] = "ok"


def find_anchors(scope: Scope, task: str, near_misses: bool = False) -> Found:
    """The passages that fit a task, within the line's caps, or none. A fault is reported, never raised."""
    line = scope.line

    def choose(ranking: Ranking) -> Found:
        floor = floor_of(scope)
        least = floor * NAMED_FLOOR if ranking.rare and line.relevance_floor is None else floor
        passages = _best(scope, ranking.candidates, line.anchors_per_base, line.anchors_total, least, COMPANY)
        if passages and not (_reaches(passages, floor) or _holds(passages[0], ranking.terms)):
            passages = []
        taken = {passage.chunk for passage in passages}
        rest = _best(scope, ranking.candidates, 99, len(taken) + NEAR_MISSES) if near_misses else ()
        return Found(tuple(passages), tuple(miss for miss in rest if miss.chunk not in taken)[:NEAR_MISSES])

    return _answer(scope, task, None, choose)


def search(scope: Scope, query: str, limit: int = 10) -> Found:
    """Like `find_anchors`, but a passage that holds every word of the query is always a result."""
    query = storable(query).strip()
    words = query_terms(query[:200]) or [term for term in terms(query[:200]) if term not in FILLER]
    # The index holds neither filler words nor the single characters of Chinese text.
    if len(query) <= 20 and (not words or (len(query) == 1 and not query.isascii())):
        scope.require(Action.READ)
        chunks = _searchable(scope.line.pk).filter(version__document__line__in=[scope.line.pk, SHARED_ID])
        rows = chunks.filter(text__icontains=query).values_list(*_COLUMNS)
        return Found(tuple(_passage(row, 1.0) for row in rows[:limit]) if terms(query) else ())

    def choose(ranking: Ranking) -> Found:
        passages = _best(scope, ranking.candidates, 99, limit + 10)
        answered = _reaches(passages, SEARCH_FLOOR * floor_of(scope))
        least = passages[0].score * (COMPANY if len(words) > 1 else SEARCH_FLOOR) if answered else float("inf")
        kept = [passage for passage in passages if passage.score >= least or _holds(passage, words)]
        return Found(tuple(kept[:limit]))

    return _answer(scope, query, None if query_terms(query[:200]) else words, choose)


def floor_of(scope: Scope) -> float:
    """The score that a task's best passage needs in this line."""
    from knowledge.retrieval.ranking import calibration

    return calibration().floor if scope.line.relevance_floor is None else scope.line.relevance_floor


def can_search() -> bool:
    """False while the index is being opened or rebuilt. A Qdrant server that is away doesn't stop serving."""
    return sync.checked.is_set() and not Indexed.objects.filter(state=Indexed.State.LOST).exists()


def _answer(scope: Scope, text: str, words: list[str] | None, choose: Callable[[Ranking], Found]) -> Found:
    from knowledge.retrieval.ranking import rank
    from knowledge.retrieval.vocabulary import corpus_of

    scope.require(Action.READ)
    corpus = corpus_of(scope.line.pk)
    if not corpus.tables:
        return Found(state="ok" if embedder.state() == "ready" else "keywords_only")
    try:
        with opened() as index:
            ranking = rank(index, corpus, storable(text), words)
    except Exception as error:
        logger.warning("The search index didn't answer: %r", error)
        return Found(state="unavailable")
    found = choose(ranking)
    if not found.passages and (not sync.checked.is_set() or _LOST.rows(line=scope.line.pk)):
        return Found(state="unavailable")
    return replace(found, state="keywords_only") if ranking.keywords_only else found


def _reaches(passages: Sequence[Passage], floor: float) -> bool:
    """Being overdue moves a passage down the list, and never out of it."""
    return any(passage.score / (OVERDUE if passage.overdue else 1) >= floor for passage in passages)


def _holds(passage: Passage, words: Sequence[str]) -> bool:
    return bool(words) and set(terms(f"{passage.title}\n{passage.heading}\n{passage.text}")).issuperset(words)


def _best(
    scope: Scope, candidates: Sequence[Candidate], per_base: int, total: int, least: float = 0, share: float = 0
) -> list[Passage]:
    """The best passages that SQL still holds: the first scores at least `least`, the rest a share of the first."""
    repeats: dict[int, int] = {}
    waiting = []
    for score, key, document, base, keywords in candidates:
        if score > 0 or keywords:
            earlier = repeats[document] = repeats.get(document, -1) + 1
            waiting.append((max(score, 0.01) * REPEAT**earlier, key, base))
    waiting.sort(reverse=True)
    rows: dict[int, Any] = {}
    room = dict.fromkeys((base for _score, _key, base in waiting), per_base)
    chosen: list[Passage] = []
    demoted: set[int] = set()
    while waiting and len(chosen) < total and waiting[0][0] >= least:
        score, key, base = waiting.pop(0)
        if not room[base]:
            continue
        if key not in rows:
            page = [key, *(entry[1] for entry in waiting[: PAGE - 1])]
            keys = {f"key{at}": page[at % len(page)] for at in range(PAGE)}
            rows |= dict.fromkeys(page) | {row[0]: row for row in _RELOAD.rows(line=scope.line.pk, **keys)}
        if not rows[key]:
            continue
        least = least if chosen or demoted else share * score
        passage = _passage(rows[key], score)
        if passage.overdue and key not in demoted:
            demoted.add(key)
            insort(waiting, (score * OVERDUE, key, base), key=lambda entry: -entry[0])
        else:
            chosen.append(passage)
            room[base] -= 1
    return chosen


def _searchable(line: object) -> QuerySet[Chunk]:
    """Every hit is read again through this, so a stale point can't leak or bring back a deleted page."""
    # The sum keeps SQLite from starting at the line's documents when it is given a few keys.
    return Chunk.objects.alias(line=F("version__document__line") + 0).filter(
        Q(line=line) | Q(line=SHARED_ID), version__document__live=F("version"), version__document__archived=False
    )


_OF_DOCUMENT = ("pk", "line", "base__name", "filename", "title", "review_by")
_COLUMNS = (
    "key",
    "pk",
    "heading",
    "text",
    "version__created_at",
    *(f"version__document__{name}" for name in _OF_DOCUMENT),
)
_RELOAD = Prepared(
    lambda: _searchable(Param("line")).filter(key__in=[Param(f"key{at}") for at in range(PAGE)]).values_list(*_COLUMNS)
)
_LOST = Prepared(
    lambda: Indexed.objects.filter(Q(line=Param("line")) | Q(line=SHARED_ID), state=Indexed.State.LOST).values("pk")[:1]
)


def _passage(row: Sequence, score: float) -> Passage:
    _key, chunk, heading, text, created, document, line, base, filename, title, review_by = row
    overdue = review_by is not None and review_by < timezone.localdate()
    score = round(score, 3)
    return Passage(
        chunk, document, line, base, filename, title, heading, text, score, timezone.localdate(created), overdue
    )
