"""Gives agents the approved rules that match a task or a failure."""

from lessons.inject.selection import Selection, record_uses, rules_for_failure, select_rules
from lessons.inject.served import RuleText, rule_text

__all__ = ["RuleText", "Selection", "record_uses", "rule_text", "rules_for_failure", "select_rules"]
