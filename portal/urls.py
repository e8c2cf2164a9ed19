"""The pages' routes."""

from django.urls import include, path

from portal import accounts, connect, evaluations, home
from portal.insights import views as insights

app_name = "portal"

line_patterns = [
    path("", home.overview, name="line"),
    path("connect/", connect.connect, name="connect"),
    path("connect/<int:pk>/revoke/", connect.revoke, name="revoke-token"),
    path("insights/", insights.insights, name="insights"),
    path("insights/<slug:name>/", insights.rows, name="insight-rows"),
    path("evaluations/", evaluations.evaluations, name="evaluations"),
    path("evaluations/from-task/", evaluations.make_case, name="case-from-task"),
    path("evaluations/<int:pk>/rollback/", evaluations.roll_back, name="evaluation-rollback"),
    path("evaluations/<int:pk>/accept/", evaluations.accept, name="evaluation-accept"),
]

urlpatterns = [
    path("", home.my_lines, name="home"),
    path("login/", accounts.sign_in, name="login"),
    path("logout/", accounts.sign_out, name="logout"),
    path("password/", accounts.change_password, name="password"),
    path("join/<slug:secret>/", accounts.join, name="join"),
    path("lines/<slug:slug>/", include(line_patterns)),
]
