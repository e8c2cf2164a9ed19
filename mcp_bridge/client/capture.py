"""Makes a finished command into an attempt, and remembers what the next one needs."""

from __future__ import annotations

import json
import os
import re
import sys
import time
import zlib

from . import Any
from .offline import deliver
from .private import HOME, read_json, write_private
from .server import Problem, Server
from .worktree import Worktree

DIFF_LIMIT = 20_000
COMMAND_LIMIT = 2_000
SERVER_SECONDS = 2
SNAPSHOT_SECONDS = 7 * 24 * 3600
SECRET_VARIABLE = re.compile(r"(TOKEN|SECRET|PASSWORD|PASSWD|_KEY)$", re.IGNORECASE)


def on_trial() -> bool:
    """True under `vibe eval`, where nothing may be recorded and no rule handed back."""
    return bool(os.environ.get("VIBE_TRIAL"))


def masked(text: str, server: Server) -> str:
    """Hides the secrets that only this machine can recognise. The rest is redacted where it is stored."""
    secrets = [value for name, value in os.environ.items() if SECRET_VARIABLE.search(name)]
    for secret in (server.token, *secrets):
        if len(secret) >= 12:
            text = text.replace(secret, "[REDACTED]")
    return text


class Recorder:
    def __init__(self, tree: Worktree, server: Server, conversation: str = "", task: str = "") -> None:
        self.tree, self.server, self.task = tree, server, task
        server.timeout = SERVER_SECONDS
        # Outside the repository, where a clone can't supply it.
        self.path = HOME / f"state-{zlib.crc32(os.fsencode(tree.root)):08x}.json"
        self.state = read_json(self.path)
        # A bare terminal has no conversation, so a day's work on one branch stands in for it.
        self.conversation = conversation or f"{tree.label} {time.strftime('%Y-%m-%d')}"[-100:]

    def where(self) -> dict[str, str]:
        run = self.state.get("runs", {}).get(self.conversation, "")
        return {"workspace": self.tree.label[:200], "run": run}

    def began(self, run: str) -> None:
        """Ties the conversation to the run that it has just composed, whatever label it gave."""
        self._remember("runs", self.conversation, run)
        self._save()

    def record(self, command: str, exit_code: int | None, output: str, **more: Any) -> dict[str, Any]:
        command = masked(command, self.server)[:COMMAND_LIMIT]
        entry = {
            "ts": _now(),
            "key": os.urandom(16).hex(),
            "task_id": self.task,
            "session_id": self.conversation,
            "command": command,
            "exit_code": exit_code,
            "result_status": "" if exit_code is None else "failure" if exit_code else "success",
            # What a passing command prints teaches nothing, and may be anything.
            "error_message": "" if exit_code == 0 else masked(output, self.server),
            "code_snippet": masked(self._changes(command, exit_code), self.server),
            **self.where(),
            **more,
        }
        self._save()
        reply = deliver(self.server, self.tree.log, entry)
        if reply["ask_for_fix"]:
            self.state["asked"] = reply["task_id"]
            self._save()
        return reply

    def explain(self, sentence: str) -> None:
        """Gives the fix to the task that was last asked for one."""
        task = self.task or self.state.get("asked")
        if not task:
            raise Problem("no failure has just been mended here; use `vibe run --fix SENTENCE -- COMMAND`")
        self.server.call("/hooks/fix/", {"task_id": task, "fix": masked(sentence, self.server)})
        self.state.pop("asked", None)
        self._save()

    def _changes(self, command: str, exit_code: int | None) -> str:
        """The diff since the last attempt; for a command that failed before, since that failure."""
        try:
            self._expire_snapshots()
            now = self.tree.snapshot()
            key = str(zlib.crc32(command.encode(errors="replace")))
            before = self.state.get("failed", {}).pop(key, None) or self.state.get("tree", "HEAD")
            self.state["tree"] = now
            if exit_code != 0:
                self._remember("failed", key, now)
            return self.tree.diff(before, now, DIFF_LIMIT)
        except (Problem, OSError):
            return ""  # No repository, no commit yet or a merge under way: the attempt still counts.

    def _expire_snapshots(self) -> None:
        if time.time() - self.state.get("since", 0) > SNAPSHOT_SECONDS:
            import shutil

            if not self.tree.log.is_symlink():
                shutil.rmtree(self.tree.log / "snapshots", ignore_errors=True)
            self.state.update(since=time.time(), tree="HEAD", failed={})

    def _remember(self, table: str, key: str, value: str) -> None:
        self.state[table] = dict([*self.state.get(table, {}).items(), (key, value)][-50:])

    def _save(self) -> None:
        try:
            write_private(self.path, json.dumps(self.state))
        except OSError:
            return  # An agent's sandbox may keep the home folder read-only. Diffs then start at HEAD.


def _now() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{nanoseconds // 1000:06}Z", time.gmtime(seconds))


def advice(reply: dict[str, Any]) -> str:
    """What the server says to the agent, with the way to call this client filled in."""
    import shlex

    return reply["text"].replace("{vibe}", f"python3 {shlex.quote(os.path.realpath(sys.argv[0]))}")
