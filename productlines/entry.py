"""From a signed-in user, or the system itself, to a scope in one line."""

from django.contrib.auth.models import AnonymousUser, User
from django.http import HttpRequest
from django.utils.translation import gettext as _

from common.errors import NotFound
from productlines.access import SYSTEM, Action, Actor, Scope
from productlines.members import reach_of
from productlines.models import ProductLine


def actor_for(user: User | AnonymousUser) -> Actor:
    if not isinstance(user, User) or not user.is_active:
        raise NotFound(_("Sign in first."))
    return Actor(
        user_id=user.pk,
        name=user.username,
        kind="session",
        reach=reach_of(user),
        everywhere=user.is_superuser,
    )


def actor_of(request: HttpRequest) -> Actor:
    """The request's signed-in user, whose roles are read once a request."""
    kept = vars(request)
    if "_actor" not in kept:
        kept["_actor"] = actor_for(request.user)
    return kept["_actor"]


def enter(actor: Actor, line: ProductLine | int | str, action: Action = Action.READ) -> Scope:
    """Narrow the actor to one line, given as a row, an id or a slug."""
    if not isinstance(line, ProductLine):
        line = ProductLine.objects.restrict(actor).one(**{"pk" if isinstance(line, int) else "slug": line})
    elif not actor.may(Action.READ, line.pk):
        raise NotFound(_("There is no such %(thing)s.") % {"thing": ProductLine._meta.verbose_name})
    most = Action.CURATE if actor.everywhere else actor.reach.get(line.pk)
    scope = Scope(
        user_id=actor.user_id,
        name=actor.name,
        kind=actor.kind,
        reach={line.pk: most} if most else {},
        line=line,
    )
    scope.require(action)
    return scope


def system_scope(line: ProductLine | int | str) -> Scope:
    """An owner's rights in one line, for commands and background tasks."""
    return enter(SYSTEM, line)
