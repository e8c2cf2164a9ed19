"""Kills, load, a full disk and bad files, on real processes."""

import io
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import docx
import psutil
import pytest

from tests.operations.team import EXPORT_ANCHOR, FULL_SIZE, Agents, Team, page, zip_of
from tests.servers import ToolRefused, is_gone, wait_for

pytestmark = pytest.mark.slow

KILLS, DOCUMENTS, LOAD_SECONDS = (20, 500, 60) if FULL_SIZE else (4, 100, 10)

CENSUS = """
from knowledge.models import Chunk, Document, Version
print(Document.objects.count(), Version.objects.count(), Chunk.objects.count())
"""


def test_kills_during_an_import_lose_no_document_and_no_report(team):
    site, dice = team.site, random.Random(8)
    team.publish("first.md", page(9999))
    chunks_each = int(site.shell(CENSUS).split()[2])
    batch = DOCUMENTS // KILLS
    with Agents(team, 2, pause=0.1) as agents:
        for kill in range(KILLS):
            # Each kill has a part of the import to itself, so that all of them land in the middle of work.
            done = team.count("ready")
            team.upload("pages.zip", zip_of(range(kill * batch, (kill + 1) * batch)))
            wait_for(lambda done=done: team.count("ready") > done, every=0.01)
            time.sleep(dice.random() / 5)
            (worker,) = wait_for(site.children)
            if kill % 2:
                worker.kill()
            else:
                site.kill()
                site.serve()
            wait_for(lambda worker=worker: is_gone(worker))
        wait_for(lambda: team.count("ready") == DOCUMENTS + 1, seconds=400, every=1)
    agents.assert_nothing_lost()
    assert site.shell(CENSUS).split() == [str(count * (DOCUMENTS + 1)) for count in (1, 1, chunks_each)]
    for number in range(DOCUMENTS):
        assert f"page-{number}.md" in team.found(f"marker{number}")
    site.kill(signal.SIGTERM)
    assert "ok   index" in site.attempt("doctor").stdout


def test_fifty_agents_at_once_meet_no_error_and_lose_no_report(team):
    team.publish()
    # They share a token, where real agents would each have their own.
    team.site.environment["VIBE_CALLS_PER_MINUTE"] = "1000000"
    team.site.kill()
    team.site.serve()
    with Agents(team, 50) as agents:
        time.sleep(LOAD_SECONDS)
    assert agents.errors == []
    agents.assert_nothing_lost()


def test_one_lines_huge_import_does_not_hold_up_anothers_upload(team):
    neighbour = Team(team.site, "search")
    team.upload("pages.zip", zip_of(range(3000)))
    wait_for(lambda: team.count("ready"))
    neighbour.publish()
    assert team.count("queued") > 1500


@pytest.fixture
def small_disk(tmp_path):
    """A file system of its own, because only a real one shows what a full disk does to memory-mapped files."""
    (disk := tmp_path / "disk").mkdir()
    if os.geteuid() or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk]):
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.check_call(["umount", "--lazy", disk])


def test_a_full_disk_refuses_clearly_saves_nothing_by_halves_and_recovers(small_disk, site):
    site.environment["VIBE_DATA_DIR"] = str(small_disk / "data")
    team = Team(site.serve())
    team.publish()
    team.upload("pages.zip", zip_of(range(60)))
    wait_for(lambda: team.count("ready") > 1, every=0.01)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(128 * 2**20))

    refused = team.send("refused.md", page(100, paragraphs=2000))
    assert refused.status_code == 503
    assert "nothing was saved" in refused.text
    composed = 0
    with pytest.raises(ToolRefused, match="disk"):
        while team.compose(workspace=str(composed)):  # SQLite's log may have a little room left.
            composed += 1
    assert "FAIL disk" in site.attempt("doctor").stdout
    assert team.found("invoice") == ["export.md"]

    (small_disk / "filler").unlink()
    wait_for(lambda: team.count("ready") == 61)
    assert (team.get("documents/")["count"], team.get("runs/")["count"]) == (61, composed)
    assert sum(path.is_file() for path in (small_disk / "data" / "uploads").rglob("*")) == 61
    assert all(f"page-{number}.md" in team.found(f"marker{number}") for number in range(60))
    assert EXPORT_ANCHOR in team.compose()


@pytest.mark.parametrize("fault", [signal.SIGSEGV, signal.SIGSTOP], ids=["crashes", "hangs"])
def test_a_file_whose_converter_goes_wrong_fails_and_the_queue_moves_on(team, fault):
    (worker,) = wait_for(team.site.children)
    word = docx.Document()
    word.add_paragraph("Zanzibar is charged double.")
    word.save(file := io.BytesIO())
    document = team.upload("rates.docx", file.getvalue())

    def running_converter():
        with suppress(psutil.NoSuchProcess):
            return next((child for child in worker.children() if "converters" in str(child.cmdline())), None)

    converter = wait_for(running_converter, every=0.002)
    converter.send_signal(fault)
    team.publish()
    if fault == signal.SIGSTOP and not FULL_SIZE:
        assert team.status(document) == "processing"
        converter.kill()  # In place of the minute that its time limit takes.
    team.await_status(document, "failed")
    assert team.get(f"documents/{document}/")["error"]
    assert team.found("Zanzibar") == []
    assert is_gone(converter)
    assert not is_gone(worker)


@pytest.mark.parametrize("harm", ["lost", "damaged"])
def test_the_index_rebuilds_by_itself(team, harm):
    site = team.site
    team.publish()
    site.kill()
    if harm == "lost":
        shutil.rmtree(site.data / "index")
    for path in (site.data / "index").rglob("*"):
        if path.is_file():
            path.write_bytes(b"not an index")
    site.serve()
    assert EXPORT_ANCHOR in team.compose()
    site.run("reindex")
    assert team.found("invoice") == ["export.md"]
