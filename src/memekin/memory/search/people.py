"""Who has spoken, by the names that a question may call them."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from memekin.memory.words import folded, is_unspaced

NAME_PART = re.compile(r"[^\W\d_]{2,}")
SHORTEST_NICKNAME = 3


class Directory:
    def __init__(self) -> None:
        self._rows: defaultdict[tuple[str, str], array[int]] = defaultdict(partial(array, "i"))
        """The rows that an id has under a name."""
        self._called: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._nicknamed: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self.unspaced: set[str] = set()
        """The names that no space sets apart from the words around them."""

    def add(self, row: int, speaker_id: str, name: str) -> None:
        if (speaker_id, name) not in self._rows:
            for part in NAME_PART.findall(folded(name)):
                self._called[part].append((speaker_id, name))
                if is_unspaced(part):
                    self.unspaced.add(part)
                for length in range(SHORTEST_NICKNAME, min(len(part) - 1, 6)):
                    self._nicknamed[part[:length]].append((speaker_id, name))
        self._rows[speaker_id, name].append(row)

    def called(self, word: str, audible: NDArray[np.bool_], *, short: bool) -> Iterator[str]:
        """The ids that were heard under a name with this part, or with one that it is short for."""
        for key in (self._nicknamed if short else self._called).get(word, ()):
            if audible[self._rows[key][-1]] or audible.take(np.array(self._rows[key])).any():
                yield key[0]
