"""The knowledge app's REST routes."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from knowledge.api.bases import KnowledgeBaseViewSet
from knowledge.api.documents import DocumentViewSet
from knowledge.api.search import SearchView

router = SimpleRouter()
router.register("knowledge-bases", KnowledgeBaseViewSet)
router.register("documents", DocumentViewSet)

urlpatterns = [path("search/", SearchView.as_view(), name="search"), *router.urls]
