"""The client's entry point."""

import gc
import sys


def main() -> int:
    # A command is over too soon for collection to pay, and the last one, at exit, would take the longest.
    gc.disable()
    try:
        if sys.argv[1:2] == ["hook"]:
            # Ahead of the parser, whose exit code for a mistake would block the agent.
            from .hook import hook

            return hook("".join(sys.argv[2:3]))
        if sys.argv[1:3] == ["run", "--"] and sys.argv[3:]:
            # With no option to read, building the parser would only cost time.
            from .run import run_command

            return run_command(sys.argv[3:])
        from .cli import dispatch

        return dispatch()
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()
