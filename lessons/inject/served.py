"""The approved rules that a line's agents may get, indexed in memory for matching."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from lessons.inject.triggers import Triggers
from lessons.models import Rule, RuleStatus
from lessons.scoring.standings import stored_tallies
from productlines.access import SHARED_ID, Scope
from productlines.caching import line_cache


@dataclass(frozen=True)
class RuleText:
    """A rule as an agent reads it. Flat, so that a run can freeze it as JSON."""

    pk: int
    id: str
    condition: str
    action: str
    hints: list[str] = field(default_factory=list)
    check_require: str = ""
    check_forbid: str = ""
    check_files: str = ""


def rule_text(rule: Rule) -> RuleText:
    checks = (rule.check_require, rule.check_forbid, rule.check_files)
    return RuleText(rule.pk, rule.code, rule.condition, rule.action, rule.hints, *checks)


@dataclass(frozen=True, slots=True)
class Served:
    text: RuleText
    approved_at: datetime | None
    threshold: float
    intents: frozenset[str]
    data_scale: str
    # The rule that goes in its place while that one is served: one that it contradicts, or its original.
    yields_to: int | None


class RuleIndex:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules: dict[int, Served] = {}
        self.triggers = Triggers()
        self.by_intent: dict[str, list[int]] = defaultdict(list)
        self.by_fingerprint: dict[str, list[int]] = defaultdict(list)
        self.by_category: dict[str, list[int]] = defaultdict(list)
        originals = {rule.shared_copy_id: rule.pk for rule in rules if rule.shared_copy_id}
        for rule in rules:
            intents = frozenset(intent.upper() for intent in rule.intents)
            yields_to = originals.get(rule.pk, rule.contradicts_id)
            self.rules[rule.pk] = Served(
                rule_text(rule), rule.approved_at, rule.threshold, intents, rule.data_scale, yields_to
            )
            self.triggers.add(rule.pk, rule.keywords, rule.patterns)
            if not (rule.keywords or rule.patterns):
                for intent in intents:
                    self.by_intent[intent].append(rule.pk)
            for fingerprint in rule.fingerprints:
                self.by_fingerprint[fingerprint].append(rule.pk)
            # "other" holds unrelated errors, so sharing it says nothing.
            if rule.error_category not in ("", "other"):
                self.by_category[rule.error_category].append(rule.pk)


_built: dict[int, tuple[list[Any], RuleIndex]] = {}


@line_cache("rules")
def served_rules(scope: Scope) -> RuleIndex:
    """Mining saves candidates all day, so the index is kept for as long as the active rules are the same."""
    active = Rule.objects.filter(line_id__in=[scope.line.pk, SHARED_ID], status=RuleStatus.ACTIVE).order_by("pk")
    versions = list(active.values_list("pk", "updated_at", "approved_at"))
    kept = _built.get(scope.line.pk)
    if not kept or kept[0] != versions:
        kept = _built[scope.line.pk] = (versions, RuleIndex(list(active)))
    return kept[1]


cached_tallies = line_cache("standings")(stored_tallies)
