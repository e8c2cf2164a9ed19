"""The repository around a command: its label, and what changed in it, secrets left out."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from .private import private_folder
from .server import Problem

SECRET_FILES = [
    *(".env*", "*.env", "*.env.*", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.gpg", "*.asc"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.tfvars", "*.tfstate", "kubeconfig"),
    *("credentials", "credentials.json", "service-account*.json", "secret.y*ml", "secrets.y*ml"),
    *("secrets.json", "secrets.toml", "secrets.properties", ".env*/**", ".ssh/**", ".aws/**"),
]
WITHOUT_SECRETS = [f":(exclude,glob,icase)**/{name}" for name in SECRET_FILES]
_FEW_FILES = 20


def git(folder: Path, *args: str, env: dict[str, str] | None = None, timeout: float | None = None) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), "-c", "core.quotePath=off", *args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, **(env or {})},
            timeout=timeout,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Problem(f"can't run git: {error}") from error
    if done.returncode:
        raise Problem(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace").removesuffix("\n")


class Worktree:
    """A git work tree, or a plain folder when there is none."""

    def __init__(self, folder: Path) -> None:
        self.root = self.shared = folder.resolve()
        self.git_dir: Path | None = None
        try:
            found = git(folder, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        except Problem:
            return
        self.root, self.git_dir, self.shared = ((folder / path).resolve() for path in found.split("\n"))

    @property
    def repository(self) -> str:
        """The same for all work trees of one clone, so that they share a login."""
        return str(self.shared)

    @property
    def label(self) -> str:
        head = (self.git_dir / "HEAD").read_text("utf-8", "replace").strip() if self.git_dir else ""
        branch = head.partition("ref: refs/heads/")[2]
        return f"{self.root.name}@{branch}" if branch else self.root.name

    @property
    def log(self) -> Path:
        return self.root / ".vibe_log"

    def _scratch(self) -> dict[str, str]:
        """Snapshots get an index and an object store of their own, and leave the repository as it is."""
        return {
            "GIT_INDEX_FILE": str(self.log / f"index.{os.getpid()}"),
            "GIT_OBJECT_DIRECTORY": str(self.log / "snapshots"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{(self.shared / "objects").as_posix()}"',
        }

    def snapshot(self, *, new_files: bool = False, timeout: float | None = 3) -> str:
        """The id of a tree that holds the tracked files as they are now."""
        if not self.git_dir:
            raise Problem(f"{self.root} is not in a git repository")
        (private_folder(self.log) / "snapshots").mkdir(exist_ok=True)
        env = self._scratch()
        index, original = Path(env["GIT_INDEX_FILE"]), self.git_dir / "index"
        try:
            stat = original.stat()
            index.write_bytes(original.read_bytes())
            # Git rereads the files that are as young as the index, so the copy must keep its age.
            os.utime(index, ns=(stat.st_atime_ns, stat.st_mtime_ns))
            if paths := ["."] if new_files else self._changed(timeout):
                mode = "-A" if new_files else "-u"
                git(self.root, "add", mode, "--", *paths, *WITHOUT_SECRETS, env=env, timeout=timeout)
            return git(self.root, "write-tree", "--missing-ok", env=env, timeout=timeout)
        finally:
            index.unlink(missing_ok=True)

    def _changed(self, timeout: float | None) -> list[str]:
        """Pathspecs that cover the changed files. Naming a few spares git from trying every exclusion on every file."""
        listed = git(self.root, "diff-files", "--name-only", "-z", timeout=timeout)
        names = listed.split("\0")[:-1]
        return ["."] if len(names) > _FEW_FILES or not listed.isascii() else [f":(literal){name}" for name in names]

    def diff(self, old: str, new: str, limit: int, timeout: float | None = 3) -> str:
        """At most `limit` characters, shared between the files so that a lock file can't take them all."""
        if old == new:
            return ""
        paths = ["--", ".", *WITHOUT_SECRETS]
        patch = git(self.root, "diff-tree", "-p", old, new, *paths, env=self._scratch(), timeout=timeout)
        files = [part for part in re.split(r"(?m)^(?=diff --git )", patch + "\n") if part.strip()]
        files = [part for part in files if not re.search(r"PRIVATE KEY|(?m:^.[\w+/]{64,76}\r?$)", part)]
        kept = []
        for place, part in enumerate(sorted(files, key=len)):
            share = max(limit // (len(files) - place), min(limit, 1000))
            kept.append(part[: part.rfind("\n", 0, share) + 1])
            limit -= len(kept[-1])
        return "".join(kept)
