"""Backing up a running install, and restoring it elsewhere."""

import json
import zipfile
from copy import copy

import pytest

from tests.operations.team import EXPORT_ANCHOR, Agents, Team, run_id
from tests.servers import Install

pytestmark = pytest.mark.slow

REBUILT = {f"tables/{table}.jsonl" for table in ("knowledge_indexed", "knowledge_vocabulary", "productlines_stamp")}


def contents(backup):
    with zipfile.ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name != "manifest.json"}


def rewritten(backup, target, changes):
    with zipfile.ZipFile(backup) as source, zipfile.ZipFile(target, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, changes.get(name, source.read(name)))
    return target


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The demo, a team, and a backup that was made while agents worked."""
    with Install(tmp_path_factory.mktemp("original")) as site:
        team = Team(site.serve("--demo"))
        team.publish()
        run = run_id(team.compose(workspace="before"))
        team.call("reportStage", runId=run, stage="1", status="done", artifact="It fails at 50,001 rows.")
        with Agents(team, 3) as agents:
            site.run("backup", backup := site.folder / "backup.zip")
        assert agents.errors == []
    return team, run, backup


def test_a_backup_is_private_and_overwrites_nothing(original):
    team, _run, backup = original
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists already" in team.site.attempt("backup", backup).stderr


@pytest.mark.parametrize("set_up", ["site", "scaled_site"])
def test_a_team_carries_on_after_a_restore(original, request, set_up):
    team, run, backup = original
    site = request.getfixturevalue(set_up)
    site.run("restore", backup)
    site.run("backup", again := site.folder / "again.zip")
    restored = contents(again)
    for name, before in contents(backup).items():
        if name in REBUILT:
            continue
        after = restored[name]
        if name.endswith(".jsonl"):  # PostgreSQL orders the keys of JSON values, and text, in its own way.
            before, after = (
                sorted(json.dumps(json.loads(row), sort_keys=True) for row in rows.splitlines())
                for rows in (before, after)
            )
        assert before == after, name

    team = copy(team)
    team.move_to(site.serve())
    assert "Password:" not in site.log
    assert EXPORT_ANCHOR in team.compose()
    assert "50,001" in str(team.get(f"runs/{run}/"))
    team.call("reportStage", runId=run, stage="2", status="done", artifact="It loads every row.")
    team.publish("rates.md", "# Rates\n\nZanzibar is charged double.")
    assert "holds data already" in site.attempt("restore", backup).stderr


def test_a_bad_backup_restores_nothing_and_the_folder_takes_a_good_one(original, site, tmp_path):
    _team, _run, backup = original
    (cut := tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-1000])
    users = contents(backup)["tables/auth_user.jsonl"].splitlines(keepends=True)
    torn = rewritten(backup, tmp_path / "torn.zip", {"tables/auth_user.jsonl": users[0]})
    later = json.dumps({"format": 1, "migrations": [["runs", "0999_later"]]})
    newer = rewritten(backup, tmp_path / "newer.zip", {"manifest.json": later})
    for bad, reason in [(cut, "damaged"), (torn, "damaged"), (newer, "newer version"), ("none.zip", "No such file")]:
        (line,) = site.attempt("restore", bad).stderr.splitlines()
        assert reason in line
    site.run("restore", backup)


def test_older_data_is_backed_up_as_it_is_and_upgraded_on_restore(site, tmp_path):
    backup = tmp_path / "old.zip"
    assert "nothing to back up" in site.attempt("backup", backup).stderr
    site.run("addline", "billing")
    site.run("migrate", "sessions", "zero")
    site.run("backup", backup)
    with Install(tmp_path / "new") as new:
        new.run("restore", backup)
        assert "BUG_FIX" in new.run("exportpipelines", "billing")
