"""Finds each pipeline's example task that is most like a task, by terms and by vectors where there are any."""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from common import embedder
from common.terms import FILLER, terms

# A cosine between these two is scaled to 0..1. Unrelated sentences reach the first.
COSINES = (0.2, 0.9)
# An example or two that an owner just added are embedded on the spot; more would hold up a compose.
EMBEDDED_AT_ONCE = 4
REMEMBERED_VECTORS = 20_000

_vectors: dict[tuple[str, str], Any] = {}
_embedding = threading.Lock()


@dataclass(frozen=True)
class Match:
    likeness: float
    example: str


class Examples:
    def __init__(self, by_intent: Sequence[tuple[str, Sequence[str]]]) -> None:
        import numpy as np

        self.texts = [text for _intent, texts in by_intent for text in texts]
        self.intents = [intent for intent, texts in by_intent for _text in texts]
        places = defaultdict(list)
        for at, text in enumerate(self.texts):
            for term in _example_terms(text):
                places[term].append(at)
        self.unseen = math.log(2 + len(self.texts)) ** 2
        self.postings = {term: (math.log(1 + len(self.texts) / len(at)) ** 2, at) for term, at in places.items()}
        weights = [sum(self.postings[term][0] for term in _example_terms(text)) for text in self.texts]
        self.norms = np.sqrt(np.maximum(weights, 1.0))
        self.matrices: dict[str, Any] = {}

    def closest(self, task: str, floor: float) -> dict[str, Match]:
        """Each intent's best example above the floor. Likeness runs from 0 to 1, the higher of the two measures."""
        import numpy as np

        shared: dict[int, float] = defaultdict(float)
        length = 0.0
        for term in set(terms(task)) - FILLER:
            weight, places = self.postings.get(term, (self.unseen, ()))
            length += weight
            for at in places:
                shared[at] += weight
        likeness = np.zeros(len(self.texts))
        likeness[list(shared)] = list(shared.values())
        likeness /= self.norms * math.sqrt(length or 1.0)
        if (matrix := self._matrix()) is not None and (vector := embedder.embed_query(task)) is not None:
            low, high = COSINES
            likeness = np.maximum(likeness, (matrix @ vector - low) / (high - low))
        near = sorted((likeness >= floor).nonzero()[0].tolist(), key=likeness.item)
        return {self.intents[at]: Match(likeness.item(at), self.texts[at]) for at in near}

    def embed(self) -> None:
        """Embed the examples that no line has needed before."""
        import numpy as np

        with _embedding:
            model = embedder.name()
            if not self.texts or model in self.matrices:
                return
            if len(_vectors) > REMEMBERED_VECTORS:
                _vectors.clear()
            missing = self._missing()
            _vectors.update(zip(((model, text) for text in missing), embedder.embed(missing), strict=True))
            self.matrices[model] = np.stack([_vectors[model, text] for text in self.texts])

    def _missing(self) -> list[str]:
        model = embedder.name()
        return [text for text in self.texts if (model, text) not in _vectors]

    def _matrix(self) -> Any:
        if embedder.name() not in self.matrices and embedder.state() == "ready" and not _embedding.locked():
            if len(self._missing()) <= EMBEDDED_AT_ONCE:
                self.embed()
            else:
                threading.Thread(target=self.embed, name="example-vectors", daemon=True).start()
        return self.matrices.get(embedder.name())


@lru_cache(maxsize=REMEMBERED_VECTORS)
def _example_terms(example: str) -> frozenset[str]:
    return frozenset(terms(example)) - FILLER
