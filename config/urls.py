"""Where each app's routes are mounted."""

from importlib.util import find_spec

from django.contrib import admin
from django.urls import include, path


def landed(prefix, *modules):
    return [path(prefix, include(module)) for module in modules if find_spec(module)]


urlpatterns = [
    path("admin/", admin.site.urls),
    path("i18n/", include("django.conf.urls.i18n")),
    *landed("api/v1/", "productlines.urls", "knowledge.urls", "pipelines.urls", "lessons.urls", "runs.urls"),
    *landed("", "mcp_bridge.urls", "mcp_bridge.client_urls", "operations.urls", "portal.urls"),
]
