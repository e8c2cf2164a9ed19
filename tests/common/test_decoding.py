import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.decoding import decode

TEXT = "导出超过五万行时必须使用流式写出，不要把整个结果集读进内存。\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "gb18030", "utf-16", "utf-16-be", "utf-32"])
def test_chinese_reads_the_same_in_every_encoding(encoding):
    assert decode(TEXT.encode(encoding)) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_chinese_after_pages_of_ascii_is_not_garbled(encoding):
    text = "plain words only\n" * 15_000 + TEXT * 3
    assert decode(text.encode(encoding)).endswith(TEXT)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("文档.md", "gbk"),
        ("评估.md", "gbk"),
        ("退貨須於七日內申請。", "big5"),
        ("환불은 사흘이 걸립니다.", "cp949"),
        ("返金には三日かかります。", "cp932"),
        ("Größe der Rückgabe", "cp1252"),
    ],
)
def test_a_few_words_are_enough(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_coloured_terminal_output_is_text():
    assert decode("\x1b[31m错误\x1b[0m".encode()) == "\x1b[31m错误\x1b[0m"


@given(st.binary())
def test_any_bytes_give_text(data):
    assert isinstance(decode(data), str)
