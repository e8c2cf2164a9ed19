"""Turns Chinese, English and code into the terms that keyword matching compares."""

import re
import unicodedata
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

# Scripts written without spaces: Han, kana and Hangul.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
LONGEST_WORD = 64

_RUN = re.compile(rf"([{UNSPACED}]+)|([^\W{UNSPACED}]+(?:-[^\W{UNSPACED}]+){{0,5}})")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_stem = SnowballStemmer("english").stem_word

_ENGLISH_FILLER = """
    a about after all also an and any are as at be because been before being between both but by can
    could did do does doing don each etc for from had has have he her his how i if in instead into is it
    its just may me might more most must my no not of on only onto or other our please rather s shall she
    should so some such t than that the their them then there these they this those to too upon us very
    via was we were what when where whether which while who whom why will with within without would you your
"""
_ENGLISH_CHANGES = """
    add allow bug change chore feat fix implement improve introduce issue make need new problem refactor
    remove support tweak update use want
"""
_CHINESE_FILLER = "什么 怎么 怎样 如何 哪些 是否 可以 一个 一下 这个 那个 我们 帮我 进行 以及 相关 的"
_CHINESE_CHANGES = "修复 修正 修改 新增 增加 添加 优化 完善 重构 调整 更新 支持 实现 解决 移除 问题 功能"
_CHINESE_NOISE = re.compile("|".join(f"{_CHINESE_FILLER} {_CHINESE_CHANGES}".split()))


def terms(text: str) -> list[str]:
    """Every term in order: Han bigrams, English stems, and identifiers both whole and split."""
    found: list[str] = []
    for run, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        if word:
            found += _word_terms(word[:LONGEST_WORD])
        else:
            found += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
    return found


def query_terms(text: str) -> list[str]:
    """The distinct terms that say what a task is about: no filler, and no words like "fix" or 新增."""
    found = terms(_CHINESE_NOISE.sub(" ", text))
    return [term for term in dict.fromkeys(found) if term not in _NOISE]


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _PART.findall(word)]
    stems = tuple(map(_stem, parts))
    # Joined, `max_size`, `max-size`, `maxSize` and `maxsize` are one term.
    return (_stem("".join(parts)), *stems) if len(parts) > 1 else stems


FILLER = frozenset(terms(_ENGLISH_FILLER))
_NOISE = FILLER | frozenset(terms(_ENGLISH_CHANGES))
