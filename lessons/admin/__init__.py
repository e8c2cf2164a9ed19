"""The admin of rules, attempts and error patterns."""

from lessons.admin import attempts, rules  # noqa: F401
