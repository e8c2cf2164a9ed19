"""Waking a worker."""

import logging
from typing import Any

from django.db import transaction

log = logging.getLogger(__name__)


def nudge(task: Any, *args: object) -> None:
    """Send the task once the transaction commits.

    Rows say what is left to do and a sweep looks at them, so a lost message only costs time.
    """

    def send() -> None:
        try:
            task.delay(*args)
        except Exception as error:
            if task.app.conf.task_always_eager:
                raise
            log.warning("The broker didn't take %s (%s); a sweep will.", task.name, error)

    transaction.on_commit(send)
