"""A large partition's index in the store, cut into segments that load without indexing anything.

A segment covers a range of the turns' order. Its record is stored empty before its turns are read,
and whoever changes a turn then takes it out of the record that covers it. So however the two
interleave, no segment keeps anything of a turn that was erased.
"""

import uuid
from collections.abc import AsyncGenerator, Collection, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from pydantic import ConfigDict, with_config

from memekin.memory.index import PackedIndex, TurnIndex
from memekin.memory.turns import TURNS, StoredTurn
from memekin.store import IndexKeys, Store, Table

FORMAT = 1
"""Raise it when a turn is indexed or packed differently, and every segment is made again."""
SEGMENT_TURNS, SEGMENT_CHARACTERS = 1_000, 500_000
MOST_CHANGED = 4 * SEGMENT_TURNS
"""With more changes than this, a segment saves nothing and is deleted."""
WORN_AT = SEGMENT_TURNS // 8
"""A segment that leaves out more turns than this is made again."""
START, END = -(2**62), 2**62
"""Before and after every turn's order."""


@dataclass(frozen=True, slots=True)
class Segment:
    """Where a segment lies: it covers the turns whose order is above `after`, up to `last`."""

    id: str
    partition: str
    after: int
    last: int
    embedder: str
    format: int


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class SegmentData:
    id: str
    index: PackedIndex | None = None
    """None while its turns are being read."""
    changed: frozenset[str] = frozenset()
    """The keys of turns that it leaves out, and that a load must look up."""


SEGMENTS = Table(
    "index_segments", Segment, lambda s: IndexKeys(s.id, s.after, [("partition", s.partition)])
)
SEGMENT_DATA = Table("index_segment_data", SegmentData, lambda data: IndexKeys(data.id))


class Segments:
    """The stored segments of one partition."""

    def __init__(self, store: Store, partition: str) -> None:
        self._store = store
        self._partition = partition

    async def all(self) -> list[Segment]:
        """In order. Two processes may have made some that overlap."""
        return await self._store.all(SEGMENTS, ("partition", self._partition))

    async def load(
        self, index: TurnIndex, embedder: str
    ) -> tuple[list[Segment], list[Segment], set[str]]:
        """Returns those that were loaded, those to be made again, and the keys that they lack."""
        loaded: list[Segment] = []
        spent, changed = [], set[str]()
        for segment in await self.all():
            fits = (segment.format, segment.embedder) == (FORMAT, embedder)
            fits &= not loaded or segment.after >= loaded[-1].last
            data = await self._store.get(SEGMENT_DATA, segment.id) if fits else None
            if data and data.index:
                index.unpack(data.index)
                loaded.append(segment)
                changed |= data.changed
            if not (data and data.index) or len(data.changed) > WORN_AT:
                spent.append(segment)
        return loaded, spent, changed

    async def turns(self, after: int, last: int) -> AsyncGenerator[list[StoredTurn], None]:
        """The stored turns in a range, by pages."""
        tag = ("shelf", self._partition)
        async with aclosing(self._store.pages(TURNS, tag, from_rank=after + 1)) as pages:
            async for page in pages:
                yield [turn for turn in page if turn.order <= last]
                if page and page[-1].order > last:
                    return

    async def end_of_next(self, after: int, last: int) -> int | None:
        """Where a segment that begins a gap would end. None if there are too few turns for one."""
        count, characters, order = 0, 0, after
        async with aclosing(self.turns(after, last)) as pages:
            async for page in pages:
                for turn in page:
                    share = max(count / SEGMENT_TURNS, characters / SEGMENT_CHARACTERS)
                    if share >= 1 and turn.order > order:
                        return order
                    if share >= 2:  # so many have one order that no record could hold them
                        return None
                    count, characters, order = count + 1, characters + len(turn.text), turn.order
        return None if last == END else last

    async def begin(self, after: int, last: int, embedder: str) -> Segment:
        segment = Segment(uuid.uuid4().hex, self._partition, after, last, embedder, FORMAT)
        await self._store.write(SEGMENT_DATA.put(SegmentData(segment.id)), SEGMENTS.put(segment))
        return segment

    async def fill(self, segment: Segment, index: PackedIndex) -> None:
        """Store what was read since `begin`, but for the turns that changed meanwhile."""
        await self._store.amend(
            SEGMENT_DATA, segment.id, lambda data: replace(data, index=index.without(data.changed))
        )

    async def take_out(self, orders: Mapping[str, int | None]) -> list[Segment]:
        """Rewrite the segments that cover these turns, given by key with their order if known.

        Returns those that are to be made again.
        """
        worn = []
        for segment in await self.all():
            covered = range(segment.after + 1, segment.last + 1)
            if keys := {key for key, at in orders.items() if at is None or at in covered}:
                data, cut = None, partial(_without, keys)
                if segment.format == FORMAT and len(keys) <= MOST_CHANGED:
                    data = await self._store.amend(SEGMENT_DATA, segment.id, cut)
                left_out = len(data.changed) if data else END
                if left_out > MOST_CHANGED:
                    await self.delete(segment)
                worn += [segment] if left_out > WORN_AT else []
        return worn

    async def delete(self, segment: Segment) -> None:
        """The data goes first, since erasing finds it only through the other record."""
        await self._store.write(SEGMENT_DATA.delete(segment.id), SEGMENTS.delete(segment.id))


def gaps_between(segments: Iterable[Segment]) -> list[tuple[int, int]]:
    """The ranges that none of them covers, each as a segment's `after` and `last`."""
    gaps, covered = [], START
    for segment in segments:
        if segment.after > covered:
            gaps.append((covered, segment.after))
        covered = max(covered, segment.last)
    return [*gaps, (covered, END)]


def _without(keys: Collection[str], data: SegmentData) -> SegmentData:
    index = data.index and data.index.without(keys)
    return SegmentData(data.id, index, data.changed.union(keys))
