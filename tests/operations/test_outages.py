"""Each outside part goes away and comes back, on real processes."""

import pytest

from common import embedder
from tests.llm_mock import mock_llm
from tests.operations.team import EXPORT_ANCHOR, Team, page
from tests.servers import Install, wait_for

pytestmark = pytest.mark.slow


def test_without_redis_compose_goes_on_and_uploads_wait(tmp_path, redis):
    with Install(tmp_path, VIBE_REDIS_URL=redis.url) as site:
        team = Team(site.serve())
        team.publish()
        redis.stop()
        waiting = team.upload("waiting.md", page(1))
        assert EXPORT_ANCHOR in team.compose()
        assert "FAIL broker" in site.attempt("doctor").stdout
        redis.start()
        team.await_status(waiting)
        assert "waiting.md" in team.found("marker1")


def test_without_qdrant_the_prompt_says_so_and_uploads_wait(tmp_path, qdrant):
    with Install(tmp_path, VIBE_QDRANT_URL=qdrant.url, VIBE_QDRANT_API_KEY=qdrant.key) as site:
        team = Team(site.serve())
        team.publish()
        qdrant.away = True
        waiting = team.upload("waiting.md", page(1))
        prompt = team.compose()
        assert "unavailable" in prompt
        assert EXPORT_ANCHOR not in prompt
        assert "FAIL index" in site.attempt("doctor").stdout
        assert team.status(waiting) == "processing"

        qdrant.client.delete_collection("vibefactory")  # It comes back empty.
        qdrant.away = False
        team.await_status(waiting)
        wait_for(lambda: EXPORT_ANCHOR in team.compose())
        assert qdrant.key not in site.log


def test_without_postgresql_calls_are_refused_and_then_work_again(tmp_path, postgres):
    with Install(tmp_path, VIBE_DATABASE_URL=postgres.url) as site:
        team = Team(site.serve())
        team.publish()
        postgres.stop()
        assert site.http.get("/healthz").status_code == 503
        assert team.send("refused.md", page(1)).status_code == 503
        assert "FAIL database" in site.attempt("doctor").stdout
        postgres.start()
        assert EXPORT_ANCHOR in team.compose()
        team.publish("later.md", page(2))


def test_without_the_model_search_goes_by_keywords_and_vectors_follow(tmp_path, settings):
    if not embedder.wait(300):
        pytest.skip("the embedding model can't be downloaded")
    weights = next(settings.MODEL_CACHE_DIR.glob("*all-MiniLM-L6-v2/**/onnx/model_quantized.onnx"))
    folder = tmp_path / "model"
    with Install(tmp_path, VIBE_EMBEDDING_MODEL=str(folder)) as site:
        team = Team(site.serve())
        team.publish()
        assert site.health() == {"model": "unavailable"}
        prompt = team.compose()
        assert EXPORT_ANCHOR in prompt
        assert "keywords" in prompt

        folder.symlink_to(weights.parent.parent)
        wait_for(lambda: site.health() == {"model": "ready"})
        assert "ok   index" in site.attempt("doctor").stdout
        assert "keywords" not in team.compose()


def test_without_the_llm_routing_falls_back_and_then_uses_it_again(tmp_path):
    with mock_llm("REFACTOR", status=503) as llm, Install(tmp_path, VIBE_LLM_URL=llm.url, VIBE_LLM_MODEL="m") as site:
        team = Team(site.serve())

        def source():
            reply = team.api.post("compose-preview/", json={"task": "zorblax quimmel"})
            return reply.raise_for_status().json()["intent_source"]

        assert source() == "fallback"
        llm.status, llm.stall = 200, True
        assert "FEATURE_DEV" in team.compose("zorblax quimmel")
        llm.stall = False
        wait_for(lambda: source() == "llm")
