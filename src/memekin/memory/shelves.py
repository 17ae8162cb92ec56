"""The indexes that are in memory: loaded when first asked for, kept current, evicted by size."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from memekin.memory.changes import ChangeLog
from memekin.memory.index import Index
from memekin.memory.turns import TURNS
from memekin.store import Store

BUDGET_BYTES = 512 * 2**20
SHELF_OVERHEAD_BYTES = 20_000


@dataclass(slots=True)
class _Shelf:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    index: Index | None = None
    position: int = 0
    """The last entry of the change log that the index reflects."""
    counted_bytes: int = 0


class Shelves:
    def __init__(
        self, store: Store, changes: ChangeLog, embedder: str, budget_bytes: int = BUDGET_BYTES
    ) -> None:
        self._store = store
        self._changes = changes
        self._embedder = embedder
        self._budget_bytes = budget_bytes
        self._size_bytes = 0
        self._shelves: OrderedDict[str, _Shelf] = OrderedDict()

    @asynccontextmanager
    async def open(self, names: Iterable[str]) -> AsyncIterator[dict[str, Index]]:
        """The shelves' indexes, as current as the store, which nothing changes meanwhile."""
        async with AsyncExitStack() as stack:
            indexes = {}
            for name in sorted(names):  # one order for all, so that none waits in a circle
                shelf = self._shelves.setdefault(name, _Shelf())
                self._shelves.move_to_end(name)
                await stack.enter_async_context(shelf.lock)
                indexes[name] = await self._current(name, shelf)
                self._count(name, shelf, indexes[name].size_bytes + SHELF_OVERHEAD_BYTES)
            try:
                yield indexes
            finally:
                self._evict(keep=len(indexes))

    async def _current(self, name: str, shelf: _Shelf) -> Index:
        entries = (
            await self._changes.since(name, shelf.position) if shelf.index is not None else None
        )
        if shelf.index is None or entries is None:
            # The position is read first, so a change during the load is applied again, not missed.
            position = await self._changes.head(name)
            shelf.index, shelf.position = await self._load(name), position
        elif entries:
            keys = {key: None for entry in entries for key in entry.keys}
            turns = await self._store.get_many(TURNS, keys)
            shelf.index.remove(keys)
            for key in keys:
                if (turn := turns.get(key)) and name in turn.shelves:
                    shelf.index.add([turn])
            shelf.position = entries[-1].number
        return shelf.index

    async def _load(self, name: str) -> Index:
        index = Index(self._embedder)
        async for page in self._store.pages(TURNS, ("shelf", name)):
            index.add(page)
        return index

    def _count(self, name: str, shelf: _Shelf, size_bytes: int) -> None:
        if self._shelves.get(name) is shelf:
            self._size_bytes += size_bytes - shelf.counted_bytes
            shelf.counted_bytes = size_bytes

    def _evict(self, keep: int) -> None:
        while self._size_bytes > self._budget_bytes and len(self._shelves) > keep:
            self._size_bytes -= self._shelves.popitem(last=False)[1].counted_bytes
