"""Finds passages in a line and Shared: anchors for a task, or results for a person's search."""

from __future__ import annotations

import datetime
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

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
PAGE = 8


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
        passages = _best(scope, ranking.candidates, line.anchors_per_base, line.anchors_total, COMPANY)
        answered = _reaches(passages, floor := floor_of(scope)) or (
            line.relevance_floor is None
            and ranking.rare
            and _reaches(passages, NAMED_FLOOR * floor)
            and _holds(passages[0], ranking.terms)
        )
        if not answered:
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
        rows = _searchable(scope.line.pk).filter(text__icontains=query).values_list(*_COLUMNS)
        return Found(tuple(_passage(row, 1.0) for row in rows[:limit]) if terms(query) else ())

    def choose(ranking: Ranking) -> Found:
        passages = _best(scope, ranking.candidates, 99, max(limit, PAGE) * 2)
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


def _best(scope: Scope, candidates: Sequence[Candidate], per_base: int, total: int, share: float = 0) -> list[Passage]:
    """The best passages that SQL still holds, down to a share of the first one's score."""
    repeats: Counter[int] = Counter()
    waiting = []
    for candidate in candidates:
        if candidate.score > 0 or candidate.keywords:
            score = max(candidate.score, 0.01) * REPEAT ** repeats[candidate.document]
            waiting.append((score, candidate.key, candidate.base))
            repeats[candidate.document] += 1
    waiting.sort(reverse=True)
    in_base: Counter[int] = Counter()
    loaded: list[tuple[Passage, int]] = []
    least = 0.0
    while len(loaded) < total:
        waiting = [entry for entry in waiting if in_base[entry[2]] < per_base and entry[0] >= least]
        page, waiting = waiting[:PAGE], waiting[PAGE:]
        if not page:
            break
        keys = {f"key{at}": page[at % len(page)][1] for at in range(PAGE)}
        rows = {row[0]: row for row in _RELOAD.rows(line=scope.line.pk, **keys)}
        for score, key, base in page:
            if key in rows and score >= least:
                least = least or share * score
                loaded.append((_passage(rows[key], score), base))
                in_base[base] += 1
    in_base.clear()
    chosen = []
    for passage, base in sorted(loaded, key=lambda pair: -pair[0].score):
        in_base[base] += 1
        if in_base[base] <= per_base:
            chosen.append(passage)
    return chosen[:total]


def _searchable(line: object) -> QuerySet[Chunk]:
    """Every hit is read again through this, so a stale point can't leak or bring back a deleted page."""
    return Chunk.objects.filter(
        Q(version__document__line=line) | Q(version__document__line=SHARED_ID),
        version__document__live=F("version"),
        version__document__archived=False,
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
    score = round(score * (OVERDUE if overdue else 1), 3)
    return Passage(
        chunk, document, line, base, filename, title, heading, text, score, timezone.localdate(created), overdue
    )
