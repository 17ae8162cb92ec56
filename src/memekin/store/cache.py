"""What the only writer of a database has lately read and written, so that it need not ask again."""

import math
from bisect import bisect_left, insort
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from memekin.core.errors import StoreUnavailable
from memekin.core.tasks import Tasks
from memekin.store.documents import Document, Increment, Put, Query, Write

T = TypeVar("T")
_Key: TypeAlias = tuple[str, str]
_Position: TypeAlias = tuple[float, str]

MOST_BYTES = 12_000_000
"""Of sealed bodies. Their decoded records take up to a few times as much."""
ENTRY_BYTES = 400
LARGEST_BODY = 100_000
MOST_LISTS = 20_000
MOST_AT_ONCE = 128
"""A larger read is bulk work, which would push out what replies need."""
ABSENCES_BEFORE_LISTING = 10
"""A collection that is so often asked for what it lacks, as for a new message, has its ids read."""
MOST_IDS, IDS_AT_ONCE = 100_000, 1_000
FILTER_BITS = 2**20

_BOTTOM: _Position = (-math.inf, "")


@dataclass(slots=True)
class _Entry:
    document: Document | None
    decoded: tuple[object, Any] | None = None
    """The record, after the table that decoded it."""

    @property
    def size(self) -> int:
        return ENTRY_BYTES + (len(self.document.body) if self.document else 0)


@dataclass(slots=True)
class _TagList:
    """The rank and id of every document with a tag, from `start` up. Each has an `_Entry`."""

    start: _Position
    positions: list[_Position]


