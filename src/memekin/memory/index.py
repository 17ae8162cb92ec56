"""One partition's turns in memory, arranged for search."""

import re
import threading
from array import array
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import compress, pairwise
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from memekin.memory.turn_blocks import DECODED_TURN_BYTES, TurnBlocks, json_of
from memekin.memory.turns import StoredTurn
from memekin.memory.vector_matrix import VectorMatrix
from memekin.memory.words import TurnFlag, flags_of, folded, is_unspaced, stem, unaddressed, words

NAME_PART = re.compile(r"[^\W\d_]{2,}")
SHORTEST_NICKNAME = 3
Mask: TypeAlias = NDArray[np.bool_]
_Row: TypeAlias = tuple[str, str, tuple[str, ...], str, str, tuple[str, ...], bool, bool, bool]
"""What an index needs of a turn to file it, so that a load need not decode the turn."""
ROW_BYTES, TERM_BYTES, SPEAKER_BYTES, CIRCLE_BYTES, HEARER_BYTES = 260, 180, 400, 250, 64
"""What each takes in Python's objects."""
DEAD_ROWS_IGNORED = 64
MOST_ROWS_INSERTED = 100
"""Of more new rows, sorting all is quicker than finding the place of each."""
COLUMNS = np.dtype(
    [
        ("thread", "i8"),  # a room under one audience; only its turns are neighbours
        ("speaker", "i8"),
        ("gist", "i8"),  # the same where a speaker says the same thing again
        ("key", "i8"),
        ("answers", "i8"),  # the key of the last turn that a reply answers, else 0
        ("order", "i8"),
        ("at", "f8"),
        ("length", "f4"),
        ("cues", "u4"),
    ]
)
_PUNCTUATION = re.compile(r"[\s.,!'’。，、！]+")


@dataclass(frozen=True, slots=True)
class PackedIndex:
    """An index as it is stored. The bytes are arrays, with a row a turn up to `terms`."""

    rows: list[_Row]
    turns: bytes
    """A line of JSON for each."""
    columns: bytes
    codes: bytes
    scales: bytes
    signs: bytes
    terms: list[str]
    term_sizes: bytes
    """How many of the postings are each term's."""
    postings: bytes

    def without(self, keys: Collection[str]) -> Self:
        """Nothing of those turns is left, not even a term that only they had."""
        kept = np.array([row[0] not in keys for row in self.rows], np.bool_)
        if kept.all():
            return self

        def rest(data: bytes) -> bytes:
            return np.frombuffer(data, np.uint8).reshape(len(kept), -1)[kept].tobytes()

        postings = np.frombuffer(self.postings, np.int32).reshape(-1, 2)
        terms = np.repeat(np.arange(len(self.terms)), np.frombuffer(self.term_sizes, np.int32))
        stays = kept[postings[:, 0]]
        sizes = np.bincount(terms[stays], minlength=len(self.terms)).astype(np.int32)
        postings = postings[stays]
        postings[:, 0] = kept.cumsum()[postings[:, 0]] - 1
        return replace(
            self,
            rows=list(compress(self.rows, kept)),
            turns=b"\n".join(compress(self.turns.split(b"\n"), kept)),
            columns=rest(self.columns),
            codes=rest(self.codes),
            scales=rest(self.scales),
            signs=rest(self.signs),
            terms=list(compress(self.terms, sizes)),
            term_sizes=sizes[sizes > 0].tobytes(),
            postings=postings.tobytes(),
        )


class SpeakerNames:
    """Who has spoken, by the names that a question may call them."""

    def __init__(self) -> None:
        self._rows: defaultdict[tuple[str, str], array[int]] = defaultdict(partial(array, "i"))
        """The rows that an id has under a name."""
        self._called: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._nicknamed: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self.unspaced: set[str] = set()
        """The names that no space sets apart from the words around them."""

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, row: int, speaker_id: str, name: str) -> None:
        if (speaker := (speaker_id, name)) not in self._rows:
            for part in NAME_PART.findall(folded(name)):
                self._called[part].append(speaker)
                if is_unspaced(part):
                    self.unspaced.add(part)
                for length in range(SHORTEST_NICKNAME, min(len(part) - 1, 6)):
                    self._nicknamed[part[:length]].append(speaker)
        self._rows[speaker].append(row)

    def called(self, word: str, audible: NDArray[np.bool_], *, short: bool) -> Iterator[str]:
        """The ids that were heard under a name with this part, or with one that it is short for."""
        for key in (self._nicknamed if short else self._called).get(word, ()):
            if audible[self._rows[key][-1]] or audible.take(np.array(self._rows[key])).any():
                yield key[0]


