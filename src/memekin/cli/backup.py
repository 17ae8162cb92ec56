"""`memekin backup`, `memekin restore` and `memekin rotate-key`."""

import asyncio
import dataclasses
from datetime import datetime
from pathlib import Path

from memekin.app import database_url, make_home, sole_runner
from memekin.cli.progress import progress
from memekin.core.clock import Clock, microseconds
from memekin.core.paths import home_folder
from memekin.core.settings import MemorySettings
from memekin.core.settings_file import load_settings
from memekin.memory.members import MEMBERS, Member
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS
from memekin.models import LocalEmbedder
from memekin.runtime.forgetting import Forgetting
from memekin.store import Store, rotation
from memekin.store import backup as backups
from memekin.store import restore as restores
from memekin.store.carrying import Carried
from memekin.store.opening import SQLITE_FILE

DISPOSABLE = frozenset(
    {"changes", "knowledge", "knowledge_leases", "knowledge_vectors", "probes", "rooms"}
    | {"cursors", "notices", "post_tracks", "spending", "spending_books", "spending_lines"}
    | {"claims", "leases", "login_links", "paces"}
)
"""What `doctor` and a run fill though nobody speaks. Any other collection counts as data."""


def backup(settings: Path | None, file: Path, force: bool) -> None:
    database = database_url(load_settings(settings))
    work = backups.back_up(
        database, home_folder(), Clock(), file, overwrite=force, progress=progress
    )
    copied = asyncio.run(work)
    print(f"Backed up {_records(copied)} from {copied.database} to {file}.")
    print(
        f"The backup does not contain your key, and is useless without it. "
        f"Keep a copy of the key in {copied.key_source}, in another place."
    )


def restore(settings: Path | None, file: Path, replace: bool) -> None:
    database, home = database_url(load_settings(settings)), make_home()
    with sole_runner():
        work = restores.restore(
            database,
            home,
            Clock(),
            file,
            replace=replace,
            disposable=DISPOSABLE,
            carried=Carried(MEMBERS, _more_private, _forget_again),
            progress=progress,
        )
        copied = asyncio.run(work)
    made = f"{copied.made.astimezone():%Y-%m-%d %H:%M}"
    print(f"Restored {_records(copied)} to {copied.database}.")
    print(f"The key in {copied.key_source} opens them. Keep a copy of it.")
    print(
        f"The backup is from {made}. What was erased since then is back, but for members whom this "
        "same database had forgotten altogether. `memekin memory forget` erases others again."
    )
    if database and (home / SQLITE_FILE).exists():
        print(f"These settings do not use {home / SQLITE_FILE}. Delete it once you have moved.")


def rotate_key(settings: Path | None) -> None:
    database = database_url(load_settings(settings))
    rotated = asyncio.run(rotation.rotate_key(database, home_folder(), Clock()))
    print(
        f"The key in {rotated.new_source} now opens {rotated.database}. Keep a copy of it, "
        "and give it to any other machine that uses this database."
    )
    print(
        f"The old key is in {rotated.old_source}. Earlier backups need it, and so does any other "
        "database under it until you run `memekin rotate-key` with that one's settings."
    )
    print("The records were not encrypted anew: the old key and an earlier backup still read them.")


def _more_private(present: Member, restored: Member) -> Member:
    """Either may be the later one: a move back lands on the data that was left behind."""
    return dataclasses.replace(
        restored,
        forgotten=max(present.forgotten, restored.forgotten),
        opted_out=present.opted_out or restored.opted_out,
    )


async def _forget_again(store: Store, backed_up: datetime) -> None:
    clock = Clock()
    memory = Memory(store, LocalEmbedder(), clock)  # erasing embeds nothing, so it never loads
    forgetting = Forgetting(store, memory, MemorySettings(), clock)
    async for page in store.pages(MEMBERS):
        for member in page:
            if member.forgotten and await _is_back(member, store, backed_up):
                # Accounts that were forgotten with this one have tombstones of their own.
                await memory.members.unlink(member.id)
                await forgetting.person(member.id, member.forgotten)


async def _is_back(member: Member, store: Store, backed_up: datetime) -> bool:
    """Somebody forgotten before the backup keeps what they have said since."""
    if member.forgotten >= microseconds(backed_up):
        return True
    said = await store.all(TURNS, ("speaker", member.id))
    return any(turn.received <= member.forgotten for turn in said)


def _records(copied: backups.Copied) -> str:
    return f"{copied.records:,} record{'' if copied.records == 1 else 's'}"
