"""Files that only their user may read."""

from __future__ import annotations

import json
import os
from pathlib import Path

from . import Any

HOME = Path("~/.vibe").expanduser()


def opener(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)


def private_folder(folder: Path) -> Path:
    """Makes the folder, closed to other users and ignored by git."""
    if folder.is_symlink():
        raise OSError(f"{folder} is a link; remove it")
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    if not (folder / ".gitignore").exists():
        with open(folder / ".gitignore", "w", opener=opener) as file:
            file.write("*\n")
    return folder


def write_private(path: Path, text: str) -> None:
    """Replaces the file in one step, so that a second process never reads half of it."""
    draft = private_folder(path.parent) / f"{path.name}.{os.getpid()}.tmp"
    with open(draft, "w", encoding="utf-8", opener=opener) as file:
        file.write(text)
    draft.replace(path)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
