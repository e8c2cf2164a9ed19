"""Refusals: errors whose message is written for the caller, whichever door they came through."""


class Refused(Exception):
    """The request can't be carried out. The message says why, and what to do instead."""

    status = 400


class Unauthenticated(Refused):
    status = 401


class Forbidden(Refused):
    """The caller can see the thing but may not do this to it."""

    status = 403


class NotFound(Refused):
    """The thing is missing or out of the caller's sight; the two are never told apart."""

    status = 404


class Conflict(Refused):
    status = 409


class TooLarge(Refused):
    status = 413


class TooMany(Refused):
    status = 429


class Unavailable(Refused):
    """A part that the request needs is away, or the disk is full. The same call may work later."""

    status = 503