class TurnIndex:
    """Rows are only appended. A changed or deleted turn leaves a dead row behind."""

    def __init__(self, embedder: str) -> None:
        self._turns = TurnBlocks()
        self._stating_turns: dict[int, StoredTurn] = {}
        """Kept decoded, by row, since every reply to their speaker reads them."""
        self.rows: dict[str, int] = {}
        self.unembedded: dict[str, None] = {}
        """The keys of turns that should have a vector from the present embedder, and have none."""
        self.unembedded_replies: dict[str, None] = {}
        """The same for the cast's replies, which need none until a question asks for them."""
        self.expiring: dict[str, datetime] = {}
        """The keys of chatter, which needs no vector, each with its end."""
        self.stating: defaultdict[str, list[int]] = defaultdict(list)
        """For a speaker's id, the rows in which they state facts."""
        self.stating_ids: defaultdict[str, set[str]] = defaultdict(set)
        """The ids of those speakers, by their names in lower case."""
        self.people = SpeakerNames()
        self.vectors = VectorMatrix()
        self.columns = np.zeros(0, COLUMNS)
        self.postings: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        """For each term, pairs of a row and how often the term is in it."""
        self._drawn_on, self._drawing = array("q"), array("i")
        """Side by side, the hash of a turn's key and the row of a reply that drew on it."""
        self._counted_bytes = 0
        self.version = 0
        self.busy = threading.Lock()
        """Held by a search, whose thread may outlive a cancelled recall, and by a change."""
        self._embedder = embedder
        self._circles: dict[tuple[str, tuple[str, ...]], int] = {}
        """A number for each distinct room and set of hearers, so that masks are cheap."""
        self._hearers: list[tuple[str, ...]] = []
        """Those of each circle."""
        self._circle_of = array("i")
        self._sequence = array("i")
        """The rows by thread, and within one in the order in which they were said."""

    def __len__(self) -> int:
        return len(self._circle_of)

    @property
    def size_bytes(self) -> int:
        """An estimate, on the high side."""
        arrays = self._turns.size_bytes + self.vectors.size_bytes + self.columns.nbytes
        objects = TERM_BYTES * len(self.postings) + SPEAKER_BYTES * len(self.people)
        return arrays + objects + ROW_BYTES * len(self) + self._counted_bytes

    @property
    def is_wasteful(self) -> bool:
        """More than a third of its rows are dead."""
        return len(self) - len(self.rows) > max(DEAD_ROWS_IGNORED, len(self.rows) // 2)

    def turn(self, row: int) -> StoredTurn | None:
        """Without its vector. None for a dead row."""
        if (circle := self._circle_of[row]) < 0:
            return None
        if (turn := self._stating_turns.get(row)) is None:
            turn = replace(self._turns[row], heard_by=self._hearers[circle])
            if turn.claims:
                self._stating_turns[row] = turn
        return turn

    def add(self, turns: Iterable[StoredTurn]) -> None:
        vectors = {}
        for turn in turns:
            self.remove([turn.key])
            if turn.embedder == self._embedder:
                vectors[len(self)] = np.frombuffer(turn.vector, np.float16)
            self._append(turn)
        if vectors:
            self.vectors.put(list(vectors), np.array(list(vectors.values()), np.float32))

    def packed(self) -> PackedIndex:
        """For an index that was only ever added to, and with no turn twice."""
        turns = [turn for row in range(len(self)) if (turn := self.turn(row))]
        assert len(turns) == len(self)
        return PackedIndex(
            [self._row_of(turn) for turn in turns],
            b"\n".join(map(json_of, turns)),
            self.columns[: len(self)].tobytes(),
            *self.vectors.packed(len(self)),
            list(self.postings),
            array("i", (len(pairs) // 2 for pairs in self.postings.values())).tobytes(),
            b"".join(self.postings.values()),
        )

    def unpack(self, packed: PackedIndex) -> None:
        """Add the turns of a segment."""
        if not packed.rows:
            return
        start = len(self)
        self.remove([row[0] for row in packed.rows if row[0] in self.rows])
        self._turns.extend(packed.turns.split(b"\n"))
        for number, row in enumerate(packed.rows, start):
            self._file(number, row)
        self._make_room()
        self.columns[start : len(self)] = np.frombuffer(packed.columns, COLUMNS)
        self.vectors.unpack(start, packed.codes, packed.scales, packed.signs)
        pairs = np.frombuffer(packed.postings, np.int32).reshape(-1, 2).copy()
        pairs[:, 0] += start
        ends = np.frombuffer(packed.term_sizes, np.int32).cumsum() * 2 * pairs.itemsize
        postings, bounds = pairs.tobytes(), pairwise([0, *ends.tolist()])
        for term, (begin, end) in zip(packed.terms, bounds, strict=True):
            self.postings[term].frombytes(postings[begin:end])
        self._counted_bytes += len(postings)

    def remove(self, keys: Iterable[str]) -> None:
        self.version += 1
        dead = []
        for key in keys:
            if (row := self.rows.pop(key, None)) is not None:
                dead.append(row)
                self._stating_turns.pop(row, None)
                self._circle_of[row] = -1
                self.expiring.pop(key, None)
                self.unembedded.pop(key, None)
                self.unembedded_replies.pop(key, None)
        if dead:
            self._turns.erase(dead)

    def holds_only(self, keys: Collection[str]) -> bool:
        return len(self.rows) <= len(keys) and self.rows.keys() <= set(keys)

    def heard_by_any(self, characters: set[str], except_rooms: Collection[str]) -> Mask:
        allowed = [
            not characters.isdisjoint(hearers) and room not in except_rooms
            for room, hearers in self._circles
        ]
        dead = [False]
        return np.array(allowed + dead).take(np.array(self._circle_of))

    def in_sequence(self, mask: Mask) -> NDArray[np.intp]:
        """The living rows of a mask, with each turn beside those said before and after it."""
        threads, orders = self.columns["thread"][: len(self)], self.columns["order"][: len(self)]
        if len(self) - len(self._sequence) > MOST_ROWS_INSERTED:
            self._sequence = array("i", np.lexsort((orders, threads)).astype(np.int32).tobytes())
        for new in range(len(self._sequence), len(self)):
            insort(self._sequence, new, key=lambda row: (threads[row], orders[row]))
        if len(self.rows) < len(self):
            mask = mask & (np.array(self._circle_of) >= 0)
        rows = np.array(self._sequence, np.intp)
        return rows[mask.take(rows)]

    def occurrences(self, term: str) -> NDArray[np.int32]:
        """Two columns: a row, and how often the term is in it."""
        return np.array(self.postings.get(term, ()), np.int32).reshape(-1, 2)

    def uses(self, key: str) -> NDArray[np.int32]:
        """The rows of the replies that drew on a turn. Only while `busy` is held."""
        is_it = np.frombuffer(self._drawn_on, np.int64) == hash(key)
        rows: NDArray[np.int32] = np.frombuffer(self._drawing, np.int32)[is_it]
        return rows

    def _row_of(self, t: StoredTurn) -> _Row:
        flags = bool(t.claims), bool(t.answers), t.embedder == self._embedder or t.chatter
        return t.key, t.room, t.heard_by, t.speaker_id, t.speaker, t.draws_on, *flags

    def _file(self, row: int, fields: _Row) -> None:
        key, room, heard_by, speaker_id, speaker, draws_on, states, is_a_reply, is_embedded = fields
        self.rows[key] = row
        self.people.add(row, speaker_id, speaker)
        self._circle_of.append(self._circles.setdefault((room, heard_by), len(self._circles)))
        if len(self._hearers) < len(self._circles):
            self._hearers.append(heard_by)
            self._counted_bytes += CIRCLE_BYTES + HEARER_BYTES * len(heard_by)
        for source in draws_on:
            self._drawn_on.append(hash(source))
            self._drawing.append(row)
        self._counted_bytes += 12 * len(draws_on)
        if states:
            self._counted_bytes += DECODED_TURN_BYTES
            self.stating[speaker_id].append(row)
            self.stating_ids[speaker.casefold()].add(speaker_id)
        if not is_embedded:
            (self.unembedded_replies if is_a_reply else self.unembedded)[key] = None

    def _make_room(self) -> None:
        if (lacking := len(self) - len(self.columns)) > 0:
            spare = np.zeros(lacking + len(self) // 4 + 8, COLUMNS)
            self.columns = np.concatenate([self.columns, spare])

    def _append(self, turn: StoredTurn) -> None:
        row = len(self)
        self._turns.extend([replace(turn, vector=b"", heard_by=())])
        self._file(row, fields := self._row_of(turn))
        self._make_room()
        if turn.expires:
            self.expiring[fields[0]] = turn.expires  # the same text as in `rows`, and not a copy

        text = unaddressed(turn.text, turn.heard_by)
        said = words(text)
        counts = Counter(map(stem, said))
        for term, count in counts.items():
            self.postings[term].extend((row, count))
        cues = flags_of(text, said) | turn.by_bot << TurnFlag.BOT
        cues |= (text != turn.text.strip()) << TurnFlag.TO_CAST
        cues |= (turn.embedder != self._embedder) << TurnFlag.UNEMBEDDED

        thread = number_of(f"{turn.room}\n{turn.audience}")
        speaker = number_of(turn.speaker_id)
        gist = _hashed(f"{turn.speaker_id}\n{_PUNCTUATION.sub(' ', folded(text)).strip()}")
        keys = _hashed(turn.key), _hashed(turn.answers[-1]) if turn.answers else 0
        when = turn.order, turn.at.timestamp()
        self.columns[row] = thread, speaker, gist, *keys, *when, counts.total(), cues
        self._counted_bytes += 8 * len(counts)


@dataclass(frozen=True, slots=True)
class IndexView:
    """The part of an index that may be heard. Nothing outside it has any effect on a score."""

    index: TurnIndex
    mask: Mask
    version: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", self.index.version)


@lru_cache(maxsize=1024)
def number_of(name: str) -> int:
    """A hash and not a count, which would depend on rows that a listener may not hear."""
    return _hashed(name)


def _hashed(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=7).digest())
