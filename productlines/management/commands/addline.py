"""Creates a product line."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from productlines.commands import RefusingCommand
from productlines.models import ProductLine


class Command(RefusingCommand):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="the line's name in addresses and commands")
        parser.add_argument("--name", help="what people call it (default: the slug)")
        parser.add_argument("--language", choices=dict(settings.LANGUAGES), default=settings.VIBE_LANGUAGE)

    def handle(self, *args: Any, **options: Any) -> None:
        line = ProductLine(slug=options["slug"], name=options["name"] or options["slug"], language=options["language"])
        line.full_clean()
        line.save()
        self.stdout.write(f"Created {settings.PUBLIC_URL}/lines/{line.slug}/")
