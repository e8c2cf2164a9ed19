"""`vibe push`: brings a knowledge base up to a folder, uploading only what changed."""

from __future__ import annotations

import hashlib
import os
import re
import time
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .server import Problem, Refused, Server, find_server
from .worktree import Worktree

_CLUTTER = re.compile(r"(^|/)(\.(?!cursorrules$|cursor/($|rules/))|(node_modules|__pycache__|__MACOSX)/)")
_DOCS = re.compile(r"docs?/|\.cursor|readme|contributing|(claude|agents)\.md", re.IGNORECASE)


def documents_in(source: Path) -> dict[str, Path]:
    """Files by the names that `importdocs` gives them. Of a repository's root, only its documentation."""
    if source.is_file():
        return {source.name: source}
    repository, found = (source / ".git").exists(), {}

    def wanted(path: Path) -> bool:
        name = path.relative_to(source).as_posix() + "/" * path.is_dir()
        return not (path.is_symlink() or _CLUTTER.search(name) or (repository and not _DOCS.match(name)))

    for folder, folders, names in os.walk(source, onerror=_unreadable):
        folders[:] = [name for name in folders if wanted(Path(folder, name))]
        paths = (Path(folder, name) for name in names)
        found.update({path.relative_to(source).as_posix(): path for path in paths if wanted(path) and path.is_file()})
    return dict(sorted(found.items()))


def _unreadable(error: OSError) -> None:
    """With --prune, a folder that was passed over would have its documents archived."""
    raise error


def _upload(server: Server, base: int, name: str, path: Path) -> list[dict[str, Any]]:
    boundary = os.urandom(16).hex()
    fields = [
        ('"knowledge_base"', str(base).encode()),
        ('"filename"', os.fsencode(name)),
        ('"file"; filename="upload"', path.read_bytes()),
    ]
    parts = [
        f"--{boundary}\r\nContent-Disposition: form-data; name={field}\r\n\r\n".encode() + value + b"\r\n"
        for field, value in fields
    ]
    body = b"".join([*parts, f"--{boundary}--\r\n".encode()])
    return server.api("documents/", body, content_type=f"multipart/form-data; boundary={boundary}")["documents"]


def _settled(server: Server, document: dict[str, Any], deadline: float) -> dict[str, Any]:
    while document["status"] in ("queued", "processing") and time.monotonic() < deadline:
        document = server.api(f"documents/{document['id']}/")
        if document["status"] in ("queued", "processing"):
            time.sleep(0.5)
    return document


def push(args: Namespace) -> int:
    server = find_server(Worktree(Path.cwd()).repository, args.url)
    files = documents_in(Path(args.path))
    if not files:
        raise Problem(f"{args.path} holds no documents; nothing was changed")
    bases = server.api(f"knowledge-bases/?{urlencode({'name': args.base})}")["results"]
    base = (bases[0] if bases else server.api("knowledge-bases/", {"name": args.base}))["id"]
    digests = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    plan = server.api(f"knowledge-bases/{base}/sync/", {"files": digests, "prune": args.prune})
    if len(plan["skipped"]) == len(files):
        raise Problem(f"{args.path} holds no file of a kind that the server reads; unpack a zip first")
    documents = []
    for name in plan["send"]:
        try:
            documents += _upload(server, base, name, files[name])
        except Refused as refusal:
            documents.append({"filename": name, "status": "failed", "error": str(refusal)})
    deadline = time.monotonic() + args.wait
    documents = [_settled(server, document, deadline) for document in documents]
    for document in documents:
        print(f"{document['status']}: {document['filename']} {document['error']}".rstrip())
    for outcome in ("archived", "skipped"):
        for name in plan[outcome]:
            print(f"{outcome}: {name}")
    failed = sum(document["status"] == "failed" for document in documents)
    unchanged = len(files) - len(plan["send"]) - len(plan["skipped"])
    print(f"{len(plan['send'])} sent, {failed} failed, {unchanged} unchanged, {len(plan['archived'])} archived")
    return int(failed > 0)
