"""One HTTP exchange on a socket. Importing `http.client` would take a quarter of a hook's time."""

from __future__ import annotations

import io
import re
import socket
from urllib.parse import urlsplit

_HEAD = re.compile(rb"(?s)(?:HTTP/1\.1 1\d\d.*?\r\n\r\n)*HTTP/1\.[01] (\d{3})(.*?)\r\n\r\n")


def exchange(url: str, headers: dict[str, str], body: bytes | None, timeout: float) -> tuple[int, bytes]:
    """GETs, or POSTs `body`, and returns the status and the content. Raises OSError or ValueError."""
    address = urlsplit(url)
    secure, host = address.scheme == "https", address.hostname or ""
    target = f"{address.path}?{address.query}".removesuffix("?")
    fields = {"Host": address.netloc, "Connection": "close", "Content-Length": len(body or b""), **headers}
    lines = [f"{'GET' if body is None else 'POST'} {target} HTTP/1.1", *(f"{k}: {v}" for k, v in fields.items())]
    connection = socket.create_connection((host, address.port or (443 if secure else 80)), timeout)
    if secure:
        import ssl

        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host)
    with connection, connection.makefile("rb") as incoming:
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + (body or b""))
        return read_reply(incoming.read())


def read_reply(reply: bytes) -> tuple[int, bytes]:
    if not (head := _HEAD.match(reply)):
        raise ValueError("the answer is not HTTP")
    status, content = int(head[1]), reply[head.end() :]
    if b"\ntransfer-encoding:chunked" not in head[2].lower().replace(b" ", b""):
        return status, content
    chunks, stream = [], io.BytesIO(content)
    while size := int(stream.readline().partition(b";")[0], 16):
        chunks.append(stream.read(size))
        stream.readline()
    return status, b"".join(chunks)
