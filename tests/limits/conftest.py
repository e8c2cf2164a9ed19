"""One real server, which the system stops if a test makes it use too much memory or processor time."""

import math
from contextlib import contextmanager

import psutil
import pytest

from tests.operations.team import Team
from tests.servers import Install

SPARE_BYTES = 400 * 2**20


@pytest.fixture(scope="module")
def standing_team(tmp_path_factory):
    if not hasattr(psutil, "RLIMIT_CPU"):
        pytest.skip("only Linux can limit another process")
    folder = tmp_path_factory.mktemp("limits")
    with Install(folder, VIBE_EMBEDDING_MODEL=str(folder / "absent-model")) as site:
        team = Team(site.serve())
        site.http.get("/login/")
        credentials = {"username": "admin", "password": site.admin_password}
        assert post_form(team, "/login/", credentials).status_code == 302
        team.publish()
        team.compose()
        yield team


def post_form(team, path, data, **options):
    http = team.site.http
    return http.post(path, data=data, headers={"X-CSRFToken": http.cookies["csrftoken"]}, **options)


@pytest.fixture
def team(standing_team):
    if standing_team.site.server.poll() is not None:  # The test before went over its cap.
        standing_team.site.serve()
    return standing_team


@pytest.fixture
def form(team):
    return lambda path, data, **options: post_form(team, path, data, **options)


@pytest.fixture
def capped(team):
    """Inside `with capped(seconds):` the server has that much processor time, and SPARE_BYTES more memory."""
    server = psutil.Process(team.site.server.pid)

    @contextmanager
    def capped(seconds):
        caps = {
            psutil.RLIMIT_CPU: math.ceil(sum(server.cpu_times()[:2])) + seconds,
            psutil.RLIMIT_DATA: server.memory_info().data + SPARE_BYTES,
            psutil.RLIMIT_CORE: 0,
        }
        before = {kind: server.rlimit(kind) for kind in caps}
        for kind, cap in caps.items():
            server.rlimit(kind, (cap, before[kind][1]))
        try:
            yield
        finally:
            if team.site.server.poll() is None:
                for kind, limits in before.items():
                    server.rlimit(kind, limits)

    return capped
