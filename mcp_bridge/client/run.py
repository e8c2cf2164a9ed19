"""`vibe run` and `vibe fix`: runs a command as if the client weren't there, and records the attempt."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from . import Any
from .capture import Recorder, advice, masked, on_trial
from .excerpt import Excerpt
from .offline import flush
from .server import Problem, find_server
from .worktree import Worktree


class Relay(threading.Thread):
    """Copies one of the command's streams to ours, byte for byte."""

    def __init__(self, source: Any, target: int, excerpt: Excerpt, lock: threading.Lock) -> None:
        super().__init__(daemon=True)
        self.source, self.target, self.excerpt, self.lock = source, target, excerpt, lock
        self.idle_since: float | None = None
        self.start()

    def run(self) -> None:
        # When our reader leaves, closing the pipe lets the command notice, as it would without us.
        with contextlib.suppress(OSError), self.source:
            while True:
                self.idle_since = time.monotonic()
                data = os.read(self.source.fileno(), 65536)
                self.idle_since = None
                if not data:
                    return
                with self.lock:
                    self.excerpt.add(data)
                while data:
                    data = data[os.write(self.target, data) :]

    def finish(self) -> None:
        """Waits for the rest, but not for a daemon that the command left holding the pipe."""
        while self.is_alive():
            before = self.idle_since
            self.join(0.5)
            if before and before == self.idle_since:
                return


def passthrough(command: list[str]) -> tuple[int, str]:
    # With one pipe for both, a terminal or `2>&1` gets the two streams in their true order.
    together = os.path.sameopenfile(1, 2)
    errors = subprocess.STDOUT if together else subprocess.PIPE
    try:
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, bufsize=0, close_fds=False)
    except OSError as error:
        message = f"{command[0]}: {error.strerror}"
        print(message, file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126, message
    signal.signal(signal.SIGINT, lambda *_: None)  # The terminal sends it to the command as well.
    signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
    excerpt, lock = Excerpt(), threading.Lock()
    streams = ((child.stdout, 1), (child.stderr, 2))
    relays = [Relay(source, target, excerpt, lock) for source, target in streams if source]
    code = child.wait()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    for relay in relays:
        relay.finish()
    return code, excerpt.text()


def run(args: Any) -> int:
    command = args.command[args.command[:1] == ["--"] :]
    if not command:
        raise Problem("give the command to run: vibe run -- COMMAND")
    return run_command(command, args.fix, args.task, args.url)


def run_command(command: list[str], fix: str = "", task: str = "", url: str = "") -> int:
    started = time.monotonic()
    code, output = passthrough(command)
    duration = round((time.monotonic() - started) * 1000)
    stopped = code in (-signal.SIGINT, -signal.SIGTERM)
    if not stopped and not on_trial():
        try:
            recorder = _recorder(task, url)
            reply = recorder.record(
                shlex.join(command),
                128 - code if code < 0 else code,
                output,
                duration_ms=duration,
                fix_action=masked(fix, recorder.server),
            )
            note = advice(reply)
        except Exception as problem:  # Whatever goes wrong here, the command's own result stands.
            note = f"vibe: {problem}"
        if note:
            with contextlib.suppress(OSError):
                print(note, file=sys.stderr, flush=True)
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code


def fix(args: Any) -> int:
    if not on_trial():
        _recorder(args.task, args.url).explain(" ".join(args.sentence))
    print("Noted.")
    return 0


def send(args: Any) -> int:
    tree = Worktree(Path.cwd())
    flush(find_server(tree.repository, args.url), tree.log, seconds=float("inf"))
    (tree.log / "silent").unlink(missing_ok=True)
    print("Nothing is left to send.")
    return 0


def _recorder(task: str, url: str) -> Recorder:
    tree = Worktree(Path.cwd())
    return Recorder(tree, find_server(tree.repository, url), task=task or os.environ.get("VIBE_TASK", ""))
