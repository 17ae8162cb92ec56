"""Typed records, sealed on their way into either database."""

import logging
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar, cast

from pydantic_core import to_json

from memekin.store.documents import (
    Delete,
    Document,
    Documents,
    Increment,
    Put,
    Query,
    Write,
    WriteBehind,
)
from memekin.store.draft import DraftDocuments
from memekin.store.header import GuardedDocuments, TickSequence
from memekin.store.journal import (
    ALWAYS_FINAL,
    DEALT_WITH,
    DELETED_FOR_GOOD,
    DELETED_IN_PASSING,
    KEPT_WHOLE,
    SPENT,
    Journal,
)
from memekin.store.sealing import BrokenSeal, Seal
from memekin.store.tables import AddToCounter, Change, Counter, DeleteRecord, PutRecord, Table, Tag

T = TypeVar("T")

PAGE_SIZE = 250
"""Small enough that unsealing a page holds the event loop for a few milliseconds at most."""
SAVE_SOON_SECONDS = 1

log = logging.getLogger(__name__)


class Store:
    """The methods keep the contracts of their namesakes in `Documents`.

    A record that is read may be shared with other readers, and must not be changed in place.
    A `final` change is durable, and is entered in the journal, so that no restore undoes it.
    """

    def __init__(
        self,
        documents: Documents,
        seal: Seal,
        sequence: TickSequence | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.documents = documents
        self.journal = journal
        self._guard = documents if isinstance(documents, GuardedDocuments) else None
        self._seal = seal
        self._sequence = sequence
        self._unsaved: dict[tuple[Table[Any], str], Any] = {}
        self._saver = WriteBehind(self._save_unsaved, SAVE_SOON_SECONDS, "the rate limits' counts")

    def start_caching(self) -> None:
        """Answer repeated reads from memory, whenever no other process has lately written.

        For a process that does nearly all the writing: another's first write waits half a second.
        """
        if self._guard:
            self._guard.start_caching()

    async def get(self, table: Table[T], id: str) -> T | None:
        found = await self.documents.get(table.name, [self._seal.digest(table.name, id)])
        return self._open(table, found[0]) if found else None

    async def get_many(self, table: Table[T], ids: Iterable[str]) -> dict[str, T]:
        found = await self._fetch(table.name, ids)
        opened = {id_: self._open(table, document) for id_, document in found.items()}
        return {id_: record for id_, record in opened.items() if record is not None}

    async def present(self, table: Table[T], ids: Iterable[str]) -> set[str]:
        """The ids that have a record. None is unsealed."""
        return set(await self._fetch(table.name, ids))

    async def counts(self, counter: Counter, *ids: str) -> list[int]:
        found = await self._fetch(counter.name, ids)
        return [found[id_].count if id_ in found else 0 for id_ in ids]

    async def newest(self, table: Table[T], tag: Tag | None = None, *, limit: int) -> list[T]:
        """The records of highest rank, the highest first."""
        query = Query(limit, self._tag(table.name, tag), descending=True)
        return self._open_all(table, await self.documents.find(table.name, query))

    async def at_rank(self, table: Table[T], tag: Tag, rank: int) -> T | None:
        """A record with the tag and just that rank."""
        found = await self.documents.find(
            table.name, Query(1, self._tag(table.name, tag), (rank, ""))
        )
        return self._open(table, found[0]) if found and found[0].rank == rank else None

    async def pages(
        self, table: Table[T], tag: Tag | None = None, *, from_rank: int | None = None
    ) -> AsyncGenerator[list[T], None]:
        """All the records, or all with a tag, in order of rank."""
        start = None if from_rank is None else (from_rank, "")
        query = Query(PAGE_SIZE, self._tag(table.name, tag), after=start)
        while page := await self.documents.find(table.name, query):
            yield self._open_all(table, page)
            if len(page) < PAGE_SIZE:
                return
            query = replace(query, after=(page[-1].rank, page[-1].id))

    async def backwards(
        self, table: Table[T], tag: Tag | None = None, *, before: tuple[int, str] | None = None
    ) -> AsyncGenerator[tuple[tuple[int, str], T], None]:
        """Records from the highest rank down, each with the place from which to go on after it."""
        query = Query(PAGE_SIZE, self._tag(table.name, tag), after=before, descending=True)
        while page := await self.documents.find(table.name, query):
            for document in page:
                if (record := self._open(table, document)) is not None:
                    yield (document.rank, document.id), record
            query = replace(query, after=(page[-1].rank, page[-1].id))

    async def backwards_but_for(
        self, table: Table[T], tag: Tag | None, known: set[str], *, most: int
    ) -> AsyncGenerator[T, None]:
        """Of the newest `most`, those with none of the `hashed` tags in a set, which may grow.

        The others are not unsealed, so this is a quick way to the latest record of each person.
        """
        query = Query(PAGE_SIZE, self._tag(table.name, tag), descending=True)
        while most > 0 and (page := await self.documents.find(table.name, query)):
            for document in page:
                if known.isdisjoint(document.tags) and (record := self._open(table, document)):
                    yield record
            query, most = replace(query, after=(page[-1].rank, page[-1].id)), most - len(page)

    async def all(
        self, table: Table[T], tag: Tag | None = None, *, from_rank: int | None = None
    ) -> list[T]:
        pages = self.pages(table, tag, from_rank=from_rank)
        return [record async for page in pages for record in page]

    async def insert(self, table: Table[T], record: T) -> bool:
        await self._before_writing()
        document = self._close(table, record)
        is_stored = await self.documents.insert(table.name, document)
        self._note_written(table, document, record)
        return is_stored

    async def update(
        self, table: Table[T], id: str, change: Callable[[T | None], T], *, final: bool = False
    ) -> T:
        """Replace a record by a function of it, which runs again if another writer came between."""
        while True:
            document = (await self._fetch(table.name, [id])).get(id)
            old = self._open(table, document) if document else None
            new = change(old)
            if new == old:
                return new
            await self._before_writing()
            if await self._exchange(table, document, new, final):
                return new

    async def update_soon(self, table: Table[T], id: str, change: Callable[[T | None], T]) -> T:
        """Like `update`, for a table that is used in no other way and has nobody's words.

        While this process is the only writer, it stores the record later, or in a crash never.
        """
        if not (self._guard and self._guard.cache.is_on):
            if self._unsaved:
                await self._saver.save()
            return await self.update(table, id, change)
        saves, stored = None, None
        # What was read during a save may be older than what was saved.
        while (table, id) not in self._unsaved and saves != self._saver.saves:
            saves, stored = self._saver.saves, await self.get(table, id)
        old: T | None = self._unsaved.get((table, id), stored)
        if (new := change(old)) != old:
            self._unsaved[table, id] = new
            self._saver.start()
        return new

    async def amend(
        self, table: Table[T], id: str, change: Callable[[T], T], *, final: bool = False
    ) -> T | None:
        """Like `update`, but a record that is gone stays gone."""
        await self._before_writing()
        while document := (await self._fetch(table.name, [id])).get(id):
            old = self._open(table, document)
            if old is None or (new := change(old)) == old:
                return old
            if await self._exchange(table, document, new, final):
                return new
        return None

    async def write(self, *changes: Change, durable: bool = False, final: bool = False) -> None:
        for start in range(0, len(changes), PAGE_SIZE):
            page = changes[start : start + PAGE_SIZE]
            await self._before_writing()
            writes = [self._write(change) for change in page]
            entries = await self._entered(page, writes, final)
            await self.documents.write([*writes, *entries], durable=durable or bool(entries))
            self._enter_soon(page, writes)
            for change, write in zip(page, writes, strict=True):
                if isinstance(change, PutRecord) and isinstance(write, Put):
                    self._note_written(change.table, write.document, change.record)

    async def erased(self, table: Table[T]) -> Callable[[str], bool]:
        """A test of whether a `final` change has taken away the record with an id, or its words."""
        gone: set[str] = set()
        if self.journal:
            async for entries in self.journal.stored():
                for page in filter(None, map(self.journal.open, entries)):
                    gone.update(each.id for each in page.documents if page.collection == table.name)
        return lambda id: bool(gone) and self.hashed(table.name, id) in gone

    def draft(self) -> "Store":
        """The same records, to try changes on. Those stay in memory, and go with the draft."""
        return Store(cast("Documents", DraftDocuments(self.documents)), self._seal)

    async def changed_in(self, draft: "Store", table: Table[T]) -> list[tuple[T, T | None]]:
        """Each record that a draft has replaced or deleted, with what the draft has for it."""
        changed = cast("DraftDocuments", draft.documents).changed[table.name]
        ids, pairs = list(changed), []
        for start in range(0, len(ids), PAGE_SIZE):
            for document in await self.documents.get(table.name, ids[start : start + PAGE_SIZE]):
                if old := self._open(table, document):
                    new = changed[document.id]
                    pairs.append((old, self._decode(table, new) if new else None))
        return pairs

    def hashed(self, collection: str, *words: str) -> str:
        """An id or a tag as the database has it."""
        return self._seal.digest(collection, *words)

    def plain(self, collection: str, document: Document) -> bytes | None:
        """One damaged record is reported and passed over, so that it cannot stop a room."""
        place = f"{collection}/{document.id}"
        try:
            return self._seal.open(document.body, place)
        except BrokenSeal:
            log.error("The record %s is damaged and was skipped. A backup may hold it.", place)
            return None

    def sealed(self, collection: str, document: Document) -> Document:
        """The same document with its body sealed, and bound to its place."""
        return replace(
            document, body=self._seal.close(document.body, f"{collection}/{document.id}")
        )

    def digest(self, *words: str) -> str:
        """A stand-in for words that can be compared but, without the key, not guessed at."""
        return self._seal.digest("words", *words)

    def pseudonym(self, person: str) -> str:
        """A stand-in for an id, from which the id cannot be read."""
        return self._seal.digest("pseudonym", person)

    async def sweep(self) -> None:
        if self.journal:
            await self.journal.flush()
        await self.documents.sweep()

    async def close(self) -> None:
        await self._saver.close()
        if self.journal:
            await self.journal.close()
        await self.documents.close()

    async def _save_unsaved(self) -> None:
        saving = dict(self._unsaved)
        await self.write(*(table.put(record) for (table, _), record in saving.items()))
        self._unsaved = {key: it for key, it in self._unsaved.items() if saving.get(key) is not it}

    async def _before_writing(self) -> None:
        if self._guard:  # so that nothing is sealed under a data key that was rotated out
            await self._guard.hold_lease()
        if self._sequence:
            await self._sequence.save()

    async def _exchange(self, table: Table[T], old: Document | None, new: T, final: bool) -> bool:
        """Store a record unless another writer has changed what was read."""
        sealed = self._close(table, new)
        entries = await self._entered([table.put(new)], [Put(table.name, sealed)], final)
        if old is None:
            stored = await self.documents.insert(table.name, sealed, durable=final)
        else:
            stored = await self.documents.swap(table.name, sealed, old.body, durable=final)
        if stored and entries:
            await self.documents.write(entries, durable=True)
        if stored and self.journal and table.name in SPENT:
            self.journal.enter_soon(table.name, self._filed(table, new))
        return stored

    async def _entered(
        self, changes: Sequence[Change], writes: Sequence[Write], final: bool
    ) -> list[Put]:
        """File the journal's entries for changes, and return what to write after them."""
        records: dict[str, list[Document]] = {}
        for change, write in zip(changes, writes, strict=True):
            name = write.collection
            is_final = (final or name in ALWAYS_FINAL) and name != DEALT_WITH
            if isinstance(write, Delete) and (is_final or name in DELETED_FOR_GOOD):
                records.setdefault(name, []).append(Document(write.id))
            elif is_final and isinstance(change, PutRecord) and isinstance(write, Put):
                records.setdefault(name, []).append(self._wordless(change, write.document))
        return await self.journal.enter(records) if records and self.journal else []

    def _wordless(self, change: PutRecord, stored: Document) -> Document:
        table = change.table
        kept = table.wordless(change.record) if table.wordless else None
        if table.name not in KEPT_WHOLE:
            return Document(stored.id, b"" if kept is None else to_json(kept))
        return self._filed(table, kept or change.record)

    def _enter_soon(self, changes: Sequence[Change], writes: Sequence[Write]) -> None:
        if self.journal is None:
            return
        for change, write in zip(changes, writes, strict=True):
            if (name := write.collection) in DELETED_IN_PASSING:
                if isinstance(write, Put):
                    self.journal.withdraw(name, write.document.id)
                else:
                    self.journal.enter_soon(name, Document(write.id))
            elif name == DEALT_WITH and isinstance(change, PutRecord):
                index_keys = change.table.index_keys(change.record)
                self.journal.enter_soon(
                    name, Document(index_keys.id, expires=_timestamp(index_keys.expires))
                )

    async def _fetch(self, collection: str, ids: Iterable[str]) -> dict[str, Document]:
        plain = {self._seal.digest(collection, id_): id_ for id_ in ids}
        hashed, found = list(plain), {}
        for start in range(0, len(hashed), PAGE_SIZE):
            for document in await self.documents.get(collection, hashed[start : start + PAGE_SIZE]):
                found[plain[document.id]] = document
        return found

    def _tag(self, collection: str, tag: Tag | None) -> str | None:
        return self._seal.digest(collection, *tag) if tag else None

    def _write(self, change: Change) -> Write:
        match change:
            case PutRecord(table, record):
                return Put(table.name, self._close(table, record))
            case DeleteRecord(collection, id_):
                return Delete(collection, self._seal.digest(collection, id_))
            case AddToCounter(collection, id_, amount, expires):
                hashed = self._seal.digest(collection, id_)
                return Increment(collection, hashed, amount, _timestamp(expires))

    def _close(self, table: Table[T], record: T) -> Document:
        return self._filed(table, record, sealed=True)

    def _filed(self, table: Table[T], record: T, *, sealed: bool = False) -> Document:
        index_keys, plain = table.index_keys(record), table.encode(record)
        id_ = self._seal.digest(table.name, index_keys.id)
        return Document(
            id=id_,
            body=self._seal.close(plain, f"{table.name}/{id_}") if sealed else plain,
            rank=index_keys.rank,
            tags=tuple(self._seal.digest(table.name, *tag) for tag in index_keys.tags),
            expires=_timestamp(index_keys.expires),
        )

    def _open(self, table: Table[T], document: Document) -> T | None:
        decode = partial(self._decode, table, document)
        if self._guard is None:
            return decode()
        return self._guard.cache.decoded(table.name, document, table, decode)

    def _note_written(self, table: Table[T], document: Document, record: T) -> None:
        if table.is_read_back and self._guard:
            self._guard.cache.decoded(table.name, document, table, lambda: record)

    def _decode(self, table: Table[T], document: Document) -> T | None:
        plain = self.plain(table.name, document)
        return None if plain is None else table.codec.validate_json(plain)

    def _open_all(self, table: Table[T], documents: Sequence[Document]) -> list[T]:
        opened = (self._open(table, document) for document in documents)
        return [record for record in opened if record is not None]


def _timestamp(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
