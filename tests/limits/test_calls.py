"""A token that calls too often is refused through each door, and nobody else is."""

import pytest

from tests.operations.team import Team
from tests.servers import Install

ALLOWED = 20
PING = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "listPipelines"}}


@pytest.mark.slow
def test_calls_past_the_limit_are_refused(tmp_path):
    with Install(tmp_path, VIBE_CALLS_PER_MINUTE=str(ALLOWED), VIBE_EMBEDDING_MODEL=str(tmp_path / "absent")) as site:
        team = Team(site.serve())
        headers = {"Authorization": f"Bearer {team.agent_token}"}
        for path, body in [("/mcp", PING), ("/hooks/session/", {}), ("/api/v1/compose-preview/", {"task": "Fix it"})]:
            # The count starts again each minute, which may happen among these.
            replies = [site.http.post(path, json=body, headers=headers) for _call in range(3 * ALLOWED)]
            refused = [reply for reply in replies if reply.status_code != 200]
            assert {(reply.status_code, reply.headers["Retry-After"]) for reply in refused} == {(429, "60")}
        assert team.get("runs/")["count"] == 0
