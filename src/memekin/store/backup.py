"""The backups and restores that the owner asks for."""

import asyncio
import os
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeAlias, TypeVar

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.core.files import BACKUPS_FOLDER
from memekin.store.archive import BOOKKEEPING, ArchiveReader, BackupManifest, Progress, no_progress
from memekin.store.documents import (
    DatabaseDamaged,
    Delete,
    Document,
    Documents,
    Page,
    Put,
    Query,
    Write,
)
from memekin.store.header import (
    GRACE_SECONDS,
    META,
    DatabaseHeader,
    GuardedDocuments,
    TickSequence,
    amend_header,
    read_header,
)
from memekin.store.journal import (
    JOURNAL,
    KEPT_WHOLE,
    SUFFIX,
    Journal,
    JournalFile,
    folders_for,
    journal_in,
)
from memekin.store.losses import note_opened
from memekin.store.migrations import MIGRATIONS, journal_refusals
from memekin.store.opening import connected, migrate, open_existing
from memekin.store.sealing import (
    KEY_FILE,
    KEY_VARIABLE,
    OLD_KEY_VARIABLE,
    OLD_KEYS_FOLDER,
    DataSeal,
    UnwrappedKeys,
    find_key,
    find_or_make_key,
    unwrap,
    with_new_key,
)
from memekin.store.sqlite import SQLITE_FILE, SQLiteDocuments
from memekin.store.store import PAGE_SIZE, Store
from memekin.store.tables import Table

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class CopyResult:
    """What a backup or a restore did."""

    records: int
    database: str
    made: datetime
    key_source: str
    """Where the key is that opens the copy."""
    journals: tuple[Path, ...] = ()
    """The journal's files that a restore found."""


