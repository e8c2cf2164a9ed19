"""Each working call, with one of its values at a time replaced by one that programs tend to trip over."""

from dataclasses import replace
from urllib.parse import parse_qsl, quote, urlencode

import pytest

# Past a 64-bit column, past what int() reads and any column holds, and what PostgreSQL can't store.
TEXTS = ["9" * 30, "9" * 5000, "a\0b"]
JSON_VALUES = [*TEXTS, "half \ud800", "", None, -(10**30), 1e308, [[]], ["\ud800\0"], {"\ud800\0": "\ud800\0"}]


def spoiled(value, bad):
    """Copies of a body with one part replaced."""
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        for other in (bad, *spoiled(part, bad)):
            copy = value.copy()
            copy[key] = other
            yield copy


def variants(call, ids):
    path, _, query = call.path.partition("?")
    for bad in JSON_VALUES if call.takes_token and "file" not in call.body else TEXTS:
        yield from ((replace(call, body=body), ids) for body in spoiled(call.body, bad))
    for bad in TEXTS:
        yield from ((call, ids | {name: quote(bad)}) for name in call.names if f"<{name}>" in path)
        for asked in spoiled(dict(parse_qsl(query)), bad):
            yield replace(call, path=f"{path}?{urlencode(asked, safe='<>')}"), ids


@pytest.mark.parametrize("kind", ["session", "api", "agent", "ci"])
def test_no_bad_value_gives_a_500(enter_as, kind, caplog):
    visitor = enter_as("owner", kind)
    for call in (call for call in visitor.calls if call.by == kind):
        for variant, ids in variants(call, visitor.ids):
            visitor.send(variant, ids)
    # A tool that fails answers 200, so the log is what tells.
    if faults := {f"{entry.message[:80]}: {entry.exc_info[1]!r:.150}" for entry in caplog.records if entry.exc_info}:
        pytest.fail("\n".join(sorted(faults)), pytrace=False)
