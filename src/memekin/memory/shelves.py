"""The indexes that are in memory: loaded when first asked for, kept current, evicted by size."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from memekin.memory.changes import ChangeLog
from memekin.memory.index import Index
from memekin.memory.search import thesaurus
from memekin.memory.turns import TURNS, StoredTurn
from memekin.store import Store

BUDGET_BYTES = 512 * 2**20
SHELF_OVERHEAD_BYTES = 20_000
TURNS_PER_STEP = 16
"""Indexing this many holds the event loop for a few milliseconds."""
LOADED_AT_ONCE = 250
"""Beyond this many turns, a load rests while the process has other work."""
REST_SECONDS, LONGEST_REST_SECONDS = 0.001, 0.015
BUSY_SHARE = 0.3
"""Of a rest, spent on the CPU by the remainder of the process."""
MOST_CAUGHT_UP = 2_000
"""Catching up holds locks that other rooms may need, so after more changes a shelf is loaded."""


@dataclass(slots=True)
class _Shelf:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    index: Index | None = None
    is_fresh: bool = False
    """Loaded and not yet used. It is not loaded again, or a busy writer could starve a reader."""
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
        # One order for all, so that none waits in a circle.
        shelves = {name: self._shelves.setdefault(name, _Shelf()) for name in sorted(names)}
        for name in shelves:
            self._shelves.move_to_end(name)
        async with AsyncExitStack() as stack:
            stack.callback(self._evict, keep=shelves)
            while (indexes := await self._hold(shelves, stack)) is None:
                for name, shelf in shelves.items():
                    await self._load(name, shelf)
            yield indexes

    async def _hold(
        self, shelves: dict[str, _Shelf], stack: AsyncExitStack
    ) -> dict[str, Index] | None:
        """None if one must be loaded, which is done with no lock that another room could need."""
        if any(shelf.index is None for shelf in shelves.values()):
            return None
        async with AsyncExitStack() as locks:
            indexes = {}
            for name, shelf in shelves.items():
                await locks.enter_async_context(shelf.lock)
                await self._catch_up(name, shelf)
                if shelf.index is None:
                    return None
                indexes[name] = shelf.index
            stack.push_async_exit(locks.pop_all())
        return indexes

    async def _catch_up(self, name: str, shelf: _Shelf) -> None:
        """Apply the log, or drop an index that is cheaper to load afresh."""
        if (index := shelf.index) is None:
            return
        entries = await self._changes.since(name, shelf.position)
        keys = list({key: None for entry in entries or () for key in entry.keys})
        if entries is None or (len(keys) > MOST_CAUGHT_UP and not shelf.is_fresh):
            shelf.index = None
        elif entries:
            async with _unsearched(index):
                turns = await self._store.get_many(TURNS, keys)
                index.remove(keys)
                found = (turns[key] for key in keys if key in turns)
                await _add(index, [turn for turn in found if name in turn.shelves])
            shelf.position = entries[-1].number
            if index.is_wasteful and not shelf.is_fresh:
                shelf.index = None
        shelf.is_fresh = False
        self._count(name, shelf)

    async def _load(self, name: str, shelf: _Shelf) -> None:
        async with shelf.loading:
            if shelf.index is None:
                # Read first, so that a change during the load is applied again, not missed.
                position, index = await self._changes.head(name), Index(self._embedder)
                async for page in self._store.pages(TURNS, ("shelf", name)):
                    await _add(index, page, gently=len(index) >= LOADED_AT_ONCE)
                if not thesaurus.entries.cache_info().currsize:
                    await asyncio.to_thread(thesaurus.entries)
                shelf.index, shelf.position, shelf.is_fresh = index, position, True
                self._count(name, shelf)

    def _count(self, name: str, shelf: _Shelf) -> None:
        if self._shelves.get(name) is shelf:
            size_bytes = SHELF_OVERHEAD_BYTES + (shelf.index.size_bytes if shelf.index else 0)
            self._size_bytes += size_bytes - shelf.counted_bytes
            shelf.counted_bytes = size_bytes

    def _evict(self, keep: Collection[str]) -> None:
        """The least recently used go first, but not one that is being loaded."""
        if self._size_bytes <= self._budget_bytes:
            return
        for name, shelf in list(self._shelves.items()):
            if name not in keep and not shelf.loading.locked():
                self._size_bytes -= self._shelves.pop(name).counted_bytes
                if self._size_bytes <= self._budget_bytes:
                    return


async def _add(index: Index, turns: Sequence[StoredTurn], *, gently: bool = False) -> None:
    for start in range(0, len(turns), TURNS_PER_STEP):
        if gently:
            await _give_way()
        elif start:
            await asyncio.sleep(0)
        index.add(turns[start : start + TURNS_PER_STEP])


async def _give_way() -> None:
    """Rest until the process is idle, but not so long that a busy one never finishes a load.

    A mere yield would make a reply wait for a step at each await, and starve threads of the GIL.
    """
    deadline = time.monotonic() + LONGEST_REST_SECONDS
    while time.monotonic() < deadline:
        used = time.process_time()
        await asyncio.sleep(REST_SECONDS)
        if time.process_time() - used < BUSY_SHARE * REST_SECONDS:
            return


@asynccontextmanager
async def _unsearched(index: Index) -> AsyncIterator[None]:
    """Wait out the thread of a cancelled recall, if there is one, and keep any other away."""
    while not index.busy.acquire(blocking=False):  # noqa: ASYNC110
        await asyncio.sleep(0.002)
    try:
        yield
    finally:
        index.busy.release()
