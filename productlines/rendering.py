"""Writes REST answers as JSON that can always be sent."""

from typing import Any

from rest_framework import renderers
from rest_framework.utils.encoders import JSONEncoder

from common.text import storable


class _Encoder(JSONEncoder):
    def encode(self, o: Any) -> str:
        # A refusal may quote what was sent, and JSON can carry half a character, which UTF-8 can't.
        return storable(super().encode(o))


class JSONRenderer(renderers.JSONRenderer):
    encoder_class = _Encoder
