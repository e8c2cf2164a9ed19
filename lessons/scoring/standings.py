"""Derives each rule's counters in a line from its uses, and retires the rules that don't help."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common.prepared import Param, Prepared
from lessons.models import Result, Rule, RuleStatus, Standing, Use
from lessons.scoring.confidence import FAILURES_IN_A_ROW, UNTRIED, Tally
from productlines import audit
from productlines.access import SHARED_ID, Scope
from productlines.entry import system_scope

_SUMS = ("hits", "successes", "failures", "last_hit")


_STORED = Prepared(
    lambda: Standing.objects.filter(line_id=Param("line")).values_list(
        "rule_id", "hits", "successes", "failures", Coalesce("last_hit", "restored_at"), "pinned", "retired"
    )
)
_STILL_OPEN = Prepared(
    lambda: (
        counted_uses(Param("line"))
        .filter(resolved_at=None)
        .values_list("rule_id")
        .annotate(Count("pk"), Max("created_at"))
    )
)
_LAST_GIVEN = Prepared(
    lambda: (
        counted_uses(Param("line"))
        .filter(rule_id=Param("rule"), resolved_at=None)
        .order_by("-created_at")
        .values_list("created_at")[:1]
    )
)


def counted_uses(line_id: Any) -> QuerySet[Use]:
    return Use.objects.filter(line_id=line_id, held_back=False, voided=False)


def stored_tallies(scope: Scope) -> dict[int, Tally]:
    """By rule, as of the tasks that have ended. Composing writes only its use rows."""
    return {row[0]: Tally._make(row[1:]) for row in _STORED.rows(line=scope.line.pk)}


def tallies(scope: Scope) -> dict[int, Tally]:
    """By rule, with the hits of the tasks that are still open."""
    found = stored_tallies(scope)
    for rule, hits, last_hit in _STILL_OPEN.rows(line=scope.line.pk):
        tally = found.get(rule, UNTRIED)
        found[rule] = tally._replace(hits=tally.hits + hits, warmed_at=max(tally.warmed_at or last_hit, last_hit))
    return found


def warmed(scope: Scope, rule_id: int, tally: Tally) -> Tally:
    """A stored tally, brought up to the rule's last injection in a task that is still open."""
    for (last_hit,) in _LAST_GIVEN.rows(line=scope.line.pk, rule=rule_id):
        return tally._replace(warmed_at=max(tally.warmed_at or last_hit, last_hit))
    return tally


def sum_uses(uses: QuerySet[Use], until: datetime) -> dict[int, dict[str, Any]]:
    """The sums of a standing as they were at a moment, by rule."""
    ended = Q(resolved_at__lte=until)
    rows = uses.filter(created_at__lte=until).values_list("rule_id")
    sums = rows.annotate(
        hits=Count("pk", filter=ended),
        successes=Count("pk", filter=ended & Q(outcome=Result.SUCCESS)),
        failures=Count("pk", filter=ended & Q(outcome=Result.FAILURE)),
        last_hit=Max("created_at"),
    )
    return {row[0]: dict(zip(_SUMS, row[1:], strict=True)) for row in sums}


def recount(scope: Scope, rules: Collection[Rule], failed: Collection[int]) -> None:
    """Stores the rules' sums, and retires those among `failed` that have now had their chance."""
    uses = counted_uses(scope.line.pk)
    sums = sum_uses(uses.filter(rule__in=rules), timezone.now())
    Standing.objects.bulk_create(
        [Standing(line=scope.line, rule=rule, **sums.get(rule.pk, {})) for rule in rules],
        update_conflicts=True,
        unique_fields=["line", "rule"],
        update_fields=_SUMS,
    )
    for rule in rules:
        if rule.pk not in failed or rule.pk not in sums or rule.status != RuleStatus.ACTIVE:
            continue
        judged = uses.filter(rule=rule, outcome__in=[Result.SUCCESS, Result.FAILURE])
        last = list(judged.order_by("-resolved_at", "-pk").values_list("outcome", flat=True)[:FAILURES_IN_A_ROW])
        tally = Tally(successes=sums[rule.pk]["successes"], failures=sums[rule.pk]["failures"])
        if tally.failing or last.count(Result.FAILURE) == FAILURES_IN_A_ROW:
            _retire(system_scope(scope.line.pk), rule)


def _retire(scope: Scope, rule: Rule) -> None:
    with translation.override(scope.line.language):
        reason = _("Retired: its error kept coming back")
    if rule.line_id != SHARED_ID:
        rule.status = RuleStatus.RETIRED
        rule.save_as(scope, reason)
    elif not choose(scope, rule, reason, retired=True):
        return
    audit.record(scope, "rule.retired", rule.code, reason)


def choose(scope: Scope, rule: Rule, reason: str, **choices: Any) -> bool:
    """Saves the line's choices about a rule, with history. False when they were so already."""
    standing = Standing.objects.filter(line=scope.line, rule=rule).first() or Standing(line=scope.line, rule=rule)
    if all(getattr(standing, name) == value for name, value in choices.items()):
        return False
    for name, value in choices.items():
        setattr(standing, name, value)
    standing.save_as(scope, reason)
    return True


def start_afresh(scope: Scope, rule: Rule, reason: str) -> None:
    counted_uses(scope.line.pk).filter(rule=rule).update(voided=True)
    sums = {"hits": 0, "successes": 0, "failures": 0, "last_hit": None}
    choose(scope, rule, reason, retired=False, restored_at=timezone.now(), **sums)
