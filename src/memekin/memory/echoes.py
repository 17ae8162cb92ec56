"""Finding the replies that repeat erased words, however reworded, and at whatever remove.

A reply echoes a turn if its prompt held that turn, and it names the member, shares a telling word
or is near in meaning. What a prompt held is worked out here, from the room's order and the reply's
sources, so that writing a reply costs nothing for it.

Any two lines of a talk are apt to share a word, so by that alone one erasing would take all later
replies. Two faint signs in a row therefore end a trail. Clear ones carry it to any length.
"""

import asyncio
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import groupby
from typing import TypeAlias, TypeVar

import numpy as np
from cachetools import LRUCache

from memekin.core.models import Vectors
from memekin.memory.turns import TURNS, WINDOW_TURNS, StoredTurn, is_the_casts, turn_key
from memekin.memory.vectors import Vectorizer
from memekin.memory.words import folded, names_and_numbers, telling_terms, terms, unaddressed
from memekin.store import Store, Table

T = TypeVar("T")
Choice: TypeAlias = Callable[[StoredTurn], bool]

SLACK_TURNS = 8
"""Outcomes and commands may come between the window that a reply saw and the reply."""
REACH_TURNS = 3 * WINDOW_TURNS
NEAR_A_MEMBERS_WORDS, NEAR_A_REPLY, SAYING_THE_SAME = 0.33, 0.55, 0.75
"""Cosines. A character's lines are alike in their manner, so between them more is asked."""
USUAL_LINES, FEWEST_LINES, COMMON_IN = 120, 3, 3
"""Of a sample of the cast's other lines, so many must have a word for it to tell nothing."""
USUAL_SHARE, MARGIN = 0.98, 0.05
"""What is near must be nearer than this share of those lines, by this much."""
MUCH_OF = 1 / 3
"""The share of both lines' words that makes a clear sign."""
LOOKUPS_AT_ONCE = 40
MOST_ROOMS, MOST_VECTORS = 64, 8_192


class EchoStrength(Enum):
    FAINT = auto()
    CLEAR = auto()


@dataclass(eq=False)
class ErasedTurn:
    """A turn that goes, with the signs by which a reply is known to repeat it."""

    turn: StoredTurn
    origin: "ErasedTurn | None" = None
    """For an echo, the trail of what was asked to be erased."""
    kept: str = ""
    """After an edit, the text that stays."""
    askers: Sequence[StoredTurn] = ()
    """What a reply answered, as far as that is at hand."""
    is_faint: bool = False
    taken: set[str] = field(default_factory=set)
    """The words of the first echo on the way to it."""
    vector: "Vectors | None" = field(default=None, init=False)
    query: "Vectors | None" = field(default=None, init=False)
    bar: float | None = field(default=None, init=False)
    """The cosine at which a reply is nearer to it than usual, once that has been measured."""

    @property
    def root(self) -> "ErasedTurn":
        return self.origin or self

    @cached_property
    def tokens(self) -> set[str]:
        return _tokens(self.turn.text)

    @cached_property
    def words(self) -> set[str]:
        return _words(self.turn) - set(terms(self.kept))

    @cached_property
    def proper(self) -> set[str]:
        """Its names and numbers, but for the names of those whom it answers."""
        called = terms(" ".join(each.speaker for each in self.askers))
        return names_and_numbers(self.turn.text) - set(called)

    @property
    def carried(self) -> set[str]:
        """The erased words, and those that the first replies may have put in their place."""
        return self.root.words | self.taken

    @cached_property
    def names(self) -> set[str]:
        return set() if is_the_casts(self.turn) else _tokens(self.turn.speaker)


@dataclass(slots=True)
class _UsualSpeech:
    """How the cast speaks in a room when it is not repeating anything."""

    words: frozenset[str]
    heard: frozenset[str]
    """The words that it often uses, and all that it used."""
    lines: Sequence[StoredTurn]
    vectors: "Vectors | None" = None
    """Of the lines, once a reply has come near enough for them to matter."""


