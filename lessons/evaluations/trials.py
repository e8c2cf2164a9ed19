"""Recognises calls that an agent makes during an evaluation, which must leave no trace."""

from django.utils.translation import gettext as _

from common.errors import Refused

# Names the throwaway copy, so it is in the workspace label, and heads each trial's prompt.
TRIAL_MARK = "vibe-eval-trial"


def refuse_trial(task: str, workspace: str) -> None:
    """A run would reach the board, and its prompt would hand the rules to the trial that goes without."""
    if TRIAL_MARK in workspace or f"[{TRIAL_MARK}]" in task:
        raise Refused(_("This is an evaluation. Work from the prompt that you have, and call no Vibe Factory tool."))
