"""Runs one tool call: checks its arguments, and turns any error into words that the agent can act on."""

import logging
from typing import Any

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common.errors import Refused, refusal_for
from common.text import clip
from mcp_bridge.tools import TOOLS, Tool
from productlines.models import EXPIRY_NOTICE
from productlines.tokens import TokenScope

log = logging.getLogger(__name__)


def call_tool(scope: TokenScope, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """The text, in the line's language, and whether it is a refusal."""
    with translation.override(scope.line.language):
        try:
            if name not in TOOLS:
                raise Refused(_("There is no such tool. Call one of: %s.") % ", ".join(TOOLS))
            text = TOOLS[name].function(scope, **_checked(TOOLS[name], arguments))
        except Exception as error:
            if refusal := refusal_for(error):
                return str(refusal), True
            log.exception("%s failed", name)
            return _("The server failed. Try the same call again; if it fails twice, tell the user."), True
        # Prompts must close with their end mark and recovery has a size to keep, so reports carry the notice.
        if name == "reportStage" and scope.expires_at - timezone.now() < EXPIRY_NOTICE:
            notice = _("Tell the user: their token expires on %s. The line's Connect page issues a new one.")
            text += "\n\n" + notice % scope.expires_at.date().isoformat()
        return text, False


def _checked(tool: Tool, arguments: dict[str, Any]) -> dict[str, str]:
    takes = _("%(tool)s takes: %(names)s. Call it again.") % {"tool": tool.name, "names": ", ".join(tool.parameters)}
    if unknown := arguments.keys() - tool.parameters.keys():
        raise Refused(_("Unknown parameter: %s.") % clip(", ".join(sorted(unknown)), 200) + f" {takes}")
    given = {name: value for name, value in arguments.items() if value is not None}
    if missing := [name for name, p in tool.parameters.items() if p.default is p.empty and name not in given]:
        raise Refused(_("Missing parameter: %s.") % ", ".join(missing) + f" {takes}")
    if nested := [name for name, value in given.items() if type(value) not in (str, int, float)]:
        raise Refused(_("Send as a plain string: %s.") % ", ".join(nested) + f" {takes}")
    return {
        name: str(value).removesuffix(".0") if type(value) is float else str(value) for name, value in given.items()
    }
