"""Opening a store: the choice of database, the key, and the format's version."""

import asyncio
import importlib
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.core.files import BACKUPS_FOLDER
from memekin.store.archive import BackupSource
from memekin.store.backup_folder import BackupFolder, keep_copy, unusable
from memekin.store.documents import Documents
from memekin.store.header import (
    META,
    DatabaseHeader,
    DataReplaced,
    GuardedDocuments,
    TickSequence,
    amend_header,
    read_header,
)
from memekin.store.journal import Journal, folders_for
from memekin.store.losses import had_data, note_opened, refusal, was_begun_anew
from memekin.store.migrations import MIGRATIONS, Migration
from memekin.store.sealing import (
    KEY_FILE,
    KEY_VARIABLE,
    DataSeal,
    UnwrappedKeys,
    find_key,
    find_or_make_key,
    unwrap,
    with_new_key,
)
from memekin.store.sqlite import SQLITE_FILE, SQLiteDocuments
from memekin.store.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class UnlockedDatabase:
    """A database that is whole, in a known format, and opened by one of the owner's keys."""

    documents: Documents
    header: DatabaseHeader
    key: UnwrappedKeys
    seal: DataSeal

    def original(self, home: Path) -> BackupSource:
        """A copy opens with the present key, even if the database still needs an old one."""
        key = find_key(home) or self.key.by
        data_keys = with_new_key(self.key.data_keys) if self.key.by.old else self.key.data_keys
        return BackupSource(self.documents, self.header, data_keys, key)

    def store(
        self, home: Path, backups: Path | None, clock: Clock, sequence: TickSequence | None = None
    ) -> Store:
        journal = Journal(self.documents, self.seal.first, clock, folders_for(home, backups))
        return Store(self.documents, self.seal, sequence, journal)


@dataclass(slots=True)
class _KeyFollower:
    """Gives a running process the data key that a rotation adds."""

    seal: DataSeal
    known: DatabaseHeader
    home: Path
    description: str

    def __call__(self, header: DatabaseHeader) -> None:
        if (header.wrapped_key, header.rotating) == (self.known.wrapped_key, self.known.rotating):
            return
        if (unwrapped := unwrap(header.wrapped_key, self.home)) is None:
            raise DataReplaced(
                f"The key to {self.description} was rotated, and this process lacks the new one. "
                f"Put it in {self.home / KEY_FILE}, or start again with it in ${KEY_VARIABLE}."
            )
        self.seal.follow(unwrapped.data_keys, rotating=header.rotating)
        self.known = header


async def open_store(
    database: object,
    home: Path,
    clock: Clock,
    migrations: Sequence[Migration] = MIGRATIONS,
    *,
    backups: Path | None = BACKUPS_FOLDER,
    throwaway: bool = False,
) -> Store:
    """Open a MongoDB URL, a PyMongo or Motor database, or with None the SQLite file in `home`.

    Older data is migrated, once the folder `backups` has a copy. A relative one starts at `home`.
    The journal is kept there too. Nobody is told to keep the key of a `throwaway` one.
    """
    documents, folder = await _connect(database, home, clock), home / (backups or BACKUPS_FOLDER)
    try:
        if (header := await read_header(documents)) is None:
            await _refuse_if_lost(database, documents, home, folder)
            header = await _begin(documents, home, migrations, quietly=throwaway)
        unlocked = _unlock(documents, header, home, clock, migrations)
        if unlocked.key.by.old:
            log.warning(
                "Only the old key in %s opens %s. Run `memekin rotate-key` to end that.",
                unlocked.key.by.source,
                documents.description,
            )
        await asyncio.to_thread(_recognise, database, unlocked, home, folder)
        sequence = TickSequence(unlocked.documents, clock)
        await sequence.resume()
        store = unlocked.store(home, backups, clock, sequence)
        if backups and header.format <= len(migrations):
            await _back_up(unlocked.original(home), BackupFolder(home / backups, store), clock)
        elif backups:  # the library and the other commands have no daily round that would
            spent = BackupFolder(home / backups, store).drop_spent_of_migrations
            with suppress(OSError):
                await asyncio.to_thread(spent, clock.now())
        await migrate(store, header, migrations)
    except BaseException:
        await documents.close()
        raise
    return store


@asynccontextmanager
async def open_existing(
    database: object, home: Path, clock: Clock
) -> AsyncIterator[UnlockedDatabase]:
    """The database as it stands. Nothing is made and nothing is migrated."""
    async with connected(database, home, clock) as documents:
        absent = database is None and not (home / SQLITE_FILE).exists()
        if absent or (header := await read_header(documents)) is None:
            raise MemekinError(
                f"Nothing is stored in {documents.description} yet. If there should be, check "
                "`database` in the settings, and $MEMEKIN_HOME."
            )
        yield _unlock(documents, header, home, clock, MIGRATIONS)


