import json

import pytest

from common.errors import Refused
from knowledge.models import Document
from operations.scoring.retrieval import score


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\r\n" for row in rows), encoding="utf-8-sig")


@pytest.mark.slow
def test_a_set_is_scored_beside_the_baseline_and_leaves_nothing_behind(model, index, tmp_path):
    pages = {"export": "Stream large order exports in batches.", "refund": "Refunds need approval.", "blank": ""}
    tasks = {"1": "Stream the order export", "2": "Make the carousel spin", "3": "Water the plants"}
    write_lines(tmp_path / "corpus.jsonl", [{"_id": key, "title": key, "text": text} for key, text in pages.items()])
    write_lines(tmp_path / "queries.jsonl", [{"_id": key, "text": text} for key, text in tasks.items()])
    (tmp_path / "qrels.tsv").write_text("query-id\tcorpus-id\tscore\n1\texport\t1\n\n2\trefund\t1\n3\trefund\t0\n")

    *head, ours, baseline = (" ".join(line.split()) for line in score(tmp_path))
    assert head[0].endswith("3 documents, 2 tasks, 1 off-topic tasks") and head[-1].endswith(": blank")
    assert ours == "Vibe Factory hit 50.0% silent 100.0%"
    assert baseline == "cosine >= 0.55 baseline hit 50.0% silent 100.0%"
    assert not Document.objects.exists() and index.count() == 0


def test_a_folder_without_a_set_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"corpus\.jsonl"):
        list(score(tmp_path))
