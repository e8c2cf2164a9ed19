import io

import pytest
from django.core.management import CommandError, call_command

from knowledge import pages
from knowledge.models import Document, KnowledgeBase, Version
from productlines.entry import system_scope
from tests.knowledge.samples import prose, zipped


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    for name, text in {"a.md": f"walrus {prose(1)}", "b.md": prose(2), "empty.md": "", "c.png": "x"}.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def importdocs(base, settle):
    def importdocs(path, *options, into="Handbook"):
        output = io.StringIO()
        call_command("importdocs", "orders", into, str(path), *options, stdout=output, stderr=io.StringIO())
        return output.getvalue()

    return importdocs


def test_with_no_server_the_documents_are_searchable_when_it_returns(importdocs, folder, found):
    output = importdocs(folder, into="New base")
    assert "failed: empty.md: The file is empty" in output
    assert output.endswith("New base: 2 ready, 1 failed, 1 skipped\n")
    assert found("walrus") == ["a.md"]


def test_a_repeat_adds_nothing(importdocs, folder):
    importdocs(folder)
    assert "2 unchanged, 1 failed" in importdocs(folder, "--prune")
    assert Version.objects.count() == 3


def test_prune_follows_a_file_that_moves_away_and_back(importdocs, folder, found):
    importdocs(folder)
    for old, new in [("a.md", "moved.md"), ("moved.md", "a.md")]:
        (folder / old).rename(folder / new)
        assert f"archived: {old}" in importdocs(folder, "--prune")
        assert found("walrus") == [new]


def test_prune_spares_written_pages_and_proposals(importdocs, folder, base, upload, member, scope_for):
    pages.write_page(system_scope(base.line), base, "Notes", "penguin")
    upload("idea.md", "otter", by=scope_for(member))
    importdocs(folder, "--prune")
    assert not Document.objects.filter(archived=True)


def test_an_empty_or_missing_source_changes_nothing(importdocs, folder, tmp_path):
    importdocs(folder)
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare.zip").write_bytes(zipped({}))
    for name in ("bare", "bare.zip", "missing"):
        for base in ("Handbook", "Other"):
            with pytest.raises(CommandError, match=name):
                importdocs(tmp_path / name, "--prune", into=base)
    assert (KnowledgeBase.objects.count(), Document.objects.filter(archived=True).count()) == (1, 0)


def test_it_fails_when_no_file_could_be_read(importdocs, folder):
    with pytest.raises(CommandError, match="No file"):
        importdocs(folder / "empty.md")
