"""Real installs for the tests of operations."""

import shutil

import pytest

from tests.operations.team import Team
from tests.qdrant_mock import QdrantMock
from tests.servers import Install, Postgres, Redis


@pytest.fixture
def site(tmp_path):
    with Install(tmp_path / "site") as site:
        yield site


@pytest.fixture(scope="session")
def migrated_data(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("migrated")) as site:
        site.run("exportpipelines", "shared")
    return site.data


@pytest.fixture
def used_site(site, migrated_data):
    """An install that has its tables, which saves a test the seconds that migrating takes."""
    shutil.copytree(migrated_data, site.data)
    return site


@pytest.fixture
def team(used_site):
    return Team(used_site.serve())


@pytest.fixture
def postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture
def redis():
    with Redis() as redis:
        yield redis


@pytest.fixture
def qdrant():
    with QdrantMock() as qdrant:
        yield qdrant


@pytest.fixture
def scaled_site(tmp_path, postgres, redis, qdrant):
    with Install(
        tmp_path / "scaled",
        VIBE_DATABASE_URL=postgres.url,
        VIBE_REDIS_URL=redis.url,
        VIBE_QDRANT_URL=qdrant.url,
        VIBE_QDRANT_API_KEY=qdrant.key,
    ) as site:
        yield site
