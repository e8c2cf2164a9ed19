import socket
import time

import pytest

from common import embedder


def test_the_default_model_follows_the_language(settings):
    assert embedder.name() == embedder.ENGLISH
    settings.VIBE_LANGUAGE = "zh-hans"
    assert embedder.name() == embedder.MULTILINGUAL


def test_similar_texts_are_nearer_than_unrelated_ones(model):
    export, download, soup = embedder.embed(["export the orders", "download all purchases", "soup needs salt"])
    assert export @ export == pytest.approx(1, abs=1e-3)
    assert export @ download > export @ soup + 0.15


def test_the_english_model_gives_no_vector_for_text_that_it_cannot_read(model):
    for text in ("修复订单导出内存溢出的bug", "Исправить экспорт заказов", " "):
        assert embedder.embed_query(text) is None
    assert [row.any() for row in embedder.embed(["订单导出", "order export \ud800"])] == [False, True]


def test_a_task_is_embedded_once(model):
    assert embedder.embed_query("export the orders") is embedder.embed_query("export the orders\n")


def test_a_cached_model_loads_without_the_network(model, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    assert embedder._open(embedder.ENGLISH).embedding_size == 384
    assert attempts == []


def test_a_missing_folder_is_loaded_once_it_appears(model, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(embedder, "RETRY_SECONDS", (0.05, 0.05))
    settings.EMBEDDING_MODEL = str(tmp_path / "model")
    assert not embedder.wait()
    assert embedder.state() == "unavailable" and "model.onnx" in embedder.trouble()
    assert embedder.embed_query("export") is None

    (tmp_path / "model").symlink_to(model)
    while embedder.state() != "ready":
        time.sleep(0.05)
    assert embedder.embed_query("export").shape == (384,)
