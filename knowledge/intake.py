"""Every way in for a document: the file is stored, a version is queued, and the caller returns."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePosixPath

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common.errors import NotFound, Refused
from common.jobs import nudge
from common.prepared import Param, Prepared, insert
from knowledge import limits, originals
from knowledge.models import Document, KnowledgeBase, Version
from knowledge.readers.sources import DamagedZip, Source, clean_name, from_upload
from knowledge.states import State
from knowledge.tasks import ingest_queued
from productlines.access import Action, Scope

# One task empties the queue; a few more let several workers share a large upload.
WORKERS_WOKEN = 4
NAMES_PER_QUERY = 500

_POINT = Prepared(lambda: Document.objects.filter(pk=Param("id")), latest=Param("latest"))


def require_base(scope: Scope, base: KnowledgeBase) -> None:
    if not scope.may(Action.READ, base.line_id):
        raise NotFound(_("There is no such knowledge base."))
    scope.require(Action.CONTRIBUTE, base.line_id)


def submit(scope: Scope, base: KnowledgeBase, filename: str, data: bytes) -> list[Document]:
    """One document, or one for each readable file of a zip."""
    require_base(scope, base)
    return submit_source(scope, base, open_upload(filename, data))


def open_upload(filename: str, data: bytes) -> Source:
    """A damaged zip is one file that fails, like any other truncated upload."""
    try:
        return from_upload(filename, data)
    except DamagedZip:

        def refuse() -> bytes:
            raise DamagedZip

        return Source({clean_name(filename): refuse})


def submit_source(scope: Scope, base: KnowledgeBase, source: Source) -> list[Document]:
    """Saves all of the files or none. One that can't be read is saved as failed, with the reason."""
    require_base(scope, base)
    histories = histories_of(base, source.files)
    with staging() as drafts:
        for name, read in source.files.items():
            try:
                with translation.override(scope.line.language):  # A reason is stored, for the line's people to read.
                    data = read()
                draft = Version(checksum=hashlib.sha256(data).hexdigest())
            except Refused as refusal:
                data, draft = None, Version(state=State.FAILED, reason=str(refusal))
            if not _is_repeat(scope, histories[name], draft.checksum):
                draft.original = "" if data is None else originals.store(base.line_id, data)
                drafts[name] = draft
        documents = save_drafts(scope, base, drafts) if drafts else {}
    return [documents.get(name) or histories[name][0].document for name in source.files]


@contextmanager
def staging() -> Iterator[dict[str, Version]]:
    """Collects drafts by file name. Afterwards, those that were not saved leave no file behind."""
    drafts: dict[str, Version] = {}
    try:
        yield drafts
    except BaseException:
        originals.remove(draft.original for draft in drafts.values())
        raise
    originals.remove(draft.original for draft in drafts.values() if draft.pk is None)
    wake_workers(len(drafts))


def wake_workers(versions: int = 1) -> None:
    for _worker in range(min(versions, WORKERS_WOKEN)):
        nudge(ingest_queued)


def histories_of(base: KnowledgeBase, names: Collection[str]) -> dict[str, list[Version]]:
    """For each name, its versions from the newest back to the published one."""
    versions = (
        Version.objects.filter(Q(document__live=None) | Q(pk__gte=F("document__live")), document__base=base)
        .select_related("document")
        .defer("text")
        .order_by("-pk")
    )
    histories: dict[str, list[Version]] = defaultdict(list)
    remaining = iter(names)
    while batch := list(islice(remaining, NAMES_PER_QUERY)):
        for version in versions.filter(document__filename__in=batch):
            histories[version.document.filename].append(version)
    return histories


def was_imported(history: Sequence[Version], checksum: str) -> bool:
    """An import leaves a file alone that it has brought before, whatever owners and members did with it."""
    last = next((version for version in history if version.approved or not version.proposed), None)
    return last is not None and last.checksum == checksum and not last.document.pruned


def _is_import(scope: Scope) -> bool:
    return scope.kind in ("ci", "system")


def _is_repeat(scope: Scope, history: Sequence[Version], checksum: str) -> bool:
    """A person who uploads the same file again wants another try, if the last one came to nothing."""
    if _is_import(scope) or not history:
        return was_imported(history, checksum)
    last = history[0]
    came_to_nothing = last.state in (State.FAILED, State.REJECTED)
    can_do_more = scope.can(Action.CURATE) and (last.document.archived or (last.proposed and not last.approved))
    return last.checksum == checksum and not came_to_nothing and not can_do_more


@transaction.atomic
def save_drafts(
    scope: Scope, base: KnowledgeBase, drafts: dict[str, Version], written: bool = False
) -> dict[str, Document]:
    lock_base(base.pk)
    histories = histories_of(base, drafts)  # Again, now that nobody else can add to them.
    documents = {}
    for name, draft in drafts.items():
        if history := histories[name]:
            documents[name] = history[0].document
            if not _is_repeat(scope, history, draft.checksum):
                append(scope, documents[name], draft, history[0].number + 1)
            continue
        documents[name] = document = Document(
            line_id=base.line_id,
            base=base,
            filename=name,
            title=draft.title or PurePosixPath(name).name[: limits.TITLE_CHARACTERS],
            status=draft.state,
            error=draft.reason,
            keeper_id=scope.user_id,
            written=written,
        )
        insert(document)
        _insert_version(scope, document, draft, 1)
        _POINT.update(id=document.pk, latest=draft.pk)
    return documents


def lock_base(base_id: int) -> None:
    """Versions are numbered under this lock, which also makes their ids rise with their numbers."""
    KnowledgeBase.objects.select_for_update(no_key=True).one(pk=base_id)


def append(scope: Scope, document: Document, draft: Version, number: int) -> None:
    """Make the draft the document's latest version. The caller holds `lock_base`."""
    _insert_version(scope, document, draft, number)
    document.status, document.error, document.updated_at = draft.state, draft.reason, timezone.now()
    changes = {name: getattr(document, name) for name in ("latest_id", "status", "error", "updated_at")}
    Document.objects.filter(pk=document.pk).update(**changes, version=F("version") + 1)
    if document.archived and scope.can(Action.CURATE) and (document.pruned or not _is_import(scope)):
        revive(document)


def revive(document: Document) -> None:
    """Take it out of the archive for its new version's sake; the archived text stays out of sight."""
    document.archived = False
    archived = Document.objects.filter(pk=document.pk, archived=True)
    archived.update(archived=False, pruned=False, live=None, pending=None)


def _insert_version(scope: Scope, document: Document, draft: Version, number: int) -> None:
    draft.line_id, draft.document, draft.number = document.line_id, document, number
    draft.author_id, draft.proposed = scope.user_id, not scope.can(Action.CURATE)
    insert(draft)
    document.latest_id = draft.pk
