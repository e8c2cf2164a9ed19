"""Scores a task against the pipelines' keywords, by whole words and by where in the sentence they stand."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from common.terms import UNSPACED

KEYWORD = 2.0
HINT = 1.0
# A line's own word is more specific than one that every line shares: "hotfix" against "bug".
OWN = 5.0
# A task opens with what is wanted ("Add CSV export"), and goes on to circumstances (", with tests").
OPENING = 1.4
ASIDE = 0.45
# Weak words mostly repeat each other ("fix the error issue"), so after the first each adds less.
FURTHER_HINT = 0.3
# A verb's object ends with what it is: "add export tests" is about tests, and "add a test mode" isn't.
MODIFIER = 0.65

# Han characters are tokens of their own, so 修复bug导致 holds "bug", and "debug" doesn't.
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+(?:['+#][^\W{UNSPACED}]*)*|[,;。、(!?\n]|\.(?=\s)")
_LAST_PART = re.compile(r"(?<=[a-z])[A-Z][a-z]+$")
_ASIDE_FROM = frozenset(
    _TOKEN.findall("and with without when while if that which because so after before for from by ,;. !?\n。并")
)
_PHRASE_ENDS = _ASIDE_FROM | {"", *_TOKEN.findall("about in into of on to 的中和与及里、(")}
_COURTESY = frozenset(_TOKEN.findall("please can could you we i need want to let's 请帮我忙们需要"))

Phrase = tuple[str, ...]


@dataclass
class Score:
    """What one pipeline's words add up to in a task. It is `sure` by a keyword or by its opening verb."""

    points: float = 0.0
    words: list[str] = field(default_factory=list)
    sure: bool = False
    by_keyword: bool = False

    @property
    def evidence(self) -> str:
        return ", ".join(self.words[:5])


@dataclass(frozen=True)
class Entry:
    intent: str
    word: str
    weight: float
    # A hint written as "^fix" is sure when the task opens with it.
    opener: bool


class Keywords:
    def __init__(self, pipelines: Iterable[tuple[str, Phrase, Phrase, frozenset[str]]]) -> None:
        """Each pipeline is its intent, its keywords, its hints, and those keywords that are the line's own."""
        self.phrases: dict[Phrase, dict[str, Entry]] = defaultdict(dict)
        for intent, keywords, hints, own in pipelines:
            weights = dict.fromkeys(hints, HINT) | {word: OWN if word in own else KEYWORD for word in keywords}
            for word, weight in weights.items():
                entry = Entry(intent, word.removeprefix("^"), weight, word.startswith("^"))
                for phrase in _forms(word):
                    self.phrases[phrase][intent] = entry
        self.longest = {phrase[0]: len(phrase) for phrase in sorted(self.phrases, key=len)}

    def scores(self, task: str) -> dict[str, Score]:
        scores: dict[str, Score] = defaultdict(Score)
        for entry, factor in self._hits(task):
            score = scores[entry.intent]
            if entry.word not in score.words:
                repeats = FURTHER_HINT if score.words and entry.weight == HINT else 1.0
                score.points += entry.weight * factor * repeats
                score.words.append(entry.word)
                score.by_keyword |= entry.weight > HINT
                score.sure |= score.by_keyword or (entry.opener and factor == OPENING)
        return dict(scores)

    def _hits(self, task: str) -> Iterator[tuple[Entry, float]]:
        """The longest phrase wins at each place: "regression test" is not also "regression"."""
        words = [*map(self._known, _tokens(task)), ""]
        factor, resume, has_verb = OPENING, 0, False
        for at, word in enumerate(words):
            if at < resume:
                continue
            for end in range(min(at + self.longest.get(word, 0), len(words) - 1), at, -1):
                if entries := self.phrases.get(tuple(words[at:end])):
                    one_word = end - at <= (1 if word.isascii() else 2)
                    modifies = has_verb and one_word and factor == 1.0 and words[end] not in _PHRASE_ENDS
                    for entry in entries.values():
                        yield entry, MODIFIER if modifies and entry.weight == KEYWORD else factor
                        has_verb |= entry.opener and factor == OPENING
                    resume = end
                    break
            if resume and at >= resume and word in _ASIDE_FROM:
                factor = ASIDE
            elif word not in _COURTESY:
                factor = min(factor, 1.0)

    def _known(self, token: str) -> str:
        """A name in camel case ends with what it is: NullPointerException is an exception."""
        word = token.lower()
        if word == token or word in self.longest:
            return word
        part = _LAST_PART.search(token)
        return part[0].lower() if part and part[0].lower() in self.longest else word


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("’", "'"))


@lru_cache(maxsize=10_000)
def _forms(keyword: str) -> tuple[Phrase, ...]:
    """A keyword and its regular endings. A stemmer would also take "documents" for "documentation"."""
    if not (words := _tokens(keyword.lower())):
        return ()
    *head, last = words
    forms = {last}
    if last.isascii() and len(last) > 2:
        stem = last.removesuffix("e")
        forms |= {f"{last}s", f"{stem}es", f"{stem}ed", f"{stem}ing"}
        forms |= {f"{last[:-1]}ies"} if last.endswith("y") else {f"{last}{last[-1]}ing"}
    return tuple((*head, form) for form in forms)