class EchoFinder:
    """For one erasing.

    `doubted` picks the replies that are not to go just for what they recalled. Those that are
    `spared`, by key, and all in the room `but_in` are left to the caller.
    """

    def __init__(
        self,
        store: Store,
        vectors: Vectorizer | None,
        *,
        doubted: Choice = lambda _: False,
        spared: Collection[str] = (),
        but_in: str | None = None,
    ) -> None:
        self._store = store
        self._vectors = vectors
        self._doubted = doubted
        self._spared = spared
        self._but_in = but_in
        self._usual: LRUCache[str, _UsualSpeech] = LRUCache(MOST_ROOMS)
        self._embedded: LRUCache[tuple[str, int], Vectors] = LRUCache(MOST_VECTORS)
        """A reply may have no vector yet, and each batch of trails meets it again."""

    async def of(
        self, trails: Sequence[ErasedTurn], episodes: Iterable[str], known: Container[str]
    ) -> dict[str, ErasedTurn]:
        """By key, the replies that echo these turns or were shown these episodes.

        Those that are `known` to go are left out, and are not followed.
        """

        def is_open(reply: StoredTurn) -> bool:
            key = reply.key
            return not (key in known or key in self._spared or reply.room == self._but_in)

        found = await self._by_source(trails, episodes, is_open)
        in_order = sorted(trails, key=lambda trail: (trail.turn.room, trail.turn.order))
        for room, here in groupby(in_order, key=lambda trail: trail.turn.room):
            coming = deque(() if room == self._but_in else here)
            while coming:
                await self._read_on(room, coming, found, is_open)
        return found

    async def _by_source(
        self, trails: Sequence[ErasedTurn], episodes: Iterable[str], is_open: Choice
    ) -> dict[str, ErasedTurn]:
        sources: dict[str, ErasedTurn | None] = dict.fromkeys(episodes)
        for each in trails:
            posted = (turn_key(each.turn.room, id_) for id_ in each.turn.sent_as)
            sources |= dict.fromkeys((each.turn.key, *posted), each)
        found: dict[str, ErasedTurn] = {}
        for key, reply in await made_from(self._store, TURNS, list(sources)):
            if reply.key in found or not is_open(reply):
                continue
            source = sources[key]
            is_second_hand = source is not None and source.origin is not None
            is_sure = key in reply.answers or (
                key in reply.draws_on and not (is_second_hand or self._doubted(reply))
            )
            if is_sure:
                found[reply.key] = ErasedTurn(reply, source and source.root, taken=_words(reply))
            elif echo := await self.echo(reply, [source] if source else trails):
                found[reply.key] = echo
        return found

    async def _read_on(
        self, room: str, coming: deque[ErasedTurn], found: dict[str, ErasedTurn], is_open: Choice
    ) -> None:
        """Follow the room from the first of `coming`, for as long as a window held a trail."""
        held: deque[tuple[int, ErasedTurn]] = deque()
        said: LRUCache[str, StoredTurn] = LRUCache(REACH_TURNS)
        place, start = 0, coming[0].turn.order
        async with aclosing(self._store.pages(TURNS, ("room", room), from_rank=start)) as pages:
            async for page in pages:
                for turn in page:
                    place += 1
                    while coming and coming[0].turn.order <= turn.order:
                        held.append((place, coming.popleft()))
                    while held and place - held[0][0] > REACH_TURNS:
                        held.popleft()
                    if not is_the_casts(turn):
                        said[turn.key] = turn
                    elif held and is_open(turn):
                        askers = [said[key] for key in turn.answers if key in said]
                        echo = found.get(turn.key)
                        if echo := echo or await self.echo(turn, _seen(turn, place, held), askers):
                            found[turn.key], echo.askers = echo, askers
                            held.append((place, echo))
                    if not (held or coming):
                        return
                if not held:
                    return
                await asyncio.sleep(0)
        coming.clear()

    async def echo(
        self, turn: StoredTurn, trails: Iterable[ErasedTurn], askers: Sequence[StoredTurn] = ()
    ) -> ErasedTurn | None:
        """The trail of a reply whose prompt held these, if it repeats any."""
        reply = ErasedTurn(turn, askers=askers)
        for trail in trails:
            sign = await self._sign(reply, trail)
            if sign is EchoStrength.CLEAR or (sign is EchoStrength.FAINT and not trail.is_faint):
                reply.origin, reply.is_faint = trail.root, sign is EchoStrength.FAINT
                is_first = not (trail.origin or reply.is_faint)
                reply.taken = reply.words if is_first else trail.taken
            if sign is EchoStrength.CLEAR:
                break
        return reply if reply.origin else None

    async def _sign(self, reply: ErasedTurn, trail: ErasedTurn) -> EchoStrength | None:
        root, is_first_hand = trail.root, not is_the_casts(trail.turn)
        # To call somebody by their name, long after, gives nothing of theirs away.
        is_to_them = any(each.speaker_id == root.turn.speaker_id for each in reply.askers)
        if not (is_to_them and trail.origin) and not root.names.isdisjoint(reply.tokens):
            return EchoStrength.CLEAR
        if not reply.words:
            return None
        usual = await self._usual_near(root, reply.turn.room)
        telling = reply.words - usual.words - root.names
        if telling and not trail.turn.text:  # a crash has taken the words to compare with
            return EchoStrength.FAINT
        shared = [(words, each) for each in (trail, root) if (words := telling & each.words)]
        for words, each in shared:
            most = max(len(reply.words), len(each.words))
            is_rare = (words & each.proper & reply.proper) | ((words & trail.carried) - usual.heard)
            if is_rare or len(words) >= MUCH_OF * most:
                return EchoStrength.CLEAR
        is_near = await self._is_near(reply, root, usual) if telling else False
        if is_near:
            return EchoStrength.CLEAR
        if is_first_hand and (is_near is None or reply.words & trail.words):
            return EchoStrength.FAINT
        is_alike = telling and trail.origin and await self._is_near(reply, trail, usual)
        if is_alike and await self._is_near(reply, trail, usual, at_least=SAYING_THE_SAME):
            return EchoStrength.CLEAR
        return EchoStrength.FAINT if is_alike or shared else None

    async def _is_near(
        self, reply: ErasedTurn, trail: ErasedTurn, usual: _UsualSpeech, at_least: float = 0
    ) -> bool | None:
        """None if the embedder cannot tell."""
        is_a_reply = is_the_casts(trail.turn)
        if not (trail.words - usual.words if is_a_reply else trail.words):
            return False
        if self._vectors is None:
            return None
        if trail.query is None and (own := await self._vector_of(trail, self._vectors)) is not None:
            trail.query = await self._vectors.as_query(trail.turn.text, own)
        if trail.query is None or (vector := await self._vector_of(reply, self._vectors)) is None:
            return None
        cosine = float(vector @ trail.query)
        if cosine < max(at_least, NEAR_A_REPLY if is_a_reply else NEAR_A_MEMBERS_WORDS):
            return False
        if trail.bar is None:
            if usual.vectors is None:
                usual.vectors = np.array(await self._vectors.of_all(usual.lines))
            if len(usual.vectors) < FEWEST_LINES:
                return True
            trail.bar = float(np.quantile(usual.vectors @ trail.query, USUAL_SHARE)) + MARGIN
        return cosine >= trail.bar

    async def _vector_of(self, line: ErasedTurn, vectors: Vectorizer) -> "Vectors | None":
        if line.vector is None:
            known = line.turn.key, line.turn.checksum
            if known not in self._embedded and (vector := await vectors.of(line.turn)) is not None:
                self._embedded[known] = vector
            line.vector = self._embedded.get(known)
        return line.vector

    async def _usual_near(self, origin: ErasedTurn, room: str) -> _UsualSpeech:
        """From the lines before the erased words or, where those are few, from well after them."""
        if room not in self._usual:
            here, order = ("room", room), origin.turn.order
            turns: list[StoredTurn] = []
            async with aclosing(self._store.backwards(TURNS, here, before=(order, ""))) as earlier:
                while len(turns) < 2 * USUAL_LINES and (found := await anext(earlier, None)):
                    turns.append(found[1])
            if len(turns) < USUAL_LINES:
                async with aclosing(self._store.pages(TURNS, here, from_rank=order)) as later:
                    await anext(later, None)
                    turns += await anext(later, [])
            lines = list(filter(is_the_casts, turns))
            counts = Counter(word for line in lines for word in _words(line))
            self._usual[room] = _UsualSpeech(
                frozenset(word for word, count in counts.items() if count >= COMMON_IN),
                frozenset(counts),
                lines,
            )
        return self._usual[room]


async def made_from(store: Store, table: Table[T], keys: Sequence[str]) -> list[tuple[str, T]]:
    """The records that have any of these as a source, each with that key."""
    found = []
    for start in range(0, len(keys), LOOKUPS_AT_ONCE):
        some = keys[start : start + LOOKUPS_AT_ONCE]
        made = await asyncio.gather(*(store.all(table, ("source", key)) for key in some))
        found += [(key, each) for key, all_ in zip(some, made, strict=True) for each in all_]
    return found


def _seen(
    reply: StoredTurn, place: int, held: Iterable[tuple[int, ErasedTurn]]
) -> list[ErasedTurn]:
    """Those that may have been in the reply's window."""
    first, hearers = place - WINDOW_TURNS - SLACK_TURNS - len(reply.answers), set(reply.heard_by)
    return [t for since, t in held if since >= first and not hearers.isdisjoint(t.turn.heard_by)]


def _words(turn: StoredTurn) -> set[str]:
    return telling_terms(unaddressed(turn.text, turn.heard_by))


def _tokens(text: str) -> set[str]:
    """Unlike its terms, they keep a name such as Will."""
    return {*re.findall(r"[^\W\d_]{3,}", folded(text)), *terms(text)} - {"the", "and"}
