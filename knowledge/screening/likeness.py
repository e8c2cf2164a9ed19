"""How much two texts are the same, and the sample of a text by which its twins are looked up."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

# A Han character counts as a word, since Chinese has no spaces.
WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
PHRASE_WORDS = 4
MARKS = 24
MIXER = np.uint64(0x9E3779B97F4A7C15)

Phrases = NDArray[np.uint64]


def phrases_of(text: str) -> Phrases:
    """A hash of each run of four words, in order. Case, spacing and punctuation don't count."""
    words = list(map(zlib.crc32, map(str.encode, WORD.findall(text.lower()))))
    padded = np.array(words + [0] * (PHRASE_WORDS - len(words)), dtype=np.uint64)
    hashes = np.zeros(len(padded) - PHRASE_WORDS + 1, dtype=np.uint64)
    for offset in range(PHRASE_WORDS):
        hashes = (hashes + padded[offset : offset + len(hashes)]) * MIXER
    return hashes


def marks_of(phrases: Phrases) -> list[int]:
    """The phrases with the lowest hashes. Texts that are mostly the same pick mostly the same ones."""
    return [int(mark) for mark in np.unique(phrases >> np.uint64(1))[:MARKS]]


def likeness(one: Phrases, other: Phrases) -> float:
    """The share of words that lie in a phrase of the other text, for the text where it is lower."""

    def covered(own: Phrases, theirs: Phrases) -> float:
        return float(np.mean(np.convolve(np.isin(own, theirs), np.ones(PHRASE_WORDS)) > 0))

    return min(covered(one, other), covered(other, one))
