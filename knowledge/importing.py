"""Keeps a knowledge base in step with a folder, for `importdocs` and `vibe push`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Refused
from knowledge import upkeep
from knowledge.intake import histories_of, require_base, was_imported
from knowledge.models import KnowledgeBase
from knowledge.readers.kinds import is_document
from knowledge.readers.sources import clean_name
from productlines.access import Action, Scope


@dataclass(frozen=True)
class Plan:
    send: list[str]
    skipped: list[str]
    archived: list[str]


@transaction.atomic
def base_named(scope: Scope, name: str) -> KnowledgeBase:
    """The line's base of this name, which is made if there is none."""
    scope.require(Action.CURATE)
    base = KnowledgeBase.objects.filter(line=scope.line, name=name.strip()).first()
    if base is None:
        base = KnowledgeBase(line=scope.line, name=name.strip())
        base.full_clean()
        base.save_as(scope)
    return base


def prune(scope: Scope, base: KnowledgeBase, present: Collection[str]) -> list[str]:
    """Archive the documents whose files are gone. Do it first, or a moved file is its own duplicate."""
    scope.require(Action.CURATE, base.line_id)
    if not present:
        raise Refused(_("The source holds no readable file, so pruning would archive everything. Check the path."))
    imported = base.documents.filter(archived=False, written=False, versions__proposed=False)
    gone = {pk: name for pk, name in imported.values_list("pk", "filename") if name not in present}
    upkeep.put_away(scope, base.documents.filter(pk__in=gone), pruned=True)
    return sorted(gone.values())


def plan(scope: Scope, base: KnowledgeBase, checksums: Mapping[str, str], and_prune: bool = False) -> Plan:
    """Which of a client's files, given by name and SHA-256, it needs to upload."""
    require_base(scope, base)
    taken = {given: name for given in checksums if is_document(name := clean_name(given))}
    archived = prune(scope, base, set(taken.values())) if and_prune else []
    histories = histories_of(base, taken.values())
    send = [given for given, name in taken.items() if not was_imported(histories[name], checksums[given].lower())]
    return Plan(send, [given for given in checksums if given not in taken], archived)
