"""Opening a store: the choice of database, the key, and the format's version."""

import asyncio
import importlib
import logging
import secrets
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.store.documents import Document, Documents, Put
from memekin.store.keys import KEY_FILE, KEY_VARIABLE, find_key, find_or_make_key
from memekin.store.migrations import MIGRATIONS, Migration
from memekin.store.sealing import BrokenSeal, Seal
from memekin.store.sqlite import SQLiteDocuments
from memekin.store.store import Store

SQLITE_FILE = "memekin.db"
META, HEADER = "meta", "header"

log = logging.getLogger(__name__)


class Header(BaseModel):
    """The one record that is not sealed."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    format: int
    migrations: tuple[str, ...]
    wrapped_key: bytes

    def document(self) -> Document:
        return Document(HEADER, self.model_dump_json().encode())


async def open_store(
    database: object, home: Path, clock: Clock, migrations: Sequence[Migration] = MIGRATIONS
) -> Store:
    """Open a MongoDB URL, a PyMongo or Motor database, or with None the SQLite file in `home`."""
    documents = await _connect(database, home, clock)
    try:
        header = await _read_header(documents) or await _begin(documents, home, migrations)
        if header.format > len(migrations) + 1:
            raise MemekinError(
                f"The data in {documents.description} has format {header.format}, and this Memekin "
                f"reads up to {len(migrations) + 1}. Nothing was changed. Upgrade Memekin."
            )
        store = Store(documents, Seal(_unwrap(header, documents, home)))
        await _migrate(store, header, migrations)
    except BaseException:
        await documents.close()
        raise
    return store


async def _connect(database: object, home: Path, clock: Clock) -> Documents:
    if database is None:
        return SQLiteDocuments(home / SQLITE_FILE, clock)
    await asyncio.to_thread(importlib.import_module, "pymongo")
    from memekin.store.mongo import MongoDocuments

    if isinstance(database, str):
        return MongoDocuments.connect(database, clock)
    return MongoDocuments(database, clock)


async def _read_header(documents: Documents) -> Header | None:
    found = await documents.get(META, [HEADER])
    try:
        return Header.model_validate_json(found[0].body) if found else None
    except ValidationError:
        raise MemekinError(
            f"The header of {documents.description} cannot be read. Nothing was changed. "
            "Upgrade Memekin if a later one wrote it, or else restore a backup."
        ) from None


async def _begin(documents: Documents, home: Path, migrations: Sequence[Migration]) -> Header:
    """Make the header of a new database, or take that of a process that was quicker."""
    key = find_key(home) or await asyncio.to_thread(find_or_make_key, home)
    header = Header(
        format=len(migrations) + 1,
        migrations=tuple(migration.name for migration in migrations),
        wrapped_key=Seal(key.secret).close(secrets.token_bytes(32), HEADER),
    )
    if await documents.insert(META, header.document(), durable=True):
        log.info("Memory is sealed with the key in %s. Keep a copy of it.", key.source)
    return await _read_header(documents) or header


def _unwrap(header: Header, documents: Documents, home: Path) -> bytes:
    remedy = (
        f"Nothing was changed. Put the key that it was made with in {home / KEY_FILE} or in "
        f"${KEY_VARIABLE}; to start afresh, use another database or $MEMEKIN_HOME."
    )
    key = find_key(home)
    if key is None:
        raise MemekinError(f"The key to {documents.description} is missing. {remedy}")
    try:
        return Seal(key.secret).open(header.wrapped_key, HEADER)
    except BrokenSeal:
        raise MemekinError(
            f"The key in {key.source} is the wrong one for {documents.description}. {remedy}"
        ) from None


async def _migrate(store: Store, header: Header, migrations: Sequence[Migration]) -> None:
    for migration in migrations[header.format - 1 :]:
        log.info("Bringing the data up to format %d: %s", header.format + 1, migration.name)
        await migration.apply(store)
        header = Header(
            format=header.format + 1,
            migrations=(*header.migrations, migration.name),
            wrapped_key=header.wrapped_key,
        )
        await store.documents.write([Put(META, header.document())], durable=True)
