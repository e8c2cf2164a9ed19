"""Limits on guessing passwords."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from common.errors import TooMany
from portal.models import SignInTry

MINUTES = 10
# The first limit is per address, so that one stranger can't lock a colleague out.
PER_NAME_AND_ADDRESS = 5
PER_NAME = 25
PER_ADDRESS = 100


def address_of(request: HttpRequest) -> str:
    """Behind the HTTPS proxy, the last forwarded address: the one that the proxy itself wrote."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.SECURE_PROXY_SSL_HEADER else ""
    return forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")


@contextmanager
def password_try(username: str, address: str) -> Iterator[None]:
    """Around a password check, which raises if the password is wrong. Refuses once too many were."""
    name = salted_hmac("sign-in", username.casefold(), algorithm="sha256").hexdigest()
    SignInTry.objects.filter(at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
    # Written before it is counted, so that tries made at once see each other.
    this = SignInTry.objects.create(name=name, address=address[:64])
    same_name, same_address = Q(name=name), Q(address=this.address)
    tries = SignInTry.objects.aggregate(
        both=Count("pk", filter=same_name & same_address),
        named=Count("pk", filter=same_name),
        from_there=Count("pk", filter=same_address),
    )
    if tries["both"] > PER_NAME_AND_ADDRESS or tries["named"] > PER_NAME or tries["from_there"] > PER_ADDRESS:
        this.delete()
        raise TooMany(_("Too many wrong passwords. Try again in %(minutes)d minutes.") % {"minutes": MINUTES})
    yield
    SignInTry.objects.filter(same_name & same_address).delete()
