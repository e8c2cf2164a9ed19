"""Where evaluation cases meet runs: a case made from a run, and the two prompts of a trial."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common import limits
from lessons.evaluations.cases import make_case
from lessons.evaluations.trials import TRIAL_MARK
from lessons.models import EvaluationCase
from pipelines.routing import route
from productlines.access import Action, Scope
from runs.composer import Composition, preview
from runs.models import Run

_FIRST, _AFTER_LAST = "\n## 1.", "\n## 5."


@dataclass(frozen=True)
class TrialPrompts:
    with_rules: str
    without_rules: str
    rules: list[str]
    rules_at: datetime


def case_from_task(scope: Scope, task_id: str) -> EvaluationCase:
    """`task_id` is a run's id, or that of any other task with a failed attempt."""
    task_id = limits.bounded(task_id, limits.LABEL, "task_id").strip()
    intent = Run.objects.restrict(scope).filter(public_id=task_id).values_list("intent", flat=True).first()
    return make_case(scope, task_id, intent or "")


def trial_prompts(scope: Scope, case: EvaluationCase) -> TrialPrompts:
    """They differ in the rules alone: those that a real task would get now, which may not be the case's."""
    scope.require(Action.CONTRIBUTE)
    now = timezone.now()
    # Routed once, since an LLM might answer differently the second time.
    intent = route(scope, case.task, case.intent).plan.intent
    given, withheld = preview(scope, case.task, intent), preview(scope, case.task, intent, rules=())
    with translation.override(scope.line.language):
        return TrialPrompts(_for_trial(given), _for_trial(withheld), [rule.id for rule in given.rules], now)


def _for_trial(composition: Composition) -> str:
    note = _(
        "This is an evaluation, and there is no run. Call no Vibe Factory tool, whatever the text below says. "
        "Do the task in this folder, go through the stages without reporting them or waiting at a gate, and stop."
    )
    # From the task to the stage map: the head, reporting and recovery are all about the run.
    prompt = composition.prompt
    return f"[{TRIAL_MARK}] {note}\n{prompt[prompt.index(_FIRST) : prompt.rindex(_AFTER_LAST)]}"
