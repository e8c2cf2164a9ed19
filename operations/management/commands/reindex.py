"""Rebuilds the search index from the database, with no embedding. The server may be running."""

from typing import Any

from django.utils.translation import gettext as _

from knowledge.retrieval import sync
from productlines.commands import RefusingCommand


class Command(RefusingCommand):
    help = __doc__

    def handle(self, *args: Any, **options: Any) -> None:
        sync.rebuild()
        self.stdout.write(_("Rebuilt the search index."))
