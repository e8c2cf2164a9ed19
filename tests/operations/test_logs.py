"""What the log never holds, and what is never sent."""

import logging
import os

import pytest

from operations.logs import RedactingFormatter


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer {}",
        "could not connect to postgres://vibe:{}@db/vibe",
        "Error 111 connecting to redis://:{}@cache:6379/0",
        "Internal Server Error: /join/{}/",
        "unknown token vibe_{}",
    ],
)
def test_a_secret_in_a_message_or_its_traceback_is_hidden(template):
    secret = "k3Jq9ZxT7mWb2RfL8vNc4HdY6sGa1PeU5oKi0XtBzQw"
    error = RuntimeError(template.format(secret))
    record = logging.makeLogRecord({"msg": "%s", "args": (error,), "exc_info": (RuntimeError, error, None)})
    assert secret not in RedactingFormatter().format(record)


def test_the_installs_own_keys_are_hidden_whatever_their_shape(settings):
    settings.LLM_KEY = "plain words"
    assert RedactingFormatter().format(logging.makeLogRecord({"msg": "got plain words"})) == "got [REDACTED]"


def test_libraries_have_their_telemetry_off():
    from huggingface_hub import constants

    assert constants.HF_HUB_DISABLE_TELEMETRY
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
