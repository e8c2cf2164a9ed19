"""The admin of rules, attempts and error patterns."""

from lessons.admin import attempts, evaluations, rules  # noqa: F401
