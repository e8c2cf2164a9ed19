"""Score retrieval, intent routing or the error parser on a labelled set."""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from productlines.commands import RefusingCommand


class Command(RefusingCommand):
    help = "Scores retrieval, intent routing or the error parser on a labelled set. Changes no data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=["retrieval", "intents", "errors"])
        parser.add_argument("path", type=Path, help="a labelled set: a file or a folder")

    def handle(self, *args: Any, kind: str, path: Path, **options: Any) -> None:
        if not path.exists():
            raise CommandError(f"{path} does not exist.")
        # Imported by name, so that scoring errors doesn't load the embedding model's libraries.
        for line in import_module(f"operations.scoring.{kind}").score(path):
            self.stdout.write(line)
