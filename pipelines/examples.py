"""Teaches routing: files a task as an example of the pipeline that it should have followed."""

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Refused
from common.redaction import redact
from common.text import storable
from pipelines.curation import lock_line, save_checked
from pipelines.effective import effective_pipelines, layouts
from pipelines.routing.router import as_example, named_plan
from productlines.access import Action, Scope


@transaction.atomic
def add_example(scope: Scope, intent: str, task: str) -> None:
    """The example goes on the line's own pipeline, or on its binding of Shared's, and leaves any other."""
    scope.require(Action.CURATE)
    lock_line(scope)
    plan = named_plan(effective_pipelines(scope), intent)
    if plan.by_name_only and not plan.default:
        raise Refused(_("%s is only ever chosen by name, so examples don't lead to it.") % plan.intent)
    if not (example := as_example(redact(storable(task)))):
        raise Refused(_("An example task can't be empty."))
    for layout in layouts(scope.line.pk).values():
        own = [row for row in (layout.pipeline, layout.binding) if row.line_id == scope.line.pk]
        for row in own:
            before = row.examples.splitlines()
            after = [known for known in before if known.casefold() != example.casefold()]
            if row is own[0] and row.intent == plan.intent:
                after.append(example)
            if set(after) != set(before):
                row.examples = "\n".join(after)
                save_checked(scope, row, _("Example task filed under %s") % plan.intent)
