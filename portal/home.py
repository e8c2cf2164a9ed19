"""The first pages: a person's lines, and a line's overview."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.pages import line_page, page
from productlines.access import Scope
from productlines.entry import actor_of
from productlines.models import ProductLine


@page
def my_lines(request: HttpRequest) -> HttpResponse:
    return render(request, "portal/home.html", {"lines": ProductLine.objects.restrict(actor_of(request))})


@line_page()
def overview(request: HttpRequest, scope: Scope) -> HttpResponse:
    return render(request, "portal/line.html", {"scope": scope})
