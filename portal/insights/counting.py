"""Count a period's rows, in one query for each source."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

from django.core.cache import cache
from django.db.models import Case, Count, QuerySet, When
from django.utils import timezone

from portal.insights.period import Period
from portal.insights.sources import SOURCES, Seconds
from productlines.access import Scope
from runs.models import RunStatus

# The median time is that of the period's latest completed runs, this many at most.
TIMED_RUNS = 2000
# Counting more rows than this takes a noticeable time, so the result is kept for a while.
_MANY_ROWS = 10_000
_KEPT_SECONDS = 300


@dataclass(frozen=True)
class Tally:
    """A source's rows, counted for each combination of its facets."""

    groups: list[dict[str, Any]]

    def count(self, **facets: Any) -> int:
        return sum(group["rows"] for group in self.groups if facets.items() <= group.items())

    def by(self, facet: str, **facets: Any) -> Counter[Any]:
        counts: Counter[Any] = Counter()
        for group in self.groups:
            if facets.items() <= group.items():
                counts[group[facet]] += group["rows"]
        return counts


@dataclass(frozen=True)
class Counts:
    tallies: dict[str, Tally]
    median_seconds: dict[str, float]  # by intent
    kept_since: datetime | None = None


def count(scope: Scope, period: Period) -> Counts:
    """The errors have one more facet, `slice`: their place in `period.slices()`."""
    key = f"insights:{scope.line.pk}:{period.first}:{period.last}"
    if kept := cache.get(key):
        return kept
    tallies = {}
    for name, source in SOURCES.items():
        extra = {"slice": _slice_of(period)} if name == "errors" else {}
        groups = source.rows(scope, period).values(*source.facets, **extra).annotate(rows=Count("*"))
        tallies[name] = Tally(list(groups.order_by()))
    medians = _median_seconds(SOURCES["runs"].rows(scope, period))
    if sum(tally.count() for tally in tallies.values()) > _MANY_ROWS:
        cache.set(key, Counts(tallies, medians, timezone.now()), _KEPT_SECONDS)
    return Counts(tallies, medians)


def _slice_of(period: Period) -> Any:
    ends = [When(created_at__lt=part.end, then=place) for place, part in enumerate(period.slices())]
    return Case(*ends)


def _median_seconds(runs: QuerySet[Any]) -> dict[str, float]:
    completed = runs.filter(status=RunStatus.COMPLETED, finished_at__isnull=False).order_by("-created_at")
    times = defaultdict(list)
    for intent, seconds in completed.values_list("intent", Seconds("finished_at") - Seconds("created_at"))[:TIMED_RUNS]:
        times[intent].append(seconds)
    return {intent: median(seconds) for intent, seconds in times.items()}
