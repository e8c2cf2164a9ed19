"""Which runs are waiting, stalled, or still the caller's to recover."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from common.prepared import Param, Prepared
from productlines.access import Scope
from productlines.models import ProductLine
from runs.models import Run, RunStatus, StageStatus

RECOVERABLE_FOR = timedelta(days=7)  # Idle for longer, a run is found only by its id.
MOST_LISTED = 10
WAITING = Q(status=RunStatus.ACTIVE, stage_status=StageStatus.WAITING)

_MINE = {"line": Param("line"), "user": Param("user"), "status": RunStatus.ACTIVE, "active_at__gt": Param("since")}
_ACTIVE = Prepared(lambda: Run.objects.filter(**_MINE).order_by("-active_at")[:MOST_LISTED])
_ACTIVE_IN = Prepared(lambda: Run.objects.filter(workspace=Param("at"), **_MINE).order_by("-active_at")[:MOST_LISTED])


def stalled(lines: Iterable[ProductLine]) -> Q:
    """The runs of these lines that are idle for long, and not because a gate holds them."""
    by_hours: dict[int, list[int]] = {}
    for line in lines:
        by_hours.setdefault(line.stalled_hours, []).append(line.pk)
    idle = Q(pk__in=[])
    for hours, line_ids in by_hours.items():
        idle |= Q(line__in=line_ids, active_at__lt=timezone.now() - timedelta(hours=hours))
    return idle & Q(status=RunStatus.ACTIVE) & ~Q(stage_status=StageStatus.WAITING)


def active_runs(scope: Scope, workspace: str | None = None) -> list[Run]:
    """The caller's own, latest first."""
    mine = {"line": scope.line.pk, "user": scope.user_id, "since": timezone.now() - RECOVERABLE_FOR}
    return _ACTIVE.objects(**mine) if workspace is None else _ACTIVE_IN.objects(at=workspace, **mine)
