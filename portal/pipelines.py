"""A line's pipelines, drawn as stages and gates."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import get_language

from pipelines.effective import effective_pipelines
from portal.pages import line_page
from productlines.access import Scope


@line_page()
def listing(request: HttpRequest, scope: Scope) -> HttpResponse:
    plans = effective_pipelines(scope, get_language()).values()
    context = {"scope": scope, "plans": sorted(plans, key=lambda plan: (plan.shared, not plan.default))}
    return render(request, "portal/pipelines.html", context)
