"""The indexes that are in memory.

A partition holds the turns of one audience, or one person's own words, and has one index.
"""

import asyncio
import random
import time
from collections import OrderedDict
from collections.abc import (
    AsyncIterator,
    Collection,
    Iterable,
    Iterator,
    Sequence,
)
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, field

from memekin.core.clock import Clock
from memekin.core.tasks import Tasks
from memekin.memory.audience import chatter_of
from memekin.memory.change_log import ChangeEntry, ChangeLog
from memekin.memory.index import TurnIndex
from memekin.memory.search import thesaurus
from memekin.memory.segments import SEGMENT_TURNS, Segment, Segments, gaps_between
from memekin.memory.turns import TURNS, StoredTurn
from memekin.store import Store

BUDGET_BYTES = 128 * 2**20
PARTITION_OVERHEAD_BYTES = 20_000
TURNS_PER_STEP = 16
"""Indexing this many holds the event loop for a few milliseconds."""
SEAL_EVERY = SEGMENT_TURNS // 2
"""After this many changes, a writer looks whether there are turns enough for another segment."""
LOADED_AT_ONCE = 2 * SEGMENT_TURNS
"""Beyond this many turns from outside segments, a load rests while the process has other work."""
REST_SECONDS, LONGEST_REST_SECONDS = 0.001, 0.015
BUSY_SHARE = 0.3
"""Of a rest, spent on the CPU by the remainder of the process."""
MOST_CAUGHT_UP = 2_000
"""Catching up holds locks that other rooms may need, so after more changes it is loaded anew."""
PATIENCE_SECONDS = 8
"""From the start of a load. After that, those in a hurry make do with its newest turns.

Only a large partition that has no segments yet takes so long, as after a restore.
"""
NEWEST_TURNS = 2_000
IDLE_SECONDS = 60
"""An unused index stays for this long, or for a second a turn, since a large one costs more."""
TIDY_EVERY_SECONDS = 10


@dataclass(slots=True)
class _CachedIndex:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    loading: asyncio.Task[None] | None = None
    patience_ends: float = 0
    stand_in: "_CachedIndex | None" = None
    """Its newest turns, while the load of all of them goes on."""
    is_a_stand_in: bool = False
    index: TurnIndex | None = None
    is_fresh: bool = False
    """Loaded and not yet used. It is not loaded again, or a busy writer could starve a reader."""
    position: int = 0
    """The last entry of the change log that the index reflects."""
    counted_bytes: int = 0
    used_at: float = 0

    def is_idle(self, now: float) -> bool:
        return now - self.used_at > max(IDLE_SECONDS, len(self.index or ()))


