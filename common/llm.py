"""The optional language model, at any OpenAI-compatible endpoint. Nothing ever depends on its answer."""

import json
import logging
import queue
import threading
import time
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

from common.redaction import redact
from common.text import storable

if TYPE_CHECKING:
    import httpx

logger = logging.getLogger(__name__)

MAX_REPLY_BYTES = 256_000
# An endpoint that hangs must not pile up threads.
_slots = threading.BoundedSemaphore(32)


def configured() -> bool:
    return bool(settings.LLM_URL)


def complete(system: str, user: str, *, deadline: float) -> str | None:
    """The model's answer, or None if there is no model or it gave no usable one within `deadline` seconds."""
    if not configured() or not _slots.acquire(blocking=False):
        return None
    answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            answers.put(_ask(system, user, deadline))
        except Exception as error:
            # The error's own text may quote the address, and a key with it.
            status = getattr(getattr(error, "response", None), "status_code", "")
            logger.warning("The LLM gave no answer: %s %s", type(error).__name__, status)
            answers.put(None)
        finally:
            _slots.release()

    # A socket timeout restarts with every byte and doesn't cover name lookup, so a thread does the waiting.
    threading.Thread(target=work, name="llm", daemon=True).start()
    try:
        return answers.get(timeout=deadline)
    except queue.Empty:
        return None


def _ask(system: str, user: str, deadline: float) -> str | None:
    give_up = time.monotonic() + deadline
    url = settings.LLM_URL.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    headers = {"Authorization": f"Bearer {settings.LLM_KEY}"} if settings.LLM_KEY else {}
    messages = [
        {"role": role, "content": redact(storable(text))} for role, text in [("system", system), ("user", user)]
    ]
    request = {"model": settings.LLM_MODEL, "messages": messages}
    body = b""
    with _client().stream("POST", url, json=request, headers=headers, timeout=deadline) as response:
        response.raise_for_status()
        for piece in response.iter_raw():
            body += piece
            if len(body) > MAX_REPLY_BYTES or time.monotonic() > give_up:
                raise TimeoutError
    answer = json.loads(body)["choices"][0]["message"]["content"]
    # Reasoning models served locally put their thinking in front of the answer.
    return storable(answer.rpartition("</think>")[2]).strip() or None


@cache
def _client() -> "httpx.Client":
    import httpx

    # Uncompressed, so that the cap on a reply is also a cap on memory.
    return httpx.Client(headers={"Accept-Encoding": "identity"})
