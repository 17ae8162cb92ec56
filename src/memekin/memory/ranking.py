"""Hybrid search, by words and by meaning, over the rows that a listener may hear."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors
from memekin.core.styles import DEFAULT_STYLE, MemoryStyle
from memekin.memory.index import Index, Mask
from memekin.memory.turns import StoredTurn
from memekin.memory.words import terms

BM25_K1, BM25_B = 1.2, 0.5
WORD_WEIGHT = 0.4
"""What the best match by words is worth, beside a cosine."""
LEAST_SIMILARITY = 0.35
"""Below this, a turn that shares no word with the query is not about the same thing."""


@dataclass(frozen=True, slots=True)
class View:
    """The part of an index that may be heard. Nothing outside it has any effect on a score."""

    index: Index
    mask: Mask


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    text: str
    vector: "Vectors | None"
    now: datetime
    askers: Collection[str] = ()
    """The ids of the person who asks, on all their linked accounts."""
    style: MemoryStyle = DEFAULT_STYLE
    skip: Collection[str] = ()
    """The keys of turns that are not wanted, because the prompt shows them already."""


def rank(views: Sequence[View], query: Query, limit: int) -> list[tuple[StoredTurn, float]]:
    """The relevant turns with their scores, the best first."""
    allowed = np.concatenate([view.mask for view in views])
    if not allowed.any():
        return []
    words = _bm25(views, allowed, query.text)
    meaning = np.concatenate([view.index.similarities(query.vector) for view in views])
    scores = meaning + WORD_WEIGHT * words / max(words.max(), 1e-9)
    rows = np.flatnonzero(allowed & ((words > 0) | (meaning >= LEAST_SIMILARITY)))
    best = rows[np.argsort(-scores[rows], kind="stable")[: limit + len(query.skip)]]
    ranked = [(_turn_at(views, row), float(scores[row])) for row in best]
    return [(turn, score) for turn, score in ranked if turn.key not in query.skip][:limit]


def _bm25(views: Sequence[View], allowed: Mask, query: str) -> NDArray[np.float32]:
    starts = np.cumsum([0, *(len(view.index) for view in views)])
    lengths = np.concatenate([view.index.lengths() for view in views])
    damping = BM25_K1 * (1 - BM25_B + BM25_B * lengths / max(lengths[allowed].mean(), 1))
    scores = np.zeros(len(allowed), np.float32)
    for term in set(terms(query)):
        found = np.concatenate(
            [np.add(view.index.occurrences(term), (starts[n], 0)) for n, view in enumerate(views)]
        )
        rows, counts = found[allowed[found[:, 0]]].T
        rarity = np.log1p((allowed.sum() - len(rows) + 0.5) / (len(rows) + 0.5))
        scores[rows] += rarity * counts * (BM25_K1 + 1) / (counts + damping[rows])
    return scores


def _turn_at(views: Sequence[View], row: int) -> StoredTurn:
    for view in views:
        if row < len(view.index) and (turn := view.index.turns[row]):
            return turn
        row -= len(view.index)
    raise IndexError(row)
