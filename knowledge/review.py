"""An owner's word on a version: publish it, reject it, try it again, or bring an old one back."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.limits import bounded
from common.redaction import redact
from knowledge import intake, limits, states
from knowledge.models import Document, Version
from knowledge.states import State, Status
from productlines import audit
from productlines.access import Action, Scope


def _latest(scope: Scope, document: Document, number: int | None, *allowed: str) -> QuerySet[Version]:
    """`number` is the version that the owner saw, so that a later upload is never passed unread."""
    scope.require(Action.CURATE, document.line_id)
    intake.lock_base(document.base_id)
    latest = Version.objects.filter(document=document, document__latest=F("pk"), state__in=allowed)
    latest = latest.filter(pk=document.latest_id or 0) if number is None else latest.filter(number=number)
    if not latest.exists():
        raise Conflict(_("This version isn't waiting for that any more. Load the document again."))
    return latest


@transaction.atomic
def publish(scope: Scope, document: Document, number: int | None = None) -> None:
    states.requeue(_latest(scope, document, number, State.REVIEW), approved=True, tries=0)
    intake.revive(document)
    audit.record(scope, "document.published", document.filename, document.error)
    intake.wake_workers()


@transaction.atomic
def retry(scope: Scope, document: Document, number: int | None = None) -> None:
    if not states.requeue(_latest(scope, document, number, State.FAILED).exclude(original=""), tries=0):
        raise Refused(_("The file never arrived whole. Upload it again."))
    intake.wake_workers()


@transaction.atomic
def reject(scope: Scope, document: Document, reason: str = "", number: int | None = None) -> None:
    """Set a held or failed version aside. The document goes back to the version before it, if any."""
    latest = _latest(scope, document, number, State.REVIEW, State.FAILED)
    reason = redact(bounded(reason, limits.NOTE_CHARACTERS, _("reason")))
    reason = (_("An owner rejected it.") + " " + reason).strip()
    latest.update(state=State.REJECTED, reason=reason)

    # Locked like a worker would, versions first, so that none moves between the reading and the writing.
    standing = document.versions.exclude(state=State.REJECTED).select_for_update(no_key=True)
    earlier = standing.defer("text").order_by("-number").first()
    document = Document.objects.select_for_update(no_key=True).get(pk=document.pk)
    if earlier and earlier.state != State.ACCEPTED:
        document.latest, document.status, document.error = earlier, earlier.state, earlier.reason
    elif earlier and earlier.pk in (document.live_id, document.pending_id):
        status = Status.READY if earlier.pk == document.live_id else Status.PROCESSING
        document.latest, document.status, document.error = earlier, status, earlier.notice
    else:
        document.status, document.error = Status.FAILED, reason
    document.save(update_fields=["latest", "status", "error"])
    audit.record(scope, "document.rejected", document.filename, reason)


@transaction.atomic
def revert(scope: Scope, document: Document, number: int) -> None:
    """Append a version with the text of an earlier one."""
    scope.require(Action.CURATE, document.line_id)
    intake.lock_base(document.base_id)
    versions = Version.objects.filter(document=document)
    old = versions.exclude(text="").one(number=number)
    copied = {name: getattr(old, name) for name in ("title", "text", "checksum", "original", "had_secrets", "notice")}
    newest = versions.values_list("number", flat=True).latest("number")
    intake.append(scope, document, Version(**copied, approved=True), newest + 1)
    audit.record(scope, "document.reverted", document.filename, str(old))
    intake.wake_workers()