async def back_up(
    database: object,
    home: Path,
    clock: Clock,
    path: Path,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> CopyResult:
    """Other processes may go on writing."""
    try:
        _check_target(path, home, overwrite)
        async with open_existing(database, home, clock) as unlocked:
            original, made = unlocked.original(home), clock.now()
            records = await original.copy_to(path, made, overwrite=overwrite, progress=progress)
    except FileExistsError:
        raise MemekinError(f"{path} exists. Choose another name, or add --force.") from None
    except OSError as error:
        raise MemekinError(
            f"The backup {path} cannot be written: {error.strerror}. "
            "Check that its folder exists, can be written and has room."
        ) from error
    return CopyResult(records, original.documents.description, made, original.key.source)


def _check_target(path: Path, home: Path, overwrite: bool) -> None:
    target, home = Path(os.path.realpath(path)), Path(os.path.realpath(home))
    ours = (KEY_FILE, SQLITE_FILE, f"{SQLITE_FILE}-wal", f"{SQLITE_FILE}-shm")
    taken = {Path(os.path.realpath(home / name)) for name in ours}
    if target in taken or target.parent == home / OLD_KEYS_FOLDER:
        raise MemekinError(f"{path} is where a key or the database is kept. Choose another name.")
    if target.suffix == SUFFIX:
        raise MemekinError(f"{path} is named like the journal. Choose another name.")
    if path.exists() and not path.is_file():
        raise MemekinError(f"{path} is not a file. Name the file to write, such as memekin.backup.")
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(path)


@dataclass(frozen=True, slots=True)
class _Backup:
    reader: ArchiveReader
    manifest: BackupManifest
    data_keys: bytes = field(repr=False)
    by_an_old_key: bool
    path: Path
    progress: Progress

    async def pages(self, label: str) -> AsyncGenerator[Page, None]:
        pages, done = self.reader.pages(self.data_keys), 0
        with self.progress(label, self.reader.size) as advance:
            while page := await asyncio.to_thread(next, pages, None):
                yield page
                advance(self.reader.position - done)
                done = self.reader.position


@dataclass(frozen=True, slots=True)
class MissedChanges:
    """What the journal holds and a backup lacks."""

    store: Store
    """The restored data. What is done to it gets no entries of its own."""
    records: dict[str, dict[str, Document]]
    """The last word on each record, by collection and id. What is left here is then applied."""
    unordered: set[str] = field(default_factory=set)
    """The ids of those from before the journal, which may be older than the backup's copies."""

    async def outdated(self, table: Table[T]) -> AsyncIterator[list[tuple[T, Document]]]:
        """The backup's copies of such records, each with that last word."""
        entered = self.records.get(table.name, {})
        ids = list(entered)
        for start in range(0, len(ids), PAGE_SIZE):
            found = await self.store.documents.get(table.name, ids[start : start + PAGE_SIZE])
            opened = ((self.store.plain(table.name, each), entered[each.id]) for each in found)
            yield [(table.codec.validate_json(plain), word) for plain, word in opened if plain]

    def add(self, page: Page, tick: int) -> None:
        """In order. A record that was erased or edited does not return for being revised later."""
        records, is_whole = (
            self.records.setdefault(page.collection, {}),
            page.collection in KEPT_WHOLE,
        )
        for record in page.documents:
            if is_whole or not record.body or records.get(record.id, record).body:
                records[record.id] = record
            if tick == 0:
                self.unordered.add(record.id)

    def writes(self) -> list[Write]:
        return [
            Put(name, self.store.sealed(name, record))
            if record.body and name in KEPT_WHOLE
            else Delete(name, record.id)
            for name, records in self.records.items()
            for record in records.values()
        ]


Replay: TypeAlias = Callable[[MissedChanges, Clock], Awaitable[None]]


async def restore(
    database: object,
    home: Path,
    clock: Clock,
    path: Path,
    *,
    replace: bool = False,
    disposable: Collection[str] = (),
    backups: Path | None = BACKUPS_FOLDER,
    replay: Replay | None = None,
    progress: Progress = no_progress,
) -> CopyResult:
    """Without `replace`, the database may hold nothing but the `disposable` collections.

    The journal is applied, with `replay` first, before the data can be opened.
    """
    async with _verified(path, home, progress) as backup:
        job = _Restore(database, home, clock, backup, backups, replay)
        try:
            async with connected(database, home, clock) as documents:
                if replace:
                    await job.save_refusals()
                else:
                    await _refuse_if_used(documents, disposable)
                return await job.fill(documents)
        except DatabaseDamaged:
            if not replace or database is not None:
                raise
        # A damaged SQLite file cannot even be emptied.
        for suffix in ("-wal", "-shm", ""):
            await asyncio.to_thread((home / f"{SQLITE_FILE}{suffix}").unlink, missing_ok=True)
        async with connected(database, home, clock) as documents:
            return await job.fill(documents)


@asynccontextmanager
async def _verified(path: Path, home: Path, progress: Progress) -> AsyncIterator[_Backup]:
    """The file stays open, so what is restored is what was checked."""
    try:
        if not await asyncio.to_thread(path.is_file):
            raise MemekinError(f"There is no file {path}. Name one that `memekin backup` wrote.")
        with await asyncio.to_thread(path.open, "rb") as file:
            reader = ArchiveReader(file, path)
            key = _unwrapped(reader.wrapped_key, path, home)
            manifest = reader.manifest(key.data_keys)
            backup = _Backup(reader, manifest, key.data_keys, key.by.old, path, progress)
            if backup.manifest.format > len(MIGRATIONS) + 1:
                raise MemekinError(
                    f"The data in {path} has format {backup.manifest.format}, and this Memekin "
                    f"reads up to {len(MIGRATIONS) + 1}. Upgrade Memekin."
                )
            async for _ in backup.pages("Checking the backup"):
                pass
            yield backup
    except OSError as error:
        raise MemekinError(
            f"{error.filename or path} cannot be used: {error.strerror}. "
            "Check its permissions and its disk, and restore again."
        ) from error


def _unwrapped(wrapped: bytes, path: Path, home: Path) -> UnwrappedKeys:
    if unwrapped := unwrap(wrapped, home):
        return unwrapped
    needed = f"the key that it was made under ({KEY_FILE} in that home, or its ${KEY_VARIABLE})"
    if key := find_key(home):
        raise MemekinError(
            f"The key in {key.source} is the wrong one for {path}. Nothing was changed. Put "
            f"{needed} in ${OLD_KEY_VARIABLE} or in the folder {home / OLD_KEYS_FOLDER}, and "
            "restore again. The present key can stay, and will open the restored data."
        )
    raise MemekinError(
        f"The key to {path} is missing. Nothing was changed. "
        f"Put {needed} in {home / KEY_FILE} or in ${KEY_VARIABLE}, and restore again."
    )


async def _refuse_if_used(documents: Documents, disposable: Collection[str]) -> None:
    header = await read_header(documents)
    if header and header.restoring:
        return
    names = sorted({*await documents.census()} - {*BOOKKEEPING, *disposable})
    if used := [name for name in names if await documents.find(name, Query(1))]:
        raise MemekinError(
            f"There is data in {documents.description} already ({', '.join(used)}). Nothing was "
            "changed. Add --replace to discard it, after `memekin backup` if it may be wanted."
        )


@dataclass(frozen=True, slots=True)
class _Restore:
    database: object
    home: Path
    clock: Clock
    backup: _Backup
    backups: Path | None
    replay: Replay | None

    async def save_refusals(self) -> None:
        """The database that is discarded may be from before the journal, or unreadable."""
        with suppress(MemekinError):
            async with open_existing(self.database, self.home, self.clock) as unlocked:
                await journal_refusals(unlocked.store(self.home, self.backups, self.clock))

    async def fill(self, documents: Documents) -> CopyResult:
        """From the first write until the last, the header says that the data is not whole."""
        backup, key = self.backup, await asyncio.to_thread(find_or_make_key, self.home)
        # An old key may have leaked, and with it every data key that this backup has.
        data_keys = with_new_key(backup.data_keys) if backup.by_an_old_key else backup.data_keys
        seal = DataSeal(data_keys)
        header = DatabaseHeader(
            format=backup.manifest.format,
            migrations=backup.manifest.migrations,
            wrapped_key=key.wrap(data_keys),
            generation=secrets.token_hex(8),
            restoring=True,
        )
        guarded = GuardedDocuments(documents, header.generation, self.clock)
        journal = Journal(guarded, seal.first, self.clock, folders_for(self.home, self.backups))
        elsewhere = (backup.path.parent, self.home / BACKUPS_FOLDER)
        files = [*journal.files, *(journal_in(folder, seal.first) for folder in elsewhere)]
        found, _ = await asyncio.to_thread(_read, files)  # an unreadable one stops it here
        if not await documents.insert(META, header.document(), durable=True):
            await documents.write([Put(META, header.document())], durable=True)
            await asyncio.sleep(GRACE_SECONDS)
        try:
            sequence = TickSequence(guarded, self.clock)
            await sequence.resume()
            await _save(journal)
            async with self._in_bulk(documents):
                await self._discard(guarded)
                records = await self._load(guarded)
            await sequence.resume()
            await migrate(store := Store(guarded, seal, sequence), header, MIGRATIONS)
            await self._apply(journal, files, store)
            await journal_refusals(Store(guarded, seal, sequence, journal))
            await sequence.save(at_once=True)
            await _save(journal)
            await guarded.sweep()
            await amend_header(documents, header.generation, lambda it: it.changed(restoring=False))
        except MemekinError as error:
            raise type(error)(
                f"{error} The restore did not finish, and the database will not open "
                "until one does."
            ) from error
        await asyncio.to_thread(note_opened, self.database, self.home, key, seal)
        return CopyResult(records, documents.description, backup.manifest.made, key.source, found)

    @asynccontextmanager
    async def _in_bulk(self, documents: Documents) -> AsyncIterator[None]:
        """After a failure the tags stay unfiled, since only another restore can follow."""
        if not isinstance(documents, SQLiteDocuments):
            yield
            return
        await documents.set_tagging(on=False)
        yield
        with self.backup.progress("Indexing", 1) as advance:
            await documents.set_tagging(on=True)
            advance(1)

    async def _discard(self, documents: Documents) -> None:
        present = await documents.census()
        with self.backup.progress("Discarding the present data", sum(present.values())) as advance:
            for collection, count in present.items():
                if collection != META:
                    await documents.clear(collection)
                advance(count)

    async def _load(self, documents: Documents) -> int:
        records = 0
        async with aclosing(self.backup.pages("Restoring")) as pages:
            async for page in pages:
                await documents.write([Put(page.collection, each) for each in page.documents])
                records += len(page.documents) * (page.collection not in BOOKKEEPING)
        return records

    async def _apply(self, journal: Journal, files: Iterable[JournalFile], store: Store) -> None:
        held = {entry.id: entry.rank async for page in journal.stored() for entry in page}
        _, filed = await asyncio.to_thread(_read, files)
        lacking = [each for each in journal.latest(filed) if each.rank > held.get(each.id, -1)]
        missed = MissedChanges(store, {})
        for entry in lacking:
            if page := journal.open(entry):
                missed.add(page, entry.rank)
        self.clock.continue_after(max((entry.rank for entry in filed), default=0))
        if self.replay:
            await self.replay(missed, self.clock)
        writes = [*missed.writes(), *(Put(JOURNAL, entry) for entry in lacking)]
        for start in range(0, len(writes), PAGE_SIZE):
            await store.documents.write(writes[start : start + PAGE_SIZE])


def _read(files: Iterable[JournalFile]) -> tuple[tuple[Path, ...], list[Document]]:
    """The files that are there, and all their entries."""
    found = {file.path.resolve(): file for file in files if file.path.exists()}
    return tuple(found), [entry for file in found.values() for entry in file.entries()]


async def _save(journal: Journal) -> None:
    """Put the database's entries in the file, which may have to be the one in the home folder."""
    _, filed = await asyncio.to_thread(_read, journal.files)
    known = {(entry.id, entry.rank) for entry in filed}
    async for page in journal.stored():
        await journal.file([entry for entry in page if (entry.id, entry.rank) not in known])
