"""Pages that are typed into a form instead of uploaded."""

import hashlib

from django.utils.text import slugify
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.redaction import redact
from common.text import one_line, storable
from knowledge import intake, limits, originals
from knowledge.models import Document, KnowledgeBase, Version
from knowledge.readers.extract import extract
from knowledge.readers.kinds import Kind, kind_of
from knowledge.readers.secrets import redact_markdown
from productlines.access import Action, Scope

# A browser's text box, and the request that it makes, hold no more with ease.
EDITABLE_CHARACTERS = 500_000


def is_editable(document: Document) -> bool:
    text = document.latest.text if document.latest else ""
    return kind_of(document.filename) is Kind.PROSE and 0 < len(text) <= EDITABLE_CHARACTERS


def draft_page(title: str, text: str) -> tuple[Version, bytes]:
    """An unsaved version, and the Markdown file that is its original."""
    title = one_line(redact(storable(title)))[: limits.TITLE_CHARACTERS]
    if not title:
        raise Refused(_("Give the page a title."))
    data = f'---\ntitle: "{title}"\n---\n{redact_markdown(storable(text))}'.encode()
    read = extract("page.md", data)
    return Version(title=read.title, text=read.text, checksum=hashlib.sha256(data).hexdigest()), data


def _name_for(title: str) -> str:
    return f"{slugify(redact(storable(title)), allow_unicode=True)[: limits.TITLE_CHARACTERS] or 'page'}.md"


def require_unused(base: KnowledgeBase, title: str) -> None:
    name = _name_for(title)
    if base.documents.filter(filename=name).exists():
        raise Conflict(_("%(filename)s exists. Edit it, or choose another title.") % {"filename": name})


def write_page(scope: Scope, base: KnowledgeBase, title: str, text: str, filename: str = "") -> Document:
    """A new page, or the next version of `filename`. A member's is a proposal, also for a title that is taken."""
    intake.require_base(scope, base)
    draft, data = draft_page(title, text)
    if not filename and scope.can(Action.CURATE):
        require_unused(base, title)
    name = filename or _name_for(title)
    with intake.staging() as drafts:
        draft.original = originals.store(base.line_id, data)
        drafts[name] = draft
        return intake.save_drafts(scope, base, drafts, written=True)[name]
