"""Decides whether a version waits for an owner."""

from django.db import connection, transaction
from django.utils.translation import gettext as _

from knowledge.models import Document, Version
from knowledge.screening.likeness import phrases_of
from knowledge.screening.overrides import find_override
from knowledge.screening.twins import file_marks, find_twin
from productlines.models import ProductLine


def screen(version: Version) -> str:
    """The reasons to hold it, or "". Sets `version.twin`, also when an owner has let the twin pass."""
    reasons = []
    if version.proposed:
        reasons.append(_("A member proposed it, so an owner must publish it."))
    if words := find_override(f"{version.document.filename}\n\n{version.title}\n\n{version.text}"):
        reasons.append(_("It tries to override the agent's task, gates or prompt: “%(words)s”.") % {"words": words})
    phrases = phrases_of(version.text)

    # One at a time in a line, or twins that arrive together would miss each other. SQLite has one writer.
    with transaction.atomic():
        if connection.features.has_select_for_update:
            ProductLine.objects.select_for_update(no_key=True).filter(pk=version.line_id).exists()
        version.twin_id, share = find_twin(version, phrases) or (None, 0.0)
        if version.twin and not _were_let_pass(version.document, version.twin):
            reasons.append(
                _("It is a near-duplicate: %(share)d%% the same as %(filename)s in %(base)s.")
                % {"share": 100 * share, "filename": version.twin.filename, "base": version.twin.base.name}
            )
        if reasons and not version.approved:
            return " ".join(reasons)
        file_marks(version, phrases)
    return ""


def _were_let_pass(one: Document, other: Document) -> bool:
    """Twins that an owner published are not held again at each edit."""
    published = Version.objects.filter(pk__in=[each.live_id for each in (one, other) if each.live_id])
    return published.filter(twin__in=[one.pk, other.pk]).exists()
