"""Who is acting, and what they may do in which line."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from django.db import models
from django.utils.translation import gettext_lazy as _

from common.errors import Forbidden

if TYPE_CHECKING:
    from productlines.models import ProductLine

SHARED_ID = 1
SHARED_SLUG = "shared"


class Action(IntEnum):
    """Each action includes those before it."""

    READ = 1
    CONTRIBUTE = 2
    CURATE = 3


class Role(models.TextChoices):
    """The values are the codenames of the guardian permissions on a line."""

    VIEWER = "viewer", _("Viewer")
    MEMBER = "member", _("Member")
    OWNER = "owner", _("Owner")


REACH: dict[str, Action] = {
    Role.VIEWER: Action.READ,
    Role.MEMBER: Action.CONTRIBUTE,
    Role.OWNER: Action.CURATE,
}


@dataclass(frozen=True, kw_only=True)
class Actor:
    user_id: int | None
    name: str
    kind: str  # session, system, or the kind of a token
    reach: Mapping[int, Action]  # The most that the actor may do, by line id.
    everywhere: bool = False  # A superuser's session, or the system itself.

    def lines(self, action: Action) -> list[int]:
        return [line_id for line_id, most in self.reach.items() if most >= action]

    def may(self, action: Action, line_id: int) -> bool:
        if self.everywhere or (line_id == SHARED_ID and action == Action.READ):
            return True
        return self.reach.get(line_id, 0) >= action


@dataclass(frozen=True, kw_only=True)
class Scope(Actor):
    """An actor inside one line, who sees that line and what is public on Shared."""

    line: "ProductLine"

    def can(self, action: Action) -> bool:
        return self.may(action, self.line.pk)

    def require(self, action: Action, line_id: int | None = None) -> None:
        """Refuse unless the action is allowed in this line, or in the line of a row that is in sight."""
        if self.may(action, line_id or self.line.pk):
            return
        if line_id not in (None, self.line.pk):
            raise Forbidden(_("This belongs to Shared, and only Shared's owners can change it."))
        if action == Action.CURATE and self.kind == "agent":
            raise Forbidden(_("An agent's token can't do this. Ask an owner of the line."))
        if action == Action.CURATE:
            raise Forbidden(_("Only an owner of the line can do this."))
        raise Forbidden(_("A viewer can only read. Ask an owner of the line to make you a member."))


SYSTEM = Actor(user_id=None, name="system", kind="system", reach={}, everywhere=True)