@asynccontextmanager
async def connected(database: object, home: Path, clock: Clock) -> AsyncIterator[Documents]:
    documents = await _connect(database, home, clock)
    try:
        yield documents
    finally:
        await documents.close()


async def _connect(database: object, home: Path, clock: Clock) -> Documents:
    if database is None:
        return SQLiteDocuments(home / SQLITE_FILE, clock)
    await asyncio.to_thread(importlib.import_module, "pymongo")
    from memekin.store.mongo import MongoDocuments

    if isinstance(database, MongoDocuments):
        return database
    if isinstance(database, str):
        return MongoDocuments.connect(database, clock)
    return MongoDocuments(database, clock)


async def _refuse_if_lost(
    database: object, documents: Documents, home: Path, backups: Path
) -> None:
    key = await asyncio.to_thread(had_data, database, home, backups)
    if key and await read_header(documents) is None:  # or else another process has just begun it
        raise refusal(f"Nothing is stored in {documents.description}", key, home, backups)


def _recognise(database: object, unlocked: UnlockedDatabase, home: Path, backups: Path) -> None:
    key, description = find_key(home) or unlocked.key.by, unlocked.documents.description
    if was_begun_anew(database, home, key, unlocked.seal):
        raise refusal(f"Another machine has begun {description} anew", key, home, backups)
    note_opened(database, home, key, unlocked.seal)


async def _begin(
    documents: Documents, home: Path, migrations: Sequence[Migration], *, quietly: bool = False
) -> DatabaseHeader:
    """Make the header of a new database, or take that of a process that was quicker."""
    key = await asyncio.to_thread(find_or_make_key, home)
    header = DatabaseHeader(
        format=len(migrations) + 1,
        migrations=tuple(migration.name for migration in migrations),
        wrapped_key=key.wrap(with_new_key()),
        generation=secrets.token_hex(8),
    )
    if await documents.insert(META, header.document(), durable=True) and not quietly:
        log.info(
            "Memory is sealed with the key in %s. Keep a copy of it away from this machine: "
            "without it, neither the data nor any backup can be read.",
            key.source,
        )
    return await read_header(documents) or header


def _unlock(
    documents: Documents,
    header: DatabaseHeader,
    home: Path,
    clock: Clock,
    migrations: Sequence[Migration],
) -> UnlockedDatabase:
    if header.restoring:
        raise MemekinError(
            f"A restore into {documents.description} has not finished, so the data is not whole. "
            "Wait for it or, if it was interrupted, run `memekin restore FILE` again."
        )
    if header.format > len(migrations) + 1:
        raise MemekinError(
            f"The data in {documents.description} has format {header.format}, and this Memekin "
            f"reads up to {len(migrations) + 1}. Nothing was changed. Upgrade Memekin."
        )
    if unwrapped := unwrap(header.wrapped_key, home):
        seal = DataSeal(unwrapped.data_keys, rotating=header.rotating)
        follow = _KeyFollower(seal, header, home, documents.description)
        return UnlockedDatabase(
            GuardedDocuments(documents, header.generation, clock, follow), header, unwrapped, seal
        )
    remedy = (
        f"Nothing was changed. Put its key (after a rotation, the new one) in {home / KEY_FILE} "
        f"or in ${KEY_VARIABLE}; to start afresh, use another database or $MEMEKIN_HOME."
    )
    if key := find_key(home):
        raise MemekinError(
            f"The key in {key.source} is the wrong one for {documents.description}. {remedy}"
        )
    raise MemekinError(f"The key to {documents.description} is missing. {remedy}")


async def _back_up(original: BackupSource, folder: BackupFolder, clock: Clock) -> None:
    """A migration that fails and is tried again keeps the copy from before its first try."""
    header, now = original.header, clock.now()
    occasion = f"format-{header.format}-{header.generation[:4]}"
    log.info("Backing up, before the data is brought up to date.")
    try:
        if not (path := await asyncio.to_thread(folder.fresh, occasion, now)):
            await asyncio.to_thread(folder.drop_dead_drafts)
            await keep_copy(original, path := folder.name(occasion, now), now)
    except (MemekinError, OSError) as error:
        cause = unusable(folder.path, error) if isinstance(error, OSError) else error
        raise type(cause)(
            f"The data in {original.documents.description} needs a migration, which was not begun "
            f"because the backup before it failed. {cause}"
        ) from error
    log.info("The data as it was is in %s.", path)


async def migrate(store: Store, header: DatabaseHeader, migrations: Sequence[Migration]) -> None:
    for number in range(header.format, len(migrations) + 1):
        migration = migrations[number - 1]
        log.info("Bringing the data up to format %d: %s", number + 1, migration.name)
        await migration.apply(store)
        step = partial(_migrated, number, migration.name)
        await amend_header(store.documents, header.generation, step)


def _migrated(number: int, name: str, header: DatabaseHeader) -> DatabaseHeader:
    if header.format != number:  # another process was quicker
        return header
    return header.changed(format=number + 1, migrations=(*header.migrations, name))
