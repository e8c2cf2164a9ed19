"""Issues a token and prints it, alone, on standard output."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError

from productlines.access import Scope
from productlines.commands import LineCommand
from productlines.models import TokenKind
from productlines.tokens import DEFAULT_DAYS, issue_token


class Command(LineCommand):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("user", help="the member that the token acts as")
        parser.add_argument("--kind", choices=TokenKind.values, default=TokenKind.AGENT.value)
        parser.add_argument("--name", default="", help="where the token is used")
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="how long it lasts")

    def run(self, scope: Scope, **options: Any) -> None:
        user = User.objects.filter(username=options["user"]).first()
        if user is None:
            raise CommandError(f"There is no user '{options['user']}'. Create them with `addmember`.")
        self.stdout.write(issue_token(scope, user, options["kind"], options["name"], options["days"])[1])