class _IdFilter:
    """A Bloom filter: it has every id that was added, and the fuller it is, the more others."""

    def __init__(self) -> None:
        self._bytes = bytearray(FILTER_BITS // 8)

    def add(self, id_: str) -> None:
        byte, bit = divmod(hash(id_) % FILTER_BITS, 8)
        self._bytes[byte] |= 1 << bit

    def __contains__(self, id_: str) -> bool:
        byte, bit = divmod(hash(id_) % FILTER_BITS, 8)
        return bool(self._bytes[byte] >> bit & 1)


class DocumentCache:
    """Documents and absences by id, and the newest documents of each tag.

    It is right only while every write goes through `write`, so it begins turned off.
    """

    def __init__(
        self, now: Callable[[], float], ids: Callable[[str, str, int], Awaitable[list[str]]]
    ) -> None:
        self.is_on = False
        self._now = now
        self._next_ids = ids
        self._absences: Counter[str] = Counter()
        self._all_ids: dict[str, _IdFilter] = {}
        """For a collection, at least every id in it."""
        self._new_ids: dict[str, _IdFilter] = {}
        """The same filters, also while they are being filled. Writes add to them."""
        self._tasks = Tasks()
        self._entries: OrderedDict[_Key, _Entry] = OrderedDict()
        self._lists: OrderedDict[tuple[str, str | None], _TagList] = OrderedDict()
        self._bytes = 0
        self._resets = 0
        self._reading: defaultdict[str, dict[object, set[str | None]]] = defaultdict(dict)
        """For each read under way, the ids and tags that were written since it began."""
        self._writing: dict[_Key, int] = {}
        self._raced: set[_Key] = set()
        """Written by two callers at once, so that only the database knows which came last."""

    def reset(self, *, on: bool) -> None:
        for kept in (self._entries, self._lists, self._absences, self._all_ids, self._new_ids):
            kept.clear()
        self.is_on, self._bytes, self._resets = on, 0, self._resets + 1

    async def close(self) -> None:
        self.reset(on=False)
        await self._tasks.cancel()

    async def get(
        self,
        collection: str,
        ids: Sequence[str],
        fetch: Callable[[str, Sequence[str]], Awaitable[list[Document]]],
    ) -> list[Document]:
        found, missing, all_ids = [], [], self._all_ids.get(collection)
        for id_ in dict.fromkeys(ids):
            if (collection, id_) not in self._entries:
                if all_ids is None or id_ in all_ids:
                    missing.append(id_)
            elif document := self._live(collection, id_):
                found.append(document)
        if not missing:
            return found
        fetched, written = await self._read(collection, fetch(collection, missing))
        if written is not None and len(missing) <= MOST_AT_ONCE:
            by_id = {document.id: document for document in fetched}
            for id_ in set(missing) - written:
                self._keep(collection, id_, by_id.get(id_))
            if len(fetched) < len(missing):
                self._absences[collection] += 1
                if self._absences[collection] == ABSENCES_BEFORE_LISTING:
                    self._tasks.spawn(self._read_ids(collection), "the store's cache")
        return found + fetched

    async def find(
        self,
        collection: str,
        query: Query,
        fetch: Callable[[str, Query], Awaitable[list[Document]]],
    ) -> list[Document]:
        if (known := self._listed(collection, query)) is not None:
            return known
        found, written = await self._read(collection, fetch(collection, query))
        is_all = len(found) < query.limit
        reaches_the_top = query.after is None if query.descending else is_all
        if (
            reaches_the_top
            and len(found) <= MOST_AT_ONCE
            and written is not None
            and written.isdisjoint((query.tag, *(document.id for document in found)))
        ):
            lowest = _first_after(query.after) if is_all else (found[-1].rank, found[-1].id)
            self._lists[collection, query.tag] = _TagList(lowest, [])
            for document in found:
                self._keep(collection, document.id, document)
            if len(self._lists) > MOST_LISTS:
                self._lists.popitem(last=False)
        return found

    async def write(self, writes: Sequence[Write], writing: Awaitable[bool | None]) -> bool:
        """Follow writes that `writing` makes, or refuses with False.

        After an error it is unknown what was written, and the caller must `reset`.
        """
        keys, resets = {(write.collection, write.id) for write in writes}, self._resets
        self._raced |= self._writing.keys() & keys
        for key in keys:
            self._writing[key] = self._writing.get(key, 0) + 1
        try:
            made = await writing is not False
            for write in writes if self.is_on else ():
                is_raced = (write.collection, write.id) in self._raced
                self._follow(write, is_sure=made and resets == self._resets and not is_raced)
            return made
        finally:
            for key in keys:
                if others := self._writing.pop(key) - 1:
                    self._writing[key] = others
                else:
                    self._raced.discard(key)

    def decoded(
        self, collection: str, document: Document, by: object, decode: Callable[[], T]
    ) -> T:
        """A document's record, which is decoded once for as long as the document is here."""
        entry = self._entries.get((collection, document.id))
        if entry is None or entry.document is not document:
            return decode()
        if entry.decoded is None or entry.decoded[0] is not by:
            entry.decoded = by, decode()
        record: T = entry.decoded[1]
        return record

    async def _read(
        self, collection: str, reading: Awaitable[list[Document]]
    ) -> tuple[list[Document], set[str | None] | None]:
        """With the ids and tags that were written meanwhile, or None if nothing may be kept."""
        resets, reader = self._resets, object()
        written = self._reading[collection][reader] = set()
        try:
            return await reading, written if self.is_on and resets == self._resets else None
        finally:
            del self._reading[collection][reader]

    async def _read_ids(self, collection: str) -> None:
        if collection in self._new_ids:
            return
        ids = self._new_ids[collection] = _IdFilter()
        after = ""
        with suppress(StoreUnavailable):
            for _ in range(MOST_IDS // IDS_AT_ONCE):
                page = await self._next_ids(collection, after, IDS_AT_ONCE)
                if not (self.is_on and self._new_ids.get(collection) is ids):
                    return
                if not page:
                    self._all_ids[collection] = ids
                    return
                for id_ in page:
                    ids.add(id_)
                after = page[-1]

    def _listed(self, collection: str, query: Query) -> list[Document] | None:
        if (listed := self._lists.get((collection, query.tag))) is None:
            return None
        self._lists.move_to_end((collection, query.tag))
        positions, found = listed.positions, list[Document]()
        if query.descending:
            end = bisect_left(positions, query.after) if query.after else len(positions)
            places = range(end - 1, -1, -1)
        elif (first := _first_after(query.after)) >= listed.start:
            places = range(bisect_left(positions, first), len(positions))
        else:
            return None
        for place in places:
            if len(found) == query.limit:
                break
            if document := self._live(collection, positions[place][1]):
                found.append(document)
        may_be_more = query.descending and len(found) < query.limit and listed.start != _BOTTOM
        return None if may_be_more else found

    def _live(self, collection: str, id_: str) -> Document | None:
        self._entries.move_to_end((collection, id_))
        document = self._entries[collection, id_].document
        is_over = document and document.expires is not None and document.expires <= self._now()
        return None if is_over else document

    def _follow(self, write: Write, *, is_sure: bool) -> None:
        document = write.document if isinstance(write, Put) else None
        if ids := self._new_ids.get(write.collection):
            ids.add(write.id)
        for written in self._reading[write.collection].values():
            written.update((write.id, *_tags(document)))
        if is_sure and not isinstance(write, Increment):
            self._keep(write.collection, write.id, document)
        else:
            self._evict((write.collection, write.id))
            for tag in _tags(document):
                self._lists.pop((write.collection, tag), None)

    def _keep(self, collection: str, id_: str, document: Document | None) -> None:
        if old := self._entries.pop((collection, id_), None):
            self._bytes -= old.size
            for listed, position in self._lists_over(collection, old.document):
                at = bisect_left(listed.positions, position)
                if listed.positions[at : at + 1] == [position]:
                    del listed.positions[at]
        entry = self._entries[collection, id_] = _Entry(document)
        self._bytes += entry.size
        for listed, position in self._lists_over(collection, document):
            insort(listed.positions, position)
        if entry.size > LARGEST_BODY:
            self._evict((collection, id_))
        while self._bytes > MOST_BYTES:
            self._evict(next(iter(self._entries)))

    def _evict(self, key: _Key) -> None:
        """The lists that had the document begin above it from here on."""
        if entry := self._entries.pop(key, None):
            self._bytes -= entry.size
            for listed, position in self._lists_over(key[0], entry.document):
                listed.start = _first_after(position)
                del listed.positions[: bisect_left(listed.positions, listed.start)]

    def _lists_over(
        self, collection: str, document: Document | None
    ) -> list[tuple[_TagList, _Position]]:
        if document is None:
            return []
        position = document.rank, document.id
        return [
            (listed, position)
            for tag in _tags(document)
            if (listed := self._lists.get((collection, tag))) and position >= listed.start
        ]


def _tags(document: Document | None) -> set[str | None]:
    """With None, which stands for the whole collection."""
    return {None, *document.tags} if document else {None}


def _first_after(position: _Position | None) -> _Position:
    return (position[0], position[1] + "\0") if position else _BOTTOM
