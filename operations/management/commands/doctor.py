"""Checks the disk, database, broker, worker, uploads, index, model and LLM. Exits with 1 if any needs mending."""

import sys
from typing import Any

from operations.doctor import examine
from productlines.commands import RefusingCommand


class Command(RefusingCommand):
    help = __doc__

    def handle(self, *args: Any, **options: Any) -> None:
        healthy = True
        for finding in examine():
            verdict = self.style.ERROR("FAIL") if finding.mend else self.style.SUCCESS("ok  ")
            self.stdout.write(f"{verdict} {finding.part:<9}{finding.detail}")
            if finding.mend:
                healthy = False
                self.stdout.write(f"{'':14}{finding.mend}")
        if not healthy:
            sys.exit(1)
