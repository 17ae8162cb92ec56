"""Storing turns and finding them again."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import islice

from memekin.core.clock import Clock
from memekin.core.models import Embedder
from memekin.core.tasks import Tasks
from memekin.memory.audience import Listener, Place
from memekin.memory.changes import ChangeLog
from memekin.memory.index import Index
from memekin.memory.ranking import Query, View, rank
from memekin.memory.rooms import Rooms
from memekin.memory.shelves import Shelves
from memekin.memory.turns import TURNS, StoredTurn
from memekin.memory.vectors import Vectorizer
from memekin.store import Store

WINDOW_TURNS = 20
BATCH_TURNS = 128
ROWS_RANKED_INLINE = 2_000
"""A search of up to this many rows takes less time than the trip to a thread."""


@dataclass(frozen=True, slots=True)
class Hit:
    """Something recalled."""

    text: str
    turn_ids: tuple[str, ...]
    speaker: str
    speaker_id: str
    at: datetime
    room: str
    score: float


class Memory:
    def __init__(self, store: Store, embedder: Embedder, clock: Clock) -> None:
        self.rooms = Rooms(store)
        self._store = store
        self._clock = clock
        self._vectors = Vectorizer(embedder, clock)
        self._changes = ChangeLog(store)
        self._shelves = Shelves(store, self._changes, embedder.name)
        self._tasks = Tasks()
        self._embedding_anew = False

    async def record(self, turns: Sequence[StoredTurn]) -> None:
        """Store turns, and return once they can be recalled. Doing so twice is harmless."""
        for start in range(0, len(turns), BATCH_TURNS):
            batch = turns[start : start + BATCH_TURNS]
            earlier = await self._store.get_many(TURNS, [turn.key for turn in batch])
            batch = [t.merged_with(earlier[t.key]) if t.key in earlier else t for t in batch]
            batch = await self._vectors.attach(batch)
            await self._store.write(*map(TURNS.put, batch))
            await self._announce([*batch, *earlier.values()])

    async def latest(self, place: Place) -> list[StoredTurn]:
        """The last turns in a room that may still be repeated there, the oldest first."""
        turns = await self._store.newest(TURNS, ("room", place.room), limit=WINDOW_TURNS)
        return [turn for turn in reversed(turns) if turn.audience in place.audiences]

    async def recall(
        self, listener: Listener, query: str, *, limit: int, skip: Collection[str] = ()
    ) -> list[Hit]:
        """The most relevant turns that the listener may hear, but for those with keys in `skip`."""
        place = listener.place
        closed = await self.rooms.closed_in(place.community) if place.community else set()
        vector = await self._vectors.query(query)
        askers = [listener.asker] if listener.asker else []
        now = self._clock.now()
        question = Query(text=query, vector=vector, now=now, askers=askers, skip=skip)
        async with self._shelves.open(place.shelves) as indexes:
            views = []
            for index in indexes.values():
                mask = index.heard_by(listener.character, except_rooms=closed - {place.room})
                views.append(View(index, mask))
                self._embed_anew_soon(index)
            search = partial(rank, views, question, limit)
            small = sum(map(len, indexes.values())) <= ROWS_RANKED_INLINE
            ranked = search() if small else await asyncio.to_thread(search)
        return [
            Hit(turn.text, (turn.id,), turn.speaker, turn.speaker_id, turn.at, turn.room, score)
            for turn, score in ranked
        ]

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _announce(self, turns: Sequence[StoredTurn]) -> None:
        changed: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for turn in turns:
            for shelf in turn.shelves:
                changed[shelf][turn.key] = None
        for shelf, keys in changed.items():
            await self._changes.append(shelf, list(keys))

    def _embed_anew_soon(self, index: Index) -> None:
        if index.unembedded and not self._embedding_anew:
            self._embedding_anew = True
            self._tasks.spawn(self._embed_anew(list(index.unembedded)), "embedding memory anew")

    async def _embed_anew(self, keys: Sequence[str]) -> None:
        """Give vectors to turns that were stored under another embedder, or while it was out."""
        pending = iter(keys)
        try:
            while batch := list(islice(pending, BATCH_TURNS)):
                turns = list((await self._store.get_many(TURNS, batch)).values())
                turns = await self._vectors.attach(turns)
                if any(turn.embedder != self._vectors.name for turn in turns):
                    return
                for turn in turns:
                    await self._store.amend(TURNS, turn.key, partial(_with_vector_of, turn))
                await self._announce(turns)
        finally:
            self._embedding_anew = False


def _with_vector_of(embedded: StoredTurn, stored: StoredTurn) -> StoredTurn:
    if stored.text != embedded.text:
        return stored
    return replace(stored, vector=embedded.vector, embedder=embedded.embedder)