class IndexCache:
    def __init__(
        self,
        store: Store,
        changes: ChangeLog,
        embedder: str,
        clock: Clock,
        budget_bytes: int = BUDGET_BYTES,
    ) -> None:
        self._store = store
        self._changes = changes
        self._embedder = embedder
        self._clock = clock
        self._budget_bytes = budget_bytes
        self._size_bytes = 0
        self._partitions: OrderedDict[str, _CachedIndex] = OrderedDict()
        self._tidied_at = time.monotonic()
        self._loads, self._seals = Tasks(), Tasks()
        self._sealing: dict[str, set[Segment]] = {}
        """The partitions whose segments are being made, each with those still to be replaced."""
        changes.on_worn = self._seal_soon

    @asynccontextmanager
    async def open(
        self, names: Iterable[str], *, in_a_hurry: bool = False
    ) -> AsyncIterator[dict[str, TurnIndex]]:
        """The partitions' indexes, as current as the store, which nothing changes meanwhile.

        For a caller `in_a_hurry`, one that is slow to load may hold only its newest turns.
        """
        # One order for all, so that none waits in a circle.
        partitions = {
            name: self._partitions.setdefault(name, _CachedIndex()) for name in sorted(names)
        }
        for name, partition in partitions.items():
            self._partitions.move_to_end(name)
            partition.used_at = time.monotonic()
        async with AsyncExitStack() as stack:
            stack.callback(self._evict, keep=partitions)
            while (indexes := await self._hold(partitions, stack)) is None:
                for name, partition in partitions.items():
                    partitions[name] = await self._loaded(name, partition, in_a_hurry)
            yield indexes

    def hold_only(self, names: Iterable[str], keys: Collection[str]) -> bool:
        """Whether these indexes are loaded and, as last seen, have no turns but those."""
        held = (self._partitions.get(name) for name in names)
        return all(c and c.index is not None and c.index.holds_only(keys) for c in held)

    def follow(self, name: str, number: int, turns: Sequence[StoredTurn]) -> None:
        """Take an entry's turns from their writer, so that catching up need not read them back.

        It must have read the log's head before it wrote them, and `number` must be the next.
        Then any later change to them has a later entry.
        """
        partition = self._partitions.get(name)
        if (
            partition is None
            or (index := partition.index) is None
            or partition.position != number - 1
        ):
            return
        if len(turns) > TURNS_PER_STEP or partition.lock.locked() or index.busy.locked():
            return
        with index.busy:
            index.remove(turn.key for turn in turns)
            index.add(turn for turn in turns if name in turn.partitions)
        partition.position = number
        if index.is_wasteful and not partition.is_fresh:
            partition.index = None
        self._count(name, partition)

    def seal_if_due(self, entry: ChangeEntry) -> None:
        if entry.total // SEAL_EVERY > (entry.total - len(entry.keys)) // SEAL_EVERY:
            self._seal_soon(entry.partition)

    async def sealed(self) -> None:
        """Wait for the segments that are being made."""
        await self._seals.join()

    async def close(self) -> None:
        await self._loads.cancel()
        await self._seals.cancel()

    async def _hold(
        self, partitions: dict[str, _CachedIndex], stack: AsyncExitStack
    ) -> dict[str, TurnIndex] | None:
        """None if one must be loaded, which is done with no lock that another room could need."""
        if any(partition.index is None for partition in partitions.values()):
            return None
        async with AsyncExitStack() as locks:
            indexes = {}
            for name, partition in partitions.items():
                await locks.enter_async_context(partition.lock)
                await self._catch_up(name, partition)
                if partition.index is None:
                    return None
                indexes[name] = partition.index
            stack.push_async_exit(locks.pop_all())
        return indexes

    async def _catch_up(self, name: str, partition: _CachedIndex) -> None:
        """Apply the log, or drop an index that is cheaper to load afresh."""
        if (index := partition.index) is None:
            return
        now = self._clock.now()
        if expired := [key for key, end in index.expiring.items() if end <= now]:
            async with _unsearched(index):
                index.remove(expired)
        entries = await self._changes.since(name, partition.position)
        keys = list({key: None for entry in entries or () for key in entry.keys})
        if entries is None or (len(keys) > MOST_CAUGHT_UP and not partition.is_fresh):
            partition.index = None
        elif entries:
            await self._read_again(name, index, keys)
            partition.position = entries[-1].number
            if index.is_wasteful and not partition.is_fresh:
                partition.index = None
        partition.is_fresh = False
        self._count(name, partition)

    async def _read_again(self, name: str, index: TurnIndex, keys: Sequence[str]) -> None:
        async with _unsearched(index):
            turns = await self._store.get_many(TURNS, keys)
            index.remove(keys)
            found = (turns[key] for key in keys if key in turns)
            await _add(index, [turn for turn in found if name in turn.partitions])

    async def _loaded(self, name: str, partition: _CachedIndex, in_a_hurry: bool) -> _CachedIndex:
        """The partition or its stand-in. All who wait share one load, which outlives them."""
        if partition.index is not None:
            return partition
        if (loading := partition.loading) is None:
            loading = partition.loading = self._loads.start(self._load(name, partition))
            partition.patience_ends = time.monotonic() + PATIENCE_SECONDS
        may_give_up = in_a_hurry and not partition.is_a_stand_in
        patience = max(partition.patience_ends - time.monotonic(), 0) if may_give_up else None
        await asyncio.wait([loading], timeout=patience)
        if loading.done():
            loading.result()
            return partition
        partition.stand_in = partition.stand_in or _CachedIndex(is_a_stand_in=True)
        return await self._loaded(name, partition.stand_in, in_a_hurry)

    async def _load(self, name: str, partition: _CachedIndex) -> None:
        try:
            # Read first, so that a change during the load is applied again, not missed.
            position, index = (await self._changes.head(name)).number, TurnIndex(self._embedder)
            if partition.is_a_stand_in:
                await _add(index, await self._newest(name))
            else:
                position = await self._fill(name, index, position)
            if not thesaurus.entries.cache_info().currsize:
                await asyncio.to_thread(thesaurus.entries)
            partition.index, partition.position, partition.is_fresh = index, position, True
            self._count(name, partition)
        finally:
            partition.loading = partition.stand_in = None

    async def _fill(self, name: str, index: TurnIndex, position: int) -> int:
        """It follows the log as it goes, since a busy room's is trimmed before a long load ends."""
        segments = Segments(self._store, name)
        loaded, spent, changed = await segments.load(index, self._embedder)
        unpacked = len(index)
        for gap in gaps_between(loaded):
            async for page in segments.turns(*gap):
                is_large = len(index) - unpacked >= LOADED_AT_ONCE
                await _add(index, page, gently=is_large)
                if is_large and (entries := await self._changes.since(name, position)):
                    changed.update(key for entry in entries for key in entry.keys)
                    position = entries[-1].number
        if spent or len(index) - unpacked > SEGMENT_TURNS:
            self._seal_soon(name, spent)
        if changed:
            await self._read_again(name, index, sorted(changed))
        return position

    def _seal_soon(self, name: str, spent: Sequence[Segment] = ()) -> None:
        if name.startswith(chatter_of("")):  # a segment would outlast it
            return
        if name not in self._sealing:
            self._seals.spawn(self._seal(name), "storing an index")
        self._sealing.setdefault(name, set()).update(spent)

    async def _seal(self, name: str) -> None:
        """Replace the spent segments one by one, and make more of the turns that are in none."""
        segments, spent = Segments(self._store, name), self._sealing[name]
        try:
            if (cached := self._partitions.get(name)) and cached.loading:
                await asyncio.wait([cached.loading])
            while True:
                if spent:
                    await segments.delete(spent.pop())
                for gap in gaps_between(await segments.all()):
                    await self._seal_gap(name, segments, *gap)
                if not spent:
                    return
        finally:
            del self._sealing[name]

    async def _seal_gap(self, name: str, segments: Segments, after: int, end: int) -> None:
        while after < end and (last := await segments.end_of_next(after, end)) is not None:
            await self._changes.reserve(name, last)
            segment = await segments.begin(after, last, self._embedder)
            turns = {turn.key: turn async for page in segments.turns(after, last) for turn in page}
            await _add(index := TurnIndex(self._embedder), list(turns.values()), gently=True)
            await segments.fill(segment, index.packed())
            after = last

    async def _newest(self, name: str) -> list[StoredTurn]:
        turns: list[StoredTurn] = []
        async with aclosing(self._store.backwards(TURNS, ("shelf", name))) as earlier:
            while len(turns) < NEWEST_TURNS and (found := await anext(earlier, None)):
                turns.append(found[1])
        return turns[::-1]

    def _count(self, name: str, partition: _CachedIndex) -> None:
        if self._partitions.get(name) is partition:
            size_bytes = PARTITION_OVERHEAD_BYTES + (
                partition.index.size_bytes if partition.index else 0
            )
            self._size_bytes += size_bytes - partition.counted_bytes
            partition.counted_bytes = size_bytes

    def _evict(self, keep: Collection[str]) -> None:
        """The idle go, and then the least recently used, but not one that is being loaded.

        If all are in use, any may go. Rooms that take turns would each lose theirs just before
        they need it, were the oldest always to go.
        """
        if (now := time.monotonic()) - self._tidied_at > TIDY_EVERY_SECONDS:
            self._tidied_at = now
            for name in [name for name in self._spare(keep) if self._partitions[name].is_idle(now)]:
                self._drop(name)
        while self._size_bytes > self._budget_bytes and (oldest := next(self._spare(keep), None)):
            is_in_use = now - self._partitions[oldest].used_at < IDLE_SECONDS
            self._drop(random.choice([*self._spare(keep)]) if is_in_use else oldest)

    def _spare(self, keep: Collection[str]) -> Iterator[str]:
        partitions = self._partitions.items()
        return (
            name for name, partition in partitions if name not in keep and not partition.loading
        )

    def _drop(self, name: str) -> None:
        self._size_bytes -= self._partitions.pop(name).counted_bytes


async def _add(index: TurnIndex, turns: Sequence[StoredTurn], *, gently: bool = False) -> None:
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
async def _unsearched(index: TurnIndex) -> AsyncIterator[None]:
    """Wait out the thread of a cancelled recall, if there is one, and keep any other away."""
    while not index.busy.acquire(blocking=False):  # noqa: ASYNC110
        await asyncio.sleep(0.002)
    try:
        yield
    finally:
        index.busy.release()
