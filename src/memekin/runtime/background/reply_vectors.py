"""Giving the cast's replies their vectors while no room is being served.

A reply is stored without one, to spare the reply path. Erasing compares replies by their vectors,
and would otherwise have to make thousands while somebody waits.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import partial

from memekin.core.clock import Clock
from memekin.memory.memory import with_vector_of
from memekin.memory.turns import TURNS, StoredTurn
from memekin.memory.vectors import Vectorizer
from memekin.store import IndexKeys, Store, Table

QUIET_SECONDS = 3
REPLIES_AT_ONCE = 8
"""A message that arrives shares the machine with no more than these."""
SETTLED_TICKS = 600_000_000
"""By ten minutes after its place in the order, a reply has been stored."""


@dataclass(frozen=True, slots=True)
class _EmbeddedTo:
    """The order up to which replies have this embedder's vectors."""

    embedder: str
    order: int


_ONLY = "replies"
_EMBEDDED_TO = Table("embedded_to", _EmbeddedTo, lambda _: IndexKeys(_ONLY))


class ReplyVectors:
    """Indexes are not told of the vectors, since that would have their segments made again."""

    def __init__(self, store: Store, vectors: Vectorizer, clock: Clock) -> None:
        self._store = store
        self._vectors = vectors
        self._clock = clock
        self._rooms_served = 0
        self._quiet_from = 0.0

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """No more are made during this, or for a moment after it."""
        self._rooms_served += 1
        try:
            yield
        finally:
            self._rooms_served -= 1
            self._quiet_from = time.monotonic() + QUIET_SECONDS

    async def catch_up(self) -> None:
        """It goes on from where it last stopped, and stops if the embedder is out."""
        await self._quiet()
        name, settled = self._vectors.name, self._clock.tick() - SETTLED_TICKS
        done = await self._store.get(_EMBEDDED_TO, _ONLY)
        start = done.order + 1 if done and done.embedder == name else None
        async with aclosing(self._store.pages(TURNS, from_rank=start)) as pages:
            async for page in pages:
                if not (turns := [turn for turn in page if turn.order <= settled]):
                    return
                bare = [t for t in turns if t.answers and t.embedder != name and not t.chatter]
                for at in range(0, len(bare), REPLIES_AT_ONCE):
                    if not await self._embed(bare[at : at + REPLIES_AT_ONCE]):
                        return
                await self._store.write(_EMBEDDED_TO.put(_EmbeddedTo(name, turns[-1].order)))
                await self._quiet()

    async def _embed(self, replies: Sequence[StoredTurn]) -> bool:
        await self._quiet()
        embedded = await self._vectors.attach(replies)
        if any(reply.embedder != self._vectors.name for reply in embedded):
            return False
        await self._quiet()
        await asyncio.gather(
            *(self._store.amend(TURNS, t.key, partial(with_vector_of, t)) for t in embedded)
        )
        return True

    async def _quiet(self) -> None:
        while self._rooms_served or time.monotonic() < self._quiet_from:  # noqa: ASYNC110
            await asyncio.sleep(QUIET_SECONDS)
