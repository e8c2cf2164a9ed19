"""The REST routes of stages, pipelines and bindings."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from pipelines.api import views

router = SimpleRouter()
router.register("stages", views.StageViewSet)
router.register("pipelines", views.PipelineViewSet)
router.register("bindings", views.BindingViewSet)

urlpatterns = [
    path("pipelines/import/", views.ImportView.as_view()),
    path("pipelines/<str:intent>/export/", views.ExportView.as_view()),
    *router.urls,
]
