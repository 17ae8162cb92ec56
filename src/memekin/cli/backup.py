"""`memekin backup`, `memekin restore` and `memekin rotate-key`."""

import asyncio
from pathlib import Path

from memekin.app import database_url, make_home, sole_runner
from memekin.cli.terminal import progress
from memekin.config.loading import load_settings
from memekin.core.clock import Clock
from memekin.core.files import home_folder
from memekin.store import backup as backups
from memekin.store import rotation
from memekin.store.sqlite import SQLITE_FILE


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
    from memekin.app.backups import restore_backup

    loaded = load_settings(settings)
    database, home = database_url(loaded), make_home()
    with sole_runner():
        work = restore_backup(
            database,
            home,
            Clock(),
            file,
            replace=replace,
            backups=loaded.backups,
            progress=progress,
        )
        copied = asyncio.run(work)
    made = f"{copied.made.astimezone():%Y-%m-%d %H:%M}"
    print(f"Restored {_records(copied)} to {copied.database}.")
    print(f"The key in {copied.key_source} opens them. Keep a copy of it.")
    if copied.journals:
        print(
            f"The backup is from {made}. What was erased, refused or sent since then stays so, "
            f"by the journal in {' and '.join(map(str, copied.journals))}."
        )
    else:
        print(
            f"The backup is from {made}, and no journal was found beside it or in the backups "
            "folder. If the cast ran on after that, put its memekin-*.journal file beside the "
            "backup and restore again with --replace, or what members erased since is back."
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
    print(
        "What is stored from now on is under a new data key, which the old key cannot reach. "
        "A process that lacks the new key waits until it is started with it."
    )


def _records(copied: backups.CopyResult) -> str:
    return f"{copied.records:,} record{'' if copied.records == 1 else 's'}"
