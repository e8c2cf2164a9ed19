"""Finds the server's address and the token, and calls the server."""

from __future__ import annotations

import json
import os
import time
from contextlib import closing
from urllib.parse import urlsplit

from . import Any
from .private import HOME, read_json, write_private

LOGINS = HOME / "logins.json"
# `bundle` fills this in with the address of the server that hands the file out.
ORIGIN = ""


class Problem(Exception):
    """Something that the user can mend. It is printed as one line."""


class Away(Problem):
    """The server didn't answer, or can't just now."""


class Refused(Problem):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"the server answered {status}: {reason}")
        self.status = status


class Server:
    def __init__(self, url: str, token: str, timeout: float = 60) -> None:
        self.url, self.token, self.timeout = url, token, timeout

    def call(self, path: str, data: Any = None, *, content_type: str = "application/json") -> Any:
        """GETs, or POSTs `data`. It follows no redirect, so the token reaches this address alone."""
        import http.client  # Slow to import, and most hooks call nothing.

        address = urlsplit(self.url)
        kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        body = data if data is None or isinstance(data, bytes) else json.dumps(data).encode()
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": content_type,
            "Accept": "application/json",
        }
        try:
            with closing(kind(address.netloc, timeout=self.timeout)) as connection:
                connection.request("GET" if body is None else "POST", address.path + path, body, headers)
                response = connection.getresponse()
                status, content = response.status, response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Away(f"can't reach {self.url}: {error}") from error
        if status >= 500:
            raise Away(f"{self.url} answered {status}")
        text = content.decode(errors="replace")
        try:
            reply = json.loads(text)
        except ValueError:
            if status == 413:
                raise Refused(413, "too large") from None
            raise Away(f"{self.url} answered {status}, and not as Vibe Factory does") from None
        if status >= 300:
            raise Refused(status, reply.get("detail", text) if isinstance(reply, dict) else text)
        return reply

    def api(self, path: str, data: Any = None, **options: str) -> Any:
        """Calls REST, and waits out the token's limit on calls, which a large push can reach."""
        for _ in range(24):
            try:
                return self.call(f"/api/v1/{path}", data, **options)
            except Refused as refusal:
                if refusal.status != 429:
                    raise
                time.sleep(5)
        raise Away("the server keeps answering that there are too many calls")


def checked_url(url: str) -> str:
    try:
        address = urlsplit(url)
        sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise Problem("give the server's address, such as https://vibe.example.com, in --url or VIBE_URL")
    return url.rstrip("/").removesuffix("/mcp")


def saved_login(repository: str) -> dict[str, str]:
    return read_json(LOGINS).get(repository, {})


def save_login(repository: str, server: Server) -> None:
    logins = {**read_json(LOGINS), repository: {"url": server.url, "token": server.token}}
    write_private(LOGINS, json.dumps(logins, indent=2))


def find_server(repository: str, url: str | None = None, *, need_token: bool = True) -> Server:
    """No file of the repository is read, and a saved token goes only to the address saved with it.

    The saved address outranks VIBE_URL, since agents load variables from a repository's settings.
    """
    saved = saved_login(repository)
    url = checked_url(url or saved.get("url") or os.environ.get("VIBE_URL") or ORIGIN)
    token = os.environ.get("VIBE_TOKEN", "").strip() or (saved["token"] if saved.get("url") == url else "")
    if need_token and not token:
        raise Problem("there is no token: set VIBE_TOKEN, or run `vibe connect` in this repository")
    if not (token.isascii() and token.isprintable()):
        raise Problem("VIBE_TOKEN holds characters that no token has")
    return Server(url, token)
