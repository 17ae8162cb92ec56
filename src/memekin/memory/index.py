"""One shelf's turns in memory, arranged for search."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors
from memekin.memory.facts.claims import ClaimIndex
from memekin.memory.turns import StoredTurn
from memekin.memory.words import terms

Mask: TypeAlias = NDArray[np.bool_]

ROW_OVERHEAD_BYTES = 1_000


class Index:
    """Rows are only appended. A changed or deleted turn leaves a dead row behind."""

    def __init__(self, embedder: str) -> None:
        self.turns: list[StoredTurn | None] = []
        self.rows: dict[str, int] = {}
        self.unembedded: set[str] = set()
        """The keys of turns that have no vector from the present embedder."""
        self.claims = ClaimIndex()
        self.size_bytes = 0
        self._embedder = embedder
        self._vectors: Vectors = np.zeros((0, 0), np.float32)
        self._lengths = array("f")
        self._postings: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        """For each term, pairs of a row and how often the term is in it."""
        self._circles: dict[tuple[str, tuple[str, ...]], int] = {}
        """A number for each distinct room and set of hearers, so that masks are cheap."""
        self._circle_of = array("i")

    def __len__(self) -> int:
        return len(self.turns)

    def add(self, turns: Iterable[StoredTurn]) -> None:
        for turn in turns:
            self.remove([turn.key])
            row = self.rows[turn.key] = len(self.turns)
            self.turns.append(replace(turn, vector=b""))
            self.claims.add(row, turn.speaker_id, turn.speaker, turn.claims)
            circle = self._circles.setdefault((turn.room, turn.heard_by), len(self._circles))
            self._circle_of.append(circle)
            counts = Counter(terms(turn.text))
            self._lengths.append(counts.total())
            for term, count in counts.items():
                self._postings[term].extend((row, count))
            if turn.embedder == self._embedder:
                self._set_vector(row, np.frombuffer(turn.vector, np.float16))
            else:
                self.unembedded.add(turn.key)
            self.size_bytes += ROW_OVERHEAD_BYTES + 2 * len(turn.text) + 2 * len(turn.vector)

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys:
            if (row := self.rows.pop(key, None)) is not None:
                self.turns[row] = None
                self._circle_of[row] = -1
                self.unembedded.discard(key)

    def heard_by(self, character: str, except_rooms: Collection[str]) -> Mask:
        allowed = [
            character in hearers and room not in except_rooms for room, hearers in self._circles
        ]
        dead = [False]
        return np.array(allowed + dead)[np.array(self._circle_of, np.intp)]

    def lengths(self) -> NDArray[np.float32]:
        return np.array(self._lengths, np.float32)

    def occurrences(self, term: str) -> NDArray[np.int32]:
        """Two columns: a row, and how often the term is in it."""
        return np.array(self._postings.get(term, ()), np.int32).reshape(-1, 2)

    def similarities(self, vector: "Vectors | None") -> NDArray[np.float32]:
        similar = np.zeros(len(self), np.float32)
        if vector is not None and len(self._vectors):
            known = self._vectors[: len(self)]
            similar[: len(known)] = known @ vector
        return similar

    def _set_vector(self, row: int, vector: NDArray[np.float16]) -> None:
        if row >= len(self._vectors):
            grown = np.zeros((row + row // 2 + 8, len(vector)), np.float32)
            if len(self._vectors):
                grown[: len(self._vectors)] = self._vectors
            self._vectors = grown
        self._vectors[row] = vector
