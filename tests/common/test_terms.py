from hypothesis import given
from hypothesis import strategies as st

from common.terms import query_terms, terms


def test_chinese_becomes_bigrams_and_stays_apart_from_latin_words():
    assert terms("订单导出bug，锁") == ["订单", "单导", "导出", "bug", "锁"]


def test_forms_of_an_english_word_share_a_term():
    assert terms("exports exported Exporting ｅｘｐｏｒｔ") == ["export"] * 4


def test_an_identifier_counts_whole_and_split_however_it_is_spelled():
    assert terms("maxPageSize") == terms("MAX_PAGE_SIZE") == terms("max-page-size")
    assert terms("maxPageSize") == [*terms("maxpagesize"), "max", "page", "size"]
    assert terms("HTTPServer VLANs")[1:] == ["http", "server", "vlan"]


def test_a_query_drops_filler_repeats_and_the_kind_of_change():
    assert query_terms("Please fix the export of exports") == ["export"]
    assert query_terms("修复订单的问题") == ["订单"]


@given(st.text())
def test_any_text_gives_terms_that_can_be_hashed(text):
    assert all(term and term.encode() for term in terms(text + "\ud800"))
