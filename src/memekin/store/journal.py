"""The journal: what no restore may undo, kept without members' words.

An entry goes into a file beside the backups before its change is made, and into the database after
it. So a backup that holds an entry holds its change, and a restore applies just the other entries.

Entries for erasures and members' choices never expire, since a backup of any age may be restored.
"""

import asyncio
import base64
import contextvars
import json
import logging
import os
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from cachetools import FIFOCache
from filelock import FileLock
from pydantic import TypeAdapter

from memekin.core.clock import Clock
from memekin.core.errors import DiskTrouble, MemekinError
from memekin.core.files import flush_folder, private_file
from memekin.core.tasks import report
from memekin.store.documents import Document, Documents, Page, Put, Query, pages_of
from memekin.store.sealing import BrokenSeal, Seal

JOURNAL = "journal"
SUFFIX = ".journal"
SPENT = frozenset({"spending", "spending_books"})
KEPT_WHOLE = frozenset(
    {"removed_jokes", "api_keys", "identities", "members", "posts", "stops", "wishes", *SPENT}
)
"""Collections without members' words. Of any other, an entry says that a record may not return."""
ALWAYS_FINAL = frozenset({"api_keys", "stops", "wishes"})
DELETED_FOR_GOOD = frozenset({"bonds", "logins", "moods", "post_schedules"})
DELETED_IN_PASSING = frozenset({"errands", "plugin_state"})
"""A reply changes these and the `SPENT`, so their entries are made afterwards, in batches."""
DEALT_WITH = "traces"
"""Its entries, also made afterwards, have the ids of the messages that must not be taken again."""
GATHER_SECONDS = 0.5
ENTRY_SIZE = 250
MOST_KNOWN_AS_FILED = 1_000

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class JournalFile:
    """Its methods block, and raise `OSError`. Several processes may share it."""

    path: Path
    seal: Seal

    def add(self, entries: Iterable[Document]) -> None:
        """They are on disk when this returns."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)  # its parent may be an absent disk
        with self._lock(), open(self.path, "ab", opener=partial(os.open, mode=0o600)) as file:
            is_new = file.tell() == 0
            file.writelines(map(_line, entries))
            file.flush()
            os.fsync(file.fileno())
        if is_new:
            flush_folder(self.path.parent)
            flush_folder(self.path.parent.parent)

    def entries(self) -> Iterator[Document]:
        """One damaged line costs only its own entry."""
        damaged = 0
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            for line in filter(bytes.strip, file):
                try:
                    id_, tick, expires, body = json.loads(line)
                    entry = Document(id_, base64.b64decode(body), tick, expires=expires)
                    self.seal.open(entry.body, f"{JOURNAL}/{id_}")
                except (ValueError, TypeError, OverflowError, BrokenSeal):
                    damaged += 1
                else:
                    yield entry
        if damaged:
            log.warning("%s has %d damaged lines, which were passed over.", self.path, damaged)

    def compact(self, now: float) -> dict[str, int]:
        """Drop what is superseded, expired or damaged. Returns the last tick of each id."""
        if not self.path.exists():
            return {}
        with self._lock():
            kept: dict[str, int] = {}
            sizes: dict[str, int] = {}
            for entry in self.entries():
                if entry.rank > kept.get(entry.id, -1):
                    kept[entry.id] = entry.rank
                    sizes[entry.id] = len(_line(entry)) if is_live(entry, now) else 0
            if sum(sizes.values()) < self.path.stat().st_size:
                with private_file(self.path, overwrite=True) as file:
                    for entry in self.entries():
                        if kept.get(entry.id) == entry.rank and sizes.pop(entry.id, 0):
                            file.write(_line(entry))
        return kept

    def _lock(self) -> FileLock:
        return FileLock(self.path.with_name(f".{self.path.name}.lock"), mode=0o600)


def is_live(entry: Document, now: float) -> bool:
    return entry.expires is None or entry.expires > now


def _line(entry: Document) -> bytes:
    """The line break comes first, so that a line which a crash cut short spoils no other."""
    body = base64.b64encode(entry.body).decode()
    return b"\n" + json.dumps([entry.id, entry.rank, entry.expires, body]).encode()


class Journal:
    """An entry is a sealed `Page`, ranked by its tick, whose records have wordless bodies or none.

    `seal` is the first data key's, which every backup has, whatever was rotated since. The file is
    in the first of the `folders` that takes it.
    """

    def __init__(
        self, documents: Documents, seal: Seal, clock: Clock, folders: Sequence[Path]
    ) -> None:
        self.files = [journal_in(folder, seal) for folder in dict.fromkeys(folders)]
        self._documents = documents
        self._seal = seal
        self._clock = clock
        self._gathered: defaultdict[str, dict[str, Document]] = defaultdict(dict)
        self._unstored: list[Document] = []
        self._filed: FIFOCache[tuple[str, int], None] = FIFOCache(MOST_KNOWN_AS_FILED)
        self._flushing = asyncio.Lock()
        self._filing = asyncio.Lock()
        """A thread that finds the file's own lock taken sleeps for 50 ms."""
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def enter(self, records: dict[str, list[Document]]) -> list[Put]:
        """File entries for records, by collection. Returns what to write after their change."""
        self._clock.continue_after(await self.last_tick())
        self._unstored += self._take_gathered()  # they happened first
        await self.file([*self._unstored, *(entries := self._entries(records))])
        return [Put(JOURNAL, entry) for entry in entries]

    def enter_soon(self, collection: str, record: Document) -> None:
        """For a change that was just made, and that nobody waits to hear of."""
        self._gathered[collection][record.id] = record
        if self._timer is None:
            # A context of its own, since the caller's claim on a room may be lost by then.
            loop, context = asyncio.get_running_loop(), contextvars.Context()
            self._timer = loop.call_later(GATHER_SECONDS, self._start_flush, context=context)

    def withdraw(self, collection: str, id: str) -> None:
        """A record was stored again before its deletion was entered."""
        self._gathered[collection].pop(id, None)

    async def adopt(self, collection: str, records: Iterable[Document]) -> None:
        """Enter choices that were made with no entry. Any other entry for them prevails."""
        entries = [self._entry(Page(collection, [record]), 0) for record in records]
        stored = await asyncio.gather(*(self._documents.insert(JOURNAL, each) for each in entries))
        await self.file([entry for entry, is_new in zip(entries, stored, strict=True) if is_new])

    async def flush(self) -> None:
        """Enter what has gathered. The file comes first, since the database may be gone."""
        async with self._flushing:
            self._unstored += self._take_gathered()
            if entries := list(self._unstored):
                await self.file(entries)
                await self._documents.write([Put(JOURNAL, entry) for entry in entries])
                del self._unstored[: len(entries)]

    async def file(self, entries: Sequence[Document]) -> None:
        """Put entries in the file, but for those that this process has lately put there."""
        if new := [entry for entry in entries if (entry.id, entry.rank) not in self._filed]:
            async with self._filing:
                await asyncio.to_thread(self._file, new)
            self._filed.update({(entry.id, entry.rank): None for entry in new})

    async def last_tick(self) -> int:
        last = await self._documents.find(JOURNAL, Query(1, descending=True))
        return last[0].rank if last else 0

    async def stored(self, after: int | None = None) -> AsyncIterator[list[Document]]:
        """The database's entries in order, or those past a tick. Other data's are left out."""
        async for page in pages_of(self._documents, JOURNAL, after):
            yield [entry for entry in page if self.open(entry)]

    async def tidy(self) -> None:
        """Compact the file, and give it each entry that only the database has."""
        now, filed = self._clock.now().timestamp(), {}
        for file in reversed(self.files):
            with suppress(OSError):  # `doctor` and the daily backup tell of a folder that is away
                filed = await asyncio.to_thread(file.compact, now)
        self._filed.clear()
        async for page in self.stored():
            await self.file([entry for entry in page if entry.rank > filed.get(entry.id, -1)])

    def latest(self, entries: Iterable[Document]) -> list[Document]:
        """Those that are neither superseded nor expired, in order."""
        ordered, now = sorted(entries, key=lambda entry: entry.rank), self._clock.now().timestamp()
        by_id = {entry.id: entry for entry in ordered}
        return [entry for entry in ordered if by_id[entry.id] is entry and is_live(entry, now)]

    def open(self, entry: Document) -> Page | None:
        try:
            return _codec().validate_json(self._seal.open(entry.body, f"{JOURNAL}/{entry.id}"))
        except BrokenSeal:
            return None

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        await asyncio.gather(*self._tasks, self._flush_or_report())

    def _start_flush(self) -> None:
        self._timer = None
        if self._flushing.locked():  # in an outage, so that flushes do not pile up
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._start_flush)
            return
        self._tasks.add(task := asyncio.create_task(self._flush_or_report()))
        task.add_done_callback(self._tasks.discard)

    async def _flush_or_report(self) -> None:
        try:
            await self.flush()
        except MemekinError as error:
            report("the journal", error)

    def _take_gathered(self) -> list[Document]:
        gathered, self._gathered = self._gathered, defaultdict(dict)
        return self._entries({name: list(each.values()) for name, each in gathered.items()})

    def _entries(self, records: dict[str, list[Document]]) -> list[Document]:
        """A record with a body has an entry to itself, which its next one supersedes."""
        pages = []
        for name, listed in records.items():
            gone = [each for each in listed if not (each.body or name in KEPT_WHOLE)]
            pages += [
                Page(name, gone[at : at + ENTRY_SIZE]) for at in range(0, len(gone), ENTRY_SIZE)
            ]
            pages += [Page(name, [each]) for each in listed if each.body or name in KEPT_WHOLE]
        return [self._entry(page, self._clock.tick()) for page in pages]

    def _entry(self, page: Page, tick: int) -> Document:
        name, (first, *others) = page.collection, page.documents
        # A revision does not supersede an edit, whose old words would then return.
        kind = "revised" if first.body and name not in KEPT_WHOLE else ""
        id_ = secrets.token_hex(16) if others else self._seal.digest(JOURNAL, name, first.id, kind)
        ends = [each.expires for each in page.documents if each.expires]
        body = self._seal.close(_codec().dump_json(page, exclude_defaults=True), f"{JOURNAL}/{id_}")
        entry = Document(id_, body, tick)
        return replace(entry, expires=max(ends)) if len(ends) == len(page.documents) else entry

    def _file(self, entries: Sequence[Document]) -> None:
        for file in self.files:
            try:
                file.add(entries)
            except OSError as error:
                if file is self.files[-1]:
                    raise _unwritable(file, error) from error
                log.debug("%s", _unwritable(file, error))
            else:
                return


def journal_in(folder: Path, seal: Seal) -> JournalFile:
    return JournalFile(folder / f"{name_of(seal.digest)}{SUFFIX}", seal)


def name_of(digest: Callable[..., str]) -> str:
    """How the names of one database's backups and journal begin."""
    return f"memekin-{digest('words', 'backups')[:8]}"


def folders_for(home: Path, backups: Path | None) -> list[Path]:
    """The home folder serves while the backups are off, or their disk is away."""
    return [home / backups, home] if backups else [home]


@cache
def _codec() -> TypeAdapter[Page]:
    return TypeAdapter(Page)


def _unwritable(file: JournalFile, error: OSError) -> DiskTrouble:
    return DiskTrouble(
        f"The journal {file.path} cannot be written: {error.strerror}. "
        "Check its disk and its folder's permissions."
    )
