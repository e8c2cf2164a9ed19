"""Installs and starts the peer, mcp-server-qdrant, in an environment of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.corpus import CACHE
from benchmarks.timing import Mcp
from common.embedder import ENGLISH
from tests.servers import free_port, wait_for

ENVIRONMENT = CACHE / "peer"


@contextmanager
def peer(folder: Path, *chunks: Path) -> Iterator[int]:
    """Its port, once it answers."""
    if not (ENVIRONMENT / "bin" / "mcp-server-qdrant").exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin" / "pip", "install", "--quiet", "mcp-server-qdrant"], check=True)
    folder.mkdir(parents=True)
    port = free_port()
    settings = {"QDRANT_LOCAL_PATH": str(folder / "data"), "COLLECTION_NAME": "chunks", "EMBEDDING_MODEL": ENGLISH}
    settings |= {"FASTEMBED_CACHE_PATH": str(CACHE / "peer-model"), "FASTMCP_CHECK_FOR_UPDATES": "off"}
    command = [ENVIRONMENT / "bin" / "python", Path(__file__).with_name("peer_server.py"), str(port), *chunks]
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)

    def answers() -> object:
        if process.poll() is not None:
            raise SystemExit((folder / "log.txt").read_text())
        with suppress(ConnectionError):
            return Mcp(port)
        return None

    try:
        wait_for(answers, 900, 0.5)
        yield port
    finally:
        process.kill()
        process.wait()
