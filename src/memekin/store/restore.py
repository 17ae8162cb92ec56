"""Putting a backup in the place of a database's data."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.store.archive import ArchiveReader, Manifest
from memekin.store.backup import Copied
from memekin.store.carrying import Carried
from memekin.store.copying import Progress, no_progress
from memekin.store.documents import Damaged, Documents, Page, Put, Query
from memekin.store.fence import GRACE_SECONDS, Fenced
from memekin.store.header import META, Header, amend_header, read_header
from memekin.store.keys import (
    KEY_FILE,
    KEY_VARIABLE,
    OLD_KEY_VARIABLE,
    OLD_KEYS_FOLDER,
    find_key,
    find_or_make_key,
    unwrap,
)
from memekin.store.migrations import MIGRATIONS
from memekin.store.opening import SQLITE_FILE, connected, migrate
from memekin.store.sealing import Seal
from memekin.store.store import Store


@dataclass(frozen=True, slots=True)
class _Backup:
    reader: ArchiveReader
    manifest: Manifest
    data_key: bytes = field(repr=False)
    progress: Progress

    @property
    def seal(self) -> Seal:
        return Seal(self.data_key)

    async def pages(self, label: str) -> AsyncGenerator[Page, None]:
        pages, done = self.reader.pages(self.data_key), 0
        with self.progress(label, self.reader.size) as advance:
            while page := await asyncio.to_thread(next, pages, None):
                yield page
                advance(self.reader.position - done)
                done = self.reader.position


async def restore(
    database: object,
    home: Path,
    clock: Clock,
    path: Path,
    *,
    replace: bool = False,
    disposable: Collection[str] = (),
    carried: Carried[Any] | None = None,
    progress: Progress = no_progress,
) -> Copied:
    """Without `replace`, the database may hold nothing but the `disposable` collections."""
    async with _verified(path, home, progress) as backup:
        try:
            async with connected(database, home, clock) as documents:
                if not replace:
                    await _refuse_if_used(documents, disposable)
                return await _fill(documents, backup, home, carried)
        except Damaged:
            if not replace or database is not None:
                raise
        # A damaged SQLite file cannot even be emptied.
        for suffix in ("-wal", "-shm", ""):
            await asyncio.to_thread((home / f"{SQLITE_FILE}{suffix}").unlink, missing_ok=True)
        async with connected(database, home, clock) as documents:
            return await _fill(documents, backup, home, carried)


@asynccontextmanager
async def _verified(path: Path, home: Path, progress: Progress) -> AsyncIterator[_Backup]:
    """The file stays open, so what is restored is what was checked."""
    try:
        if not await asyncio.to_thread(path.is_file):
            raise MemekinError(f"There is no file {path}. Name one that `memekin backup` wrote.")
        with await asyncio.to_thread(path.open, "rb") as file:
            reader = ArchiveReader(file, path)
            data_key = _data_key(reader.wrapped_key, path, home)
            backup = _Backup(reader, reader.manifest(data_key), data_key, progress)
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


def _data_key(wrapped: bytes, path: Path, home: Path) -> bytes:
    if unwrapped := unwrap(wrapped, home):
        return unwrapped.data_key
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
    names = sorted({*await documents.census()} - {META, *disposable})
    if used := [name for name in names if await documents.find(name, Query(1))]:
        raise MemekinError(
            f"There is data in {documents.description} already ({', '.join(used)}). Nothing was "
            "changed. Add --replace to discard it, after `memekin backup` if it may be wanted."
        )


async def _fill(
    documents: Documents, backup: _Backup, home: Path, carried: Carried[Any] | None
) -> Copied:
    """From the first write until the last, the header says that the data is not whole."""
    key = await asyncio.to_thread(find_or_make_key, home)
    header = Header(
        format=backup.manifest.format,
        migrations=backup.manifest.migrations,
        wrapped_key=key.wrap(backup.data_key),
        generation=secrets.token_hex(8),
        restoring=True,
    )
    if not await documents.insert(META, header.document(), durable=True):
        await documents.write([Put(META, header.document())], durable=True)
        await asyncio.sleep(GRACE_SECONDS)
    store = Store(Fenced(documents, header.generation), backup.seal)
    try:
        await _discard(store.documents, backup, carried)
        records = await _load(store.documents, backup, carried)
        await migrate(store, header, MIGRATIONS)
        if carried:
            await carried.enforce(store, backup.manifest.made)
        await store.sweep()
        await amend_header(documents, header.generation, lambda it: it.changed(restoring=False))
    except MemekinError as error:
        raise type(error)(
            f"{error} The restore did not finish, and the database will not open until one does."
        ) from error
    return Copied(records, documents.description, backup.manifest.made, key.source)


async def _discard(documents: Documents, backup: _Backup, carried: Carried[Any] | None) -> None:
    present = await documents.census()
    with backup.progress("Discarding the present data", sum(present.values())) as advance:
        for collection, count in present.items():
            if carried and collection == carried.table.name:
                await carried.drop_foreign(documents, backup.seal)
            elif collection != META:
                await documents.clear(collection)
            advance(count)


async def _load(documents: Documents, backup: _Backup, carried: Carried[Any] | None) -> int:
    records = 0
    async with aclosing(backup.pages("Restoring")) as pages:
        async for page in pages:
            restored = page.documents
            if carried and page.collection == carried.table.name:
                restored = await carried.merged(restored, documents, backup.seal)
            await documents.write([Put(page.collection, document) for document in restored])
            records += len(restored)
    return records
