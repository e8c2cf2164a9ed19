"""Decides which of a line's pipelines a task follows."""

from pipelines.routing.router import Route, route, warm

__all__ = ["Route", "route", "warm"]
