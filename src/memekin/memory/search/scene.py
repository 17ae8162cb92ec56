"""The audible turns of several shelves as one numbered run. Search sees nothing else."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors
from memekin.memory.index import View
from memekin.memory.turns import StoredTurn

Positions: TypeAlias = NDArray[np.intp]
Scores: TypeAlias = NDArray[np.floating[Any]]


@dataclass(frozen=True, slots=True)
class Occurrences:
    """Each time that one of some terms is in an audible turn."""

    terms: Positions
    positions: Positions
    counts: NDArray[np.int32]


class Scene:
    """A turn's position depends on audible turns alone, and neighbours' positions are adjacent."""

    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        self._rows = [view.index.in_sequence(view.mask) for view in views]
        self._starts = [0, *accumulate(map(len, self._rows))]
        self._positions = [np.full(len(view.index), -1, np.intp) for view in views]
        for number, (start, end) in enumerate(pairwise(self._starts)):
            self._positions[number][self._rows[number]] = np.arange(start, end)

    def __len__(self) -> int:
        return self._starts[-1]

    def turn(self, position: int) -> StoredTurn:
        for view, rows, start in zip(self.views, self._rows, self._starts, strict=False):
            if position < start + len(rows):
                if turn := view.index.turns[int(rows[position - start])]:
                    return turn
                break
        raise IndexError(position)

    def positions_of(self, keys: Collection[str]) -> list[int]:
        found = (
            int(positions[view.index.rows[key]])
            for view, positions in zip(self.views, self._positions, strict=True)
            for key in keys
            if key in view.index.rows
        )
        return [position for position in found if position >= 0]

    def column(self, name: str) -> NDArray[Any]:
        pairs = zip(self.views, self._rows, strict=True)
        return np.concatenate([view.index.columns[name][rows] for view, rows in pairs])

    def columns(self, chosen: Positions) -> NDArray[np.void]:
        return np.concatenate([v.index.columns.take(rows) for v, rows in self._split(chosen)])

    def vectors(self, chosen: Positions, width: int) -> Vectors:
        parts = [view.index.vectors.take(rows, width) for view, rows in self._split(chosen)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def agreements(self, vector: Vectors) -> NDArray[np.int16]:
        """A quick stand-in for each turn's cosine with a vector."""
        pairs = zip(self.views, self._rows, strict=True)
        return np.concatenate(
            [v.index.vectors.agreements(vector, len(v.index)).take(rows) for v, rows in pairs]
        )

    def has(self, term: str) -> bool:
        return any(
            positions[found[-2]] >= 0 or (positions.take(np.array(found)[::2]) >= 0).any()
            for view, positions in zip(self.views, self._positions, strict=True)
            if (found := view.index.postings.get(term))
        )

    def occurrences(self, terms: Sequence[str]) -> Occurrences:
        parts = []
        for view, positions in zip(self.views, self._positions, strict=True):
            postings, joined = view.index.postings, array("i")
            numbers = [number for number, term in enumerate(terms) if term in postings]
            for number in numbers:
                joined += postings[terms[number]]
            rows, counts = np.array(joined, np.int32).reshape(-1, 2).T
            sizes = [len(postings[terms[number]]) // 2 for number in numbers]
            found = np.repeat(np.array(numbers, np.intp), sizes), positions.take(rows), counts
            audible = found[1] >= 0
            parts.append(found if audible.all() else [column[audible] for column in found])
        return Occurrences(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def last_used(self, key: str) -> float:
        """When an audible reply last drew on a turn, as a timestamp."""
        latest = -np.inf
        for view, positions in zip(self.views, self._positions, strict=True):
            if key in view.index.uses:
                rows = np.array(view.index.uses[key])
                times = view.index.columns["at"][rows[positions[rows] >= 0]]
                latest = times.max(initial=latest)
        return latest

    def _split(self, chosen: Positions) -> list[tuple[View, Positions]]:
        """Ascending positions as each view's rows."""
        cuts = np.searchsorted(chosen, self._starts)
        return [
            (view, self._rows[n][chosen[cuts[n] : cuts[n + 1]] - self._starts[n]])
            for n, view in enumerate(self.views)
        ]
