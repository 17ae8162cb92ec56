"""What to say of the disk under an SQLite file: that it is full or slow, and that it is over."""

import asyncio
import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from memekin.core.clock import Clock
from memekin.core.errors import DiskTrouble

SLOW_SECONDS = 3
SLOW_TOLD_EVERY = timedelta(hours=1)
OVER_AFTER = timedelta(seconds=15)
"""Longer than any pause between tries. On a disk that is nearly full, some writes succeed."""

_FULL = "its disk is full", "Free some space there"
_CAUSES = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: ("its disk is full or failing", "Check the free space and any quota"),
    sqlite3.SQLITE_BUSY: ("another program holds it locked", "Close that program"),
}

log = logging.getLogger(__name__)


class Disk:
    def __init__(self, path: Path, clock: Clock) -> None:
        self._path = path
        self._clock = clock
        self._failing: tuple[datetime, datetime] | None = None
        """The first failure and the latest."""
        self._wrote_since = False
        self._told_slow: datetime | None = None

    def failed(self, error: sqlite3.OperationalError | OSError) -> DiskTrouble:
        """The error to raise. Its words stay the same for as long as the trouble does."""
        now = self._clock.now()
        since = self._failing[0] if self._failing else now
        self._failing, self._wrote_since = (since, now), False
        cause, remedy = _cause_of(error)
        return DiskTrouble(
            f"The database {self._path} cannot be used since {since:%H:%M:%S} UTC: {cause}. "
            f"{remedy}. Nothing that was accepted is lost."
        )

    def wrote(self) -> None:
        self._wrote_since = True
        self._tell_if_over()

    @contextmanager
    def timed(self) -> Iterator[None]:
        """It speaks while the wait goes on, since a disk that hangs may never end it."""
        self._tell_if_over()  # a quiet cast goes on reading, but may not write for hours
        alarm = asyncio.get_running_loop().call_later(SLOW_SECONDS, self._is_slow)
        try:
            yield
        finally:
            alarm.cancel()

    def _tell_if_over(self) -> None:
        if not (self._failing and self._wrote_since):
            return
        if self._clock.now() - self._failing[1] >= OVER_AFTER:
            self._failing = None
            log.info("The database %s works again.", self._path)

    def _is_slow(self) -> None:
        now = self._clock.now()
        if self._told_slow is None or now - self._told_slow >= SLOW_TOLD_EVERY:
            self._told_slow = now
            log.warning(
                "The database %s has kept a request waiting for %g s. Replies are late, and "
                "nothing is lost. Look for a slow disk, or a program that holds the file locked.",
                self._path,
                SLOW_SECONDS,
            )


def _cause_of(error: sqlite3.OperationalError | OSError) -> tuple[str, str]:
    unknown = str(error), "Check the disk's free space and the folder's permissions"
    if isinstance(error, OSError):
        return _FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else unknown
    # The low byte of an extended code is its kind.
    return _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, unknown)
