"""Line diffs for people to read."""

from difflib import unified_diff
from itertools import islice

_KINDS = {"+": "added", "-": "removed", "@": "gap", " ": "same"}


def diff_lines(old: str, new: str) -> list[tuple[str, str]]:
    """(kind, line) pairs of a unified diff; the kinds are added, removed, same and gap."""
    lines = islice(unified_diff(old.splitlines(), new.splitlines(), lineterm=""), 3, None)
    return [(_KINDS[line[0]], "…" if line[0] == "@" else line) for line in lines]
