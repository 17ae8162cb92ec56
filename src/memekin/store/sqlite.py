"""Documents in an embedded SQLite file."""

import asyncio
import errno
import logging
import sqlite3
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, groupby
from pathlib import Path
from typing import Any, TypeVar

from memekin.core.batching import Batcher
from memekin.core.clock import Clock
from memekin.core.errors import DiskTrouble
from memekin.store import sql
from memekin.store.documents import (
    SCAN_PAGE_SIZE,
    DatabaseDamaged,
    Document,
    Page,
    Query,
    Write,
)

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
T = TypeVar("T")
SQLITE_FILE = "memekin.db"
BUSY_TIMEOUT_SECONDS = 10
CHECKPOINT_WAIT_SECONDS = 1
DELETE_BATCH = 500

log = logging.getLogger(__name__)


class DiskMonitor:
    """Tells the owner that the disk under the file is full or slow, and when that is over."""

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


@dataclass(slots=True)
class _Request:
    """One statement or some writes, and what came of them."""

    statement: sql.Statement | None = None
    writes: Sequence[Write] = ()
    only_reads: bool = False
    durable: bool = False
    changed: bool = False
    rows: Sequence[Any] = ()
    error: Exception | None = None


class SQLiteDocuments:
    """One connection on one thread, so the event loop never waits for the disk."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self.description = str(path)
        self._path = path
        self._clock = clock
        self._disk = DiskMonitor(path, clock)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._connection: sqlite3.Connection | None = None
        self._requests = Batcher(self._send)

    async def get(self, collection: str, ids: Sequence[str]) -> list[Document]:
        return await self._select(sql.select_ids(collection, ids, self._now()))

    async def find(self, collection: str, query: Query) -> list[Document]:
        return await self._select(sql.select_page(collection, query, self._now()))

    async def ids(self, collection: str, after: str, limit: int) -> list[str]:
        query = "SELECT id FROM documents WHERE collection = ? AND id > ? ORDER BY id LIMIT ?"
        rows = await self._run(lambda db: db.execute(query, (collection, after, limit)).fetchall())
        return [id_ for (id_,) in rows]

    async def insert(self, collection: str, document: Document, *, durable: bool = False) -> bool:
        return await self._commit(sql.insert(collection, document, self._now()), durable)

    async def swap(
        self, collection: str, document: Document, expected: bytes, *, durable: bool = False
    ) -> bool:
        return await self._commit(sql.swap(collection, document, expected, self._now()), durable)

    async def write(self, writes: Sequence[Write], *, durable: bool = False) -> None:
        await self._submit(_Request(writes=writes, durable=durable))

    async def census(self) -> dict[str, int]:
        query = "SELECT collection, count(*) FROM documents GROUP BY collection"
        return await self._run(lambda db: dict(db.execute(query)))

    async def scan(
        self, first: Sequence[str] = (), last: Sequence[str] = ()
    ) -> AsyncGenerator[Page, None]:
        """A snapshot: one statement, on a connection of its own."""
        query = f"""{sql.SELECT}, d.collection FROM documents d WHERE {sql.LIVE}
            ORDER BY d.collection, d.rank, d.id"""
        reader = await self._run(lambda _: self._open())
        try:
            cursor = await self._run(lambda _: reader.execute(query, [self._now()]))
            try:
                while rows := await self._run(lambda _: cursor.fetchmany(SCAN_PAGE_SIZE)):
                    for collection, run in groupby(rows, key=lambda row: row[-1]):
                        yield Page(collection, [sql.document_of(*row[:-1]) for row in run])
            finally:
                await self._run(lambda _: cursor.close())
        finally:
            await self._run(lambda _: reader.close())

    async def clear(self, collection: str) -> None:
        await self._delete("collection = ?", collection)

    async def set_tagging(self, *, on: bool) -> None:
        """While it is off, `find` misses tags. Turning it on files them all in one pass."""
        script = sql.TAG_ALL if on else sql.STOP_TAGGING
        await self._run(lambda db: db.executescript(script).close())

    async def sweep(self) -> None:
        await self._delete("expires <= ?", self._now())
        await self._run(_truncate_log)

    async def close(self) -> None:
        await self._requests.close()
        if self._connection:
            await self._run(lambda db: db.close())
        self._thread.shutdown(wait=False)

    def _now(self) -> float:
        return self._clock.now().timestamp()

    async def _delete(self, where: str, value: object) -> None:
        """In batches, so that other writers get their turn."""
        query = f"""DELETE FROM documents WHERE rowid IN
            (SELECT rowid FROM documents WHERE {where} LIMIT {DELETE_BATCH})"""
        while await self._commit((query, [value])):
            pass

    async def _select(self, statement: sql.Statement) -> list[Document]:
        request = await self._submit(_Request(statement, only_reads=True))
        return [sql.document_of(*row) for row in request.rows]

    async def _commit(self, statement: sql.Statement, durable: bool = False) -> bool:
        """Whether it changed any document."""
        return (await self._submit(_Request(statement, durable=durable))).changed

    async def _submit(self, request: _Request) -> _Request:
        await self._requests.submit(None, [request], weight=len(request.writes) or 1)
        if request.error:
            with self._translated_errors():
                raise request.error
        return request

    async def _send(self, _kind: None, requests: list[_Request]) -> None:
        with self._disk.timed():
            await self._run(lambda db: _carry_out(db, requests))
        if any(request.changed and not request.error for request in requests):
            self._disk.wrote()

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        loop = asyncio.get_running_loop()
        with self._translated_errors():
            return await loop.run_in_executor(self._thread, lambda: work(self._connect()))

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise self._disk.failed(error) from error
        except sqlite3.DatabaseError as error:
            raise DatabaseDamaged(
                f"The database {self._path} is damaged: {error}. "
                "Run `memekin restore FILE --replace`, or use a new $MEMEKIN_HOME to start afresh."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if not self._path.exists():
                self._path.touch(mode=0o600)
            db = self._open()
            try:
                db.execute("PRAGMA journal_mode = WAL")
                db.execute("PRAGMA secure_delete = ON")
                db.execute("PRAGMA temp_store = MEMORY")  # for the journal of a long statement
                db.executescript(sql.SCHEMA)
            except sqlite3.Error:
                db.close()
                raise
            self._connection = db
        return self._connection

    def _open(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)


def _carry_out(db: sqlite3.Connection, requests: Sequence[_Request]) -> None:
    """The writes share a transaction. If it fails, as on a full disk, the reads are still made."""
    if writing := [request for request in requests if not request.only_reads]:
        durable = any(request.durable for request in writing)
        try:
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with db:
                db.execute("BEGIN IMMEDIATE")
                _write(db, writing)
        except sqlite3.Error as error:
            for request in writing:
                request.error = error
    for request in requests:
        if request.only_reads and request.statement:
            try:
                request.rows = db.execute(*request.statement).fetchall()
            except sqlite3.Error as error:
                request.error = error


def _write(db: sqlite3.Connection, requests: Sequence[_Request]) -> None:
    """Neighbours share their statements, but for those that must learn what they changed."""
    for _, run in groupby(requests, key=lambda request: request.statement and id(request)):
        sharing = list(run)
        own, writes = sharing[0].statement, chain(*(each.writes for each in sharing))
        statements = [own] if own else sql.statements_for(writes)
        changed = sum(db.execute(*statement).rowcount for statement in statements)
        for request in sharing:
            request.changed = changed > 0


def _truncate_log(db: sqlite3.Connection) -> None:
    """Writers wait while this waits for readers, so a backup puts it off until the next sweep."""
    db.execute(f"PRAGMA busy_timeout = {CHECKPOINT_WAIT_SECONDS * 1000}")
    try:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_SECONDS * 1000}")
