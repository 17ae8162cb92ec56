"""Starting the daily backups, restoring one, and seeing how they and the key stand."""

import asyncio
from datetime import datetime
from functools import partial
from pathlib import Path

from memekin.app.home import database_url
from memekin.app.parts import App
from memekin.config.settings import Settings
from memekin.core.alerts import DiagnosticFinding, Level
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.core.files import BACKUPS_FOLDER, home_folder
from memekin.core.tasks import PeriodicTask
from memekin.runtime.background.backups import (
    COPY_EVERY_SECONDS,
    LOOK_EVERY_SECONDS,
    DailyBackups,
    JournalCopier,
    copy_in_a_child,
)
from memekin.runtime.privacy.restoring import replay
from memekin.store import Store
from memekin.store.archive import Progress, no_progress
from memekin.store.backup import CopyResult, restore
from memekin.store.backup_folder import DAILY, FRESH_FOR, BackupFolder, check_room, unusable
from memekin.store.opening import open_existing

DISPOSABLE = frozenset(
    {"changes", "knowledge", "knowledge_leases", "knowledge_vectors", "probes", "rooms"}
    | {"cursors", "notices", "post_tracks", "spending", "spending_books", "spending_lines"}
    | {"claims", "identities", "leases", "login_links", "marked", "paces", "seniority"}
    | {"bot_profiles"}
)
"""What `doctor` and a run fill though nobody speaks. Any other collection counts as data."""


def start_backups(app: App) -> None:
    """The first look waits too, so that a start is not slowed and a crash loop makes none.

    In a cluster it is for the gateways. A duty that moves between workers would leave backups on
    their disks, where they are lost with the worker or else never deleted.
    """
    settings, home = app.project.settings, home_folder()
    if journal := app.store.journal:
        copy = PeriodicTask(
            "the journal", JournalCopier(journal, app.clock).copy, COPY_EVERY_SECONDS
        )
        app.tasks.repeat(copy)
    if not settings.backups:
        return
    backups = DailyBackups(
        BackupFolder(home / settings.backups, app.store),
        partial(copy_in_a_child, database_url(settings), home),
        app.clock,
        app.notices.tell,
    )
    periodic_task = PeriodicTask(
        "backing up", backups.what_is_due, LOOK_EVERY_SECONDS, at_once=False
    )
    app.tasks.repeat(periodic_task)


async def probe_backups(settings: Settings) -> list[DiagnosticFinding]:
    home, clock = home_folder(), Clock()
    async with open_existing(database_url(settings), home, clock) as unlocked:
        original = unlocked.original(home)
        key = DiagnosticFinding(
            Level.OK,
            f"The key is in {original.key.source}.",
            "Keep a copy away from this machine. Without it, no data or backup can be read.",
        )
        if not settings.backups:
            return [key, DiagnosticFinding(Level.OK, "Automatic backups are off.")]
        folder = BackupFolder(home / settings.backups, Store(original.documents, unlocked.seal))
        size = await original.estimated_size()
    return [key, await asyncio.to_thread(_standing, folder, size, clock.now())]


def _standing(folder: BackupFolder, size: int, now: datetime) -> DiagnosticFinding:
    try:
        check_room(folder.path, size)
        newest = folder.newest(DAILY, now)
    except OSError as error:
        return DiagnosticFinding(Level.FAILURE, str(unusable(folder.path, error)))
    except MemekinError as error:
        return DiagnosticFinding(Level.FAILURE, str(error))
    if newest is None:
        return DiagnosticFinding(Level.OK, f"`memekin run` will back up daily to {folder.path}.")
    if now - newest.made < 2 * FRESH_FOR:
        return DiagnosticFinding(Level.OK, f"The last daily backup is {newest.path}.")
    return DiagnosticFinding(
        Level.WARNING,
        f"The last daily backup is {(now - newest.made).days} days old: {newest.path}.",
        "If `memekin run` has been running, its log says why.",
    )


async def restore_backup(
    database: object,
    home: Path,
    clock: Clock,
    path: Path,
    *,
    replace: bool = False,
    backups: Path | None = BACKUPS_FOLDER,
    progress: Progress = no_progress,
) -> CopyResult:
    """Restore, and do again what the journal says was done since."""
    return await restore(
        database,
        home,
        clock,
        path,
        replace=replace,
        disposable=DISPOSABLE,
        backups=backups,
        replay=replay,
        progress=progress,
    )
