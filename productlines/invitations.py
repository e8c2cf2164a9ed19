"""One-time links that bring a colleague into a line, with no mail server.

An owner's link names no account: whoever opens it joins as themselves or picks a new name. So an
owner never holds a way into an account that another line might trust later.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Forbidden, NotFound
from productlines import audit
from productlines.access import REACH, Action, Role, Scope
from productlines.entry import actor_for, system_scope
from productlines.members import add_member, role_of
from productlines.models import Invitation
from productlines.tokens import digest

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(scope: Scope, role: str = Role.MEMBER, note: str = "", user: User | None = None) -> tuple[Invitation, str]:
    """The invitation and its link. Only a command can make a link that sets a given user's password."""
    scope.require(Action.CURATE)
    if user and scope.kind != "system":
        raise Forbidden(_("Only the administrator can make a sign-in link for an account."))
    secret = secrets.token_urlsafe(32)
    invitation = Invitation(line=scope.line, role=role, note=note, user=user, created_by_id=scope.user_id)
    invitation.digest, invitation.expires_at = digest(secret), timezone.now() + LIFETIME
    invitation.full_clean()
    invitation.save()
    audit.record(scope, "member.invited", user or invitation, str(role))
    return invitation, f"{settings.PUBLIC_URL}/join/{secret}/"


def _gone() -> NotFound:
    return NotFound(_("This link was used or has expired. Ask an owner of the line for a new one."))


def open_invitations() -> QuerySet[Invitation]:
    unspent = Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())
    return unspent.exclude(user__is_active=False).exclude(created_by__is_active=False)


def find(secret: str) -> Invitation:
    invitation = open_invitations().filter(digest=digest(secret)).first()
    if invitation is None or (invitation.user and invitation.user.has_usable_password()):
        raise _gone()
    if invitation.created_by and not actor_for(invitation.created_by).may(Action.CURATE, invitation.line_id):
        raise _gone()
    return invitation


@transaction.atomic
def accept(secret: str, user: User) -> Invitation:
    """Spend the link and save `user`: the invited account with its new password, a new one, or the visitor's own."""
    invitation = find(secret)
    if invitation.user_id not in (None, user.pk):
        raise _gone()
    if not Invitation.objects.filter(pk=invitation.pk, used_at=None).update(used_at=timezone.now()):
        raise _gone()
    user.save()
    held = role_of(user, invitation.line)
    if invitation.user_id is None and (held is None or REACH[held] < REACH[invitation.role]):
        add_member(system_scope(invitation.line), user, invitation.role)
    return invitation
