"""Scores retrieval on a set in BEIR's layout, in an install of its own that is thrown away afterwards."""

import csv
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.utils.translation import gettext as _

from common import embedder
from common.decoding import decode
from common.errors import Refused
from common.jsonlines import read_rows

TOP = 4
BASELINE_COSINE = 0.55


def score(path: Path) -> Iterator[str]:
    """Hit is the share of tasks with a right page in the top 4; silent, of off-topic tasks with no anchor."""
    pages, tasks, answers = _read(path)
    with (
        TemporaryDirectory(prefix="vibefactory-evaluate-") as folder,
        ProcessPoolExecutor(1, get_context("spawn"), _install, (folder, embedder.name())) as trial,
    ):
        unready, methods = trial.submit(_run, pages, list(tasks.values())).result()
    off_topic = len(tasks) - len(answers)
    yield f"{path.resolve().name}: {len(pages)} documents, {len(answers)} tasks, {off_topic} off-topic tasks"
    yield f"model: {embedder.name()}" + ("" if len(methods) > 1 else " (unavailable: keywords only, and no baseline)")
    if unready:
        yield f"not searchable (failed, or held for review): {', '.join(unready)}"
    for method, results in methods.items():
        found = dict(zip(tasks, results, strict=True))
        hits = sum(not right.isdisjoint(found[task][:TOP]) for task, right in answers.items())
        silent = sum(not found[task] for task in tasks if task not in answers)
        yield f"{method:<26}hit {_percent(hits, len(answers))}  silent {_percent(silent, off_topic)}"


def _percent(part: int, whole: int) -> str:
    return f"{part / whole:6.1%}" if whole else "   n/a"


def _read(path: Path) -> tuple[dict[str, tuple[str, str]], dict[str, str], dict[str, set[str]]]:
    files = [path / name for name in ("corpus.jsonl", "queries.jsonl", "qrels.tsv")]
    if not all(file.is_file() for file in files):
        raise Refused(_("Give a folder that holds corpus.jsonl, queries.jsonl and qrels.tsv."))
    pages = {row["_id"]: (str(row.get("title") or ""), row["text"]) for row in read_rows(files[0], "_id", "text")}
    tasks = {row["_id"]: row["text"] for row in read_rows(files[1], "_id", "text")}
    answers: dict[str, set[str]] = {}
    for row in csv.reader(decode(files[2].read_bytes()).splitlines(), delimiter="\t"):
        task, page, grade = [*(cell.strip() for cell in row), "", "", ""][:3]
        if task in tasks and grade != "0":
            answers.setdefault(task, set()).add(page)
    if not answers:
        raise Refused(_("No row of qrels.tsv names a task of queries.jsonl."))
    return pages, tasks, answers


def _install(folder: str, model: str) -> None:
    for name in [name for name in os.environ if name.startswith("VIBE_")]:
        del os.environ[name]
    os.environ.update(VIBE_DATA_DIR=folder, VIBE_EMBEDDING_MODEL=model, DJANGO_SETTINGS_MODULE="config.settings")


def _run(pages: dict[str, tuple[str, str]], tasks: list[str]) -> tuple[list[str], dict[str, list[list[str]]]]:
    django.setup()
    from operations.scoring.retrieval_trial import Trial

    with Trial.of(pages) as trial:
        methods = {"Vibe Factory": [trial.anchored(task) for task in tasks]}
        if embedder.state() == "ready":
            methods[f"cosine >= {BASELINE_COSINE} baseline"] = trial.nearest(tasks, BASELINE_COSINE, TOP)
        return trial.unready(), methods
