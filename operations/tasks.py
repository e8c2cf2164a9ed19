"""Upkeep of the install as a whole."""

from datetime import timedelta

from celery import shared_task
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from operations.models import Job


@shared_task
def answer_doctor() -> None:
    """Leaves proof that a message went through the broker to a worker that reaches this database."""
    Job.objects.update_or_create(name=answer_doctor.name, defaults={"last_run": timezone.now()})


@shared_task
def tidy_database() -> None:
    call_command("clearsessions")
    if connection.vendor == "sqlite":
        # SQLite picks indexes by statistics that it never gathers by itself.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA analysis_limit=1000")
            cursor.execute("ANALYZE")


SCHEDULE = {tidy_database: timedelta(hours=1)}
