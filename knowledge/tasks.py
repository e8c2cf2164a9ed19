"""The knowledge app's background work."""

import time
from datetime import timedelta

from celery import shared_task

from common.jobs import nudge
from knowledge.retrieval import tasks as index_tasks

# An ingest task then goes to the back of the broker's queue, so that other tasks get their turn.
SHIFT_SECONDS = 10


@shared_task
def ingest_queued() -> None:
    from knowledge.ingest import work_once

    end = time.monotonic() + SHIFT_SECONDS
    while work_once():
        if time.monotonic() > end:
            nudge(ingest_queued)
            return


@shared_task
def sweep_queue() -> None:
    from knowledge.ingest import sweep

    if sweep():
        nudge(ingest_queued)


SCHEDULE = {sweep_queue: timedelta(seconds=10), **index_tasks.SCHEDULE}
