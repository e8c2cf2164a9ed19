"""The main job on PostgreSQL, Redis, two workers, two web processes and a stand-in for a Qdrant server."""

import psutil
import pytest

from tests.operations.team import EXPORT_ANCHOR, Agents, Team, run_id, zip_of
from tests.servers import is_gone, wait_for

pytestmark = pytest.mark.slow

OPTIONS = ("--processes", 2, "--no-worker")


def test_documents_go_in_and_a_run_survives_a_killed_server_and_worker(scaled_site):
    site = scaled_site
    team = Team(site.serve(*OPTIONS))
    team.upload("pages.zip", zip_of(range(40)))
    assert team.count("queued") == 40
    workers = [site.worker(), site.worker()]
    team.publish()
    wait_for(lambda: team.count("ready") == 41)

    prompt = team.compose()
    assert EXPORT_ANCHOR in prompt
    for stage in "12":
        team.call("reportStage", runId=run_id(prompt), stage=stage, status="done", artifact=f"Notes {stage}.")

    web_processes = psutil.Process(site.server.pid).children()
    assert len(web_processes) >= 2
    site.kill()
    workers[0].kill()
    wait_for(lambda: all(map(is_gone, web_processes)))
    site.serve(*OPTIONS)
    assert run_id(prompt) in team.call("getRunContext")
    for stage in "3456":
        team.call("reportStage", runId=run_id(prompt), stage=stage, status="done", artifact=f"Notes {stage}.")
    assert team.get(f"runs/{run_id(prompt)}/")["status"] == "completed"
    team.publish("rates.md", "# Rates\n\nZanzibar is charged double.")

    with Agents(team, 10) as agents:
        wait_for(lambda: len(agents.acknowledged) > 30)
    assert agents.errors == []
    agents.assert_nothing_lost()
    site.run("reindex")
    assert team.found("Zanzibar") == ["rates.md"]
    assert "FAIL index" not in site.attempt("doctor").stdout
    workers[1].terminate()
    assert workers[1].wait(60) == 0
    assert "Traceback" not in site.log
