"""Compiles people's regular expressions with RE2, which matches in linear time."""

from functools import lru_cache
from typing import Any

import re2

_QUIET = re2.Options()
_QUIET.log_errors = False


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    return re2.compile(pattern, _QUIET)
