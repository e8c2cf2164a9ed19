"""Writes users, documents, runs, rules and the secret key to one private file. The server may be running."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from operations.backup import back_up
from productlines.commands import RefusingCommand


class Command(RefusingCommand):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip file to write")

    def handle(self, *args: Any, **options: Any) -> None:
        back_up(options["file"])
        self.stdout.write(
            _("Wrote %s. It holds the secret key and every document, so keep it private.") % options["file"]
        )
