"""Roles in a line. This is the one module that calls guardian."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from guardian.shortcuts import assign_perm, remove_perm

from common.errors import Conflict
from productlines import audit
from productlines.access import REACH, Action, Role, Scope
from productlines.models import Membership, ProductLine, Token


def reach_of(user: User) -> dict[int, Action]:
    grants = Membership.objects.filter(user=user).values_list("content_object_id", "permission__codename")
    return {line_id: REACH[role] for line_id, role in grants}


def role_of(user: User, line: ProductLine) -> Role | None:
    grant = Membership.objects.filter(user=user, content_object=line).select_related("permission").first()
    return grant.role if grant else None


def users_of(line_ids: Iterable[int]) -> QuerySet[User]:
    grants = Membership.objects.filter(content_object__in=line_ids)
    return User.objects.filter(pk__in=grants.values("user")).order_by("username")


@transaction.atomic
def add_member(scope: Scope, user: User, role: Role | str) -> None:
    """Give the user this role, in place of any that they have."""
    scope.require(Action.CURATE)
    if role_of(user, scope.line) == role:
        return
    before = _drop_role(scope, user)
    assign_perm(str(role), user, scope.line)
    audit.record(scope, "member.changed" if before else "member.added", user, str(role))


@transaction.atomic
def remove_member(scope: Scope, user: User) -> None:
    scope.require(Action.CURATE)
    if _drop_role(scope, user):
        # Joining again later must not bring old tokens back to life.
        Token.objects.filter(line=scope.line, user=user, revoked_at=None).update(revoked_at=timezone.now())
        audit.record(scope, "member.removed", user)


def _drop_role(scope: Scope, user: User) -> Role | None:
    role = role_of(user, scope.line)
    if role == Role.OWNER and scope.kind != "system":
        owners = Membership.objects.filter(content_object=scope.line, permission__codename=Role.OWNER)
        if len(owners.select_for_update(of=["self"])) == 1:
            raise Conflict(_("A line needs an owner. Make someone else an owner first."))
    if role:
        remove_perm(role.value, user, scope.line)
    return role
