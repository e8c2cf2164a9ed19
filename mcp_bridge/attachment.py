"""Decides which run a hook's call belongs to. The agent chose the run's label, so it may differ from the hook's."""

import hashlib
import re
from datetime import datetime

from django.db.models import Q

from productlines.access import Scope
from runs.ledger import workspace_label
from runs.listing import MOST_LISTED, RECOVERABLE_FOR, active_runs
from runs.models import Run

_SEPARATORS = re.compile(r"[@/\\:#\s(),]+")


def run_at(scope: Scope, workspace: str, composed: str = "", at: datetime | None = None) -> Run | None:
    """The caller's own run that is active there, or that was at the time `at`.

    `composed` is the run that the conversation itself started, if a hook saw it do so.
    """
    runs = _open_at(scope, at) if at else active_runs(scope)
    label = workspace_label(workspace)
    sure = [run for run in runs if run.public_id == composed] or [run for run in runs if run.workspace == label]
    if sure:
        return sure[0]
    folder = _words(label.partition("@")[0])
    # Agents often make a branch after they compose, or give a path or a remote as their label.
    likely = [run for run in runs if folder in _words(run.workspace)] or [run for run in runs if not run.workspace]
    return likely[0] if len(likely) == 1 else None


def conversation_task(scope: Scope, conversation: str) -> str:
    """The task id of work outside any run. Two users never share one."""
    return "CHAT-" + hashlib.sha256(f"{scope.user_id} {conversation!a}".encode()).hexdigest()[:12]


def _open_at(scope: Scope, at: datetime) -> list[Run]:
    mine = Run.objects.restrict(scope).filter(user=scope.user_id, created_at__lte=at)
    running = mine.filter(Q(finished_at=None) | Q(finished_at__gte=at), active_at__gt=at - RECOVERABLE_FOR)
    return list(running.order_by("-created_at")[:MOST_LISTED])


def _words(label: str) -> str:
    return f" {_SEPARATORS.sub(' ', label.lower()).strip()} "
