import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_bridge.client.wire import read_reply

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@given(st.lists(st.binary(min_size=1)))
def test_a_chunked_reply_is_joined(chunks):
    content = b"".join(b"%x;note\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks)
    assert read_reply(CHUNKED + content + b"0\r\n\r\n") == (200, b"".join(chunks))


def test_an_interim_reply_is_passed_over():
    assert read_reply(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 404 Not Found\r\nA: b\r\n\r\n{}") == (404, b"{}")


@pytest.mark.parametrize("reply", [b"", b"SSH-2.0-OpenSSH\r\n", b"HTTP/1.1 200 OK\r\n", CHUNKED + b"9\r\ncut"])
def test_a_reply_that_is_cut_or_not_http_is_refused(reply):
    with pytest.raises(ValueError):
        read_reply(reply)
