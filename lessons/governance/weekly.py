"""Finds the week's largest changes in confidence."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from lessons.catalogue import Entry, entries, readable_rules
from lessons.models import Standing, Use
from lessons.models.rules import APPROVED
from lessons.scoring.confidence import Tally
from lessons.scoring.standings import sum_uses
from productlines.access import Scope

LISTED = 10


@dataclass(frozen=True)
class Shift:
    rule: Entry
    before: float

    @property
    def change(self) -> float:
        return self.rule.confidence - self.before


def largest_changes(scope: Scope) -> list[Shift]:
    """The ten rules whose confidence has moved most in seven days, up or down."""
    then = timezone.now() - timedelta(days=7)
    restored = dict(
        Standing.objects.filter(line=scope.line, restored_at__lte=then).values_list("rule_id", "restored_at")
    )
    uses = Use.objects.filter(line=scope.line, held_back=False)
    # Uses voided by a restore in this very week still made up the confidence of a week ago.
    sums = sum_uses(uses.exclude(voided=True, rule__in=list(restored)), then)
    approvals = dict(readable_rules(scope).filter(status__in=APPROVED).values_list("pk", "approved_at"))
    shifts = []
    for entry in entries(scope):
        if entry.pk in approvals:
            past = sums.get(entry.pk, {"successes": 0, "failures": 0})
            warmed_at = past.get("last_hit") or restored.get(entry.pk)
            tally = Tally(0, past["successes"], past["failures"], warmed_at, entry.pinned)
            shifts.append(Shift(entry, round(tally.confidence(approvals[entry.pk], then), 4)))
    return sorted((shift for shift in shifts if shift.change), key=lambda shift: -abs(shift.change))[:LISTED]
