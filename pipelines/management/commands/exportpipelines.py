"""Prints a line's pipelines as YAML."""

from argparse import ArgumentParser
from typing import Any

from pipelines.exchange.exporter import export_pipelines
from productlines.access import Scope
from productlines.commands import LineCommand


class Command(LineCommand):
    help = "Print a line's pipelines as self-contained YAML."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("intent", nargs="?", default="", help="one pipeline; all of them if left out")

    def run(self, scope: Scope, **options: Any) -> None:
        self.stdout.write(export_pipelines(scope, options["intent"]))
