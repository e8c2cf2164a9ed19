"""The REST routes of runs."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from runs.api import PreviewView, RunViewSet

router = SimpleRouter()
router.register("runs", RunViewSet)

urlpatterns = [path("compose-preview/", PreviewView.as_view(), name="compose-preview"), *router.urls]
