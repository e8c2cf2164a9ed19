"""The pages' routes."""

from django.urls import include, path

from portal import accounts, connect, home

app_name = "portal"

line_patterns = [
    path("", home.overview, name="line"),
    path("connect/", connect.connect, name="connect"),
    path("connect/<int:pk>/revoke/", connect.revoke, name="revoke-token"),
]

urlpatterns = [
    path("", home.my_lines, name="home"),
    path("login/", accounts.sign_in, name="login"),
    path("logout/", accounts.sign_out, name="logout"),
    path("password/", accounts.change_password, name="password"),
    path("join/<slug:secret>/", accounts.join, name="join"),
    path("lines/<slug:slug>/", include(line_patterns)),
]
