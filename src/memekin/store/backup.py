"""Copying a database, as it is sealed, into one file."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractContextManager, aclosing, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.store.archive import ArchiveWriter, Manifest
from memekin.store.documents import Page
from memekin.store.files import private_file
from memekin.store.header import META
from memekin.store.keys import KEY_FILE, OLD_KEYS_FOLDER, find_key
from memekin.store.opening import SQLITE_FILE, open_existing

Advance: TypeAlias = Callable[[int], None]
Progress: TypeAlias = Callable[[str, int], AbstractContextManager[Advance]]


def no_progress(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)


@dataclass(frozen=True, slots=True)
class Copied:
    """What a backup or a restore did."""

    records: int
    database: str
    made: datetime
    key_source: str
    """Where the key is that opens the copy."""


async def back_up(
    database: object,
    home: Path,
    clock: Clock,
    path: Path,
    *,
    overwrite: bool = False,
    first: Sequence[str] = (),
    last: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Copied:
    """Other processes may go on writing. `first` and `last` are those of `Documents.scan`."""
    try:
        _check_target(path, home, overwrite)
        async with open_existing(database, home, clock) as source:
            key, made = find_key(home) or source.key.by, clock.now()
            total = sum((await source.documents.census()).values())
            with (
                private_file(path, overwrite=overwrite) as file,
                progress("Backing up", total) as advance,
            ):
                writer = ArchiveWriter(file, key.wrap(source.key.data_key), source.key.data_key)
                header = source.header
                writer.begin(
                    Manifest(made=made, format=header.format, migrations=header.migrations)
                )
                records = await _copy(source.documents.scan(first, last), writer, advance)
                writer.end()
    except FileExistsError:
        raise MemekinError(f"{path} exists. Choose another name, or add --force.") from None
    except OSError as error:
        raise MemekinError(
            f"The backup {path} cannot be written: {error.strerror}. "
            "Check that its folder exists, can be written and has room."
        ) from error
    return Copied(records, source.documents.description, made, key.source)


async def _copy(pages: AsyncGenerator[Page, None], writer: ArchiveWriter, advance: Advance) -> int:
    records = 0
    async with aclosing(pages):
        async for page in pages:
            if page.collection != META:
                await asyncio.to_thread(writer.add, page)
                records += len(page.documents)
            advance(len(page.documents))
    return records


def _check_target(path: Path, home: Path, overwrite: bool) -> None:
    target, home = Path(os.path.realpath(path)), Path(os.path.realpath(home))
    ours = (KEY_FILE, SQLITE_FILE, f"{SQLITE_FILE}-wal", f"{SQLITE_FILE}-shm")
    taken = {Path(os.path.realpath(home / name)) for name in ours}
    if target in taken or target.parent == home / OLD_KEYS_FOLDER:
        raise MemekinError(f"{path} is where a key or the database is kept. Choose another name.")
    if path.exists() and not path.is_file():
        raise MemekinError(f"{path} is not a file. Name the file to write, such as memekin.backup.")
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(path)
