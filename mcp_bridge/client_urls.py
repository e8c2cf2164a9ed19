"""The routes of the `vibe` client."""

from django.urls import path

from mcp_bridge import client_api

urlpatterns = [
    path("vibe", client_api.download, name="vibe"),
    path("hooks/attempt/", client_api.AttemptView.as_view(), name="hook-attempt"),
    path("hooks/fix/", client_api.FixView.as_view(), name="hook-fix"),
    path("hooks/session/", client_api.SessionView.as_view(), name="hook-session"),
]
