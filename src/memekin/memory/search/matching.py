"""Where a question's words, and words like them, occur."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memekin.memory.search.lexicon import ANSWERED_BY, LIGHT
from memekin.memory.search.scene import Positions, Scene, Scores
from memekin.memory.search.thesaurus import MISSPELT, related, respellings
from memekin.memory.words import is_unspaced, stem

MOST_RESPELT = 4
ANSWERS = 0.7
UNRELATED = 0.3
"""The likeness at which a related word is worth nothing."""


@dataclass(frozen=True, slots=True)
class Grid:
    """A line for each of the question's words, and a column for each turn."""

    counts: Scores
    """How often the turn has the word."""
    likeness: Scores
    """How like it the turn's closest word is, from 0 to 1."""


class Matches:
    def __init__(self, scene: Scene, words: Sequence[str]) -> None:
        self._size = len(scene)
        self._words = len(words)
        variants = _variants(scene, words)
        self._found = found = scene.occurrences([term for term, _, _ in variants])
        self._word = np.array([word for _, word, _ in variants], np.intp)
        self._likeness = np.array([likeness for _, _, likeness in variants], np.float64)
        spread = np.bincount(found.terms, minlength=len(variants))
        same = self._likeness >= MISSPELT
        turns_with = np.bincount(self._word, spread * same, len(words))
        self.rarity = self._rarity(turns_with)
        # A common word says little, however like a rare one it is.
        self._worth = self._likeness * np.minimum(self._rarity(spread) / self.rarity[self._word], 1)
        # Most pairs of letters in an unspaced question straddle two words, and occur nowhere.
        straddles = np.array([is_unspaced(word) and len(word) > 1 for word in words], np.bool_)
        needed = np.sqrt(self.rarity) * np.where(straddles & (turns_with == 0), 0.2, 1)
        needed *= [0.4 if stem(word) in LIGHT else 1 for word in words]
        self.need = needed / max(needed.sum(), 1e-9)
        """Each word's share in what the question is about."""

    def totals(self) -> Scores:
        """A rough score for every turn of the scene."""
        worth = self._worth**2 * self.rarity[self._word]
        totals = np.bincount(self._found.positions, worth.take(self._found.terms), self._size)
        return totals.astype(np.float32)

    def grid(self, chosen: Positions) -> Grid:
        column = np.full(self._size, -1, np.intp)
        column[chosen] = np.arange(len(chosen))
        columns = column.take(self._found.positions)
        kept = np.flatnonzero(columns >= 0)
        variants = self._found.terms[kept]
        cells = self._word[variants] * len(chosen) + columns[kept]
        counts, likeness = np.zeros((2, self._words * len(chosen)))
        same = self._likeness[variants] >= MISSPELT
        np.add.at(counts, cells, 1.0 * self._found.counts[kept] * same)
        np.maximum.at(likeness, cells, self._worth[variants])
        shape = self._words, len(chosen)
        return Grid(counts.reshape(shape), likeness.reshape(shape))

    def _rarity(self, turns_with: Scores | Positions) -> Scores:
        return np.log((self._size + 1) / (np.minimum(turns_with, self._size) + 0.5))


def _variants(scene: Scene, words: Sequence[str]) -> list[tuple[str, int, float]]:
    """Terms to look for, each with the number of the word that it stands for, and its likeness."""
    variants = []
    respelt = 0
    for number, word in enumerate(words):
        term = stem(word)
        likeness = {
            other: min((cosine - UNRELATED) / (1 - UNRELATED), 0.99 * MISSPELT)
            for other, cosine in related(term)
        }
        likeness |= dict.fromkeys(ANSWERED_BY.get(term, ()), ANSWERS)
        if respelt < MOST_RESPELT and not scene.has(term):
            respelt += 1
            likeness |= dict.fromkeys(respellings(word), MISSPELT)
        likeness[term] = 1
        for view in scene.views:
            held = likeness.keys() & view.index.postings.keys()
            variants += [(other, number, likeness[other]) for other in held]
    return sorted(set(variants))
