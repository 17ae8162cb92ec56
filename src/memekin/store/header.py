"""The store's own unsealed records: its header, which a running process watches, and its ticks.

The header is one JSON document, `DatabaseHeader`: the format's number, the names of the migrations
applied, the data keys wrapped under the owner's key, an id that each restore changes, and whether a
restore or a rotation is under way.
"""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from memekin.core.batching import Batcher
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.store.cache import DocumentCache
from memekin.store.documents import (
    DatabaseDamaged,
    Delete,
    Document,
    Documents,
    Page,
    Put,
    Query,
    Write,
)

META, HEADER = "meta", "header"
CACHE_HOLDER = "cache"
"""A record beside the header, with the token of the process that answers from its cache."""
REVOKED = b"revoked "
"""Put before that token by another process that is about to write."""
CACHE_PAUSE_SECONDS = 60
"""After another process has written, or a write has failed that may yet land."""
RELEASE_SECONDS = 1
LEASE_SECONDS = 0.5
"""How long one look at the header is trusted."""
GRACE_SECONDS = 1.5
"""How long a restore or a cache waits for leases to lapse and for the writes under them to land."""
SEQUENCE = "sequence"
"""One empty document for each process, whose rank is the tick that it saved last."""
UNSAVED_TICKS = 1_000_000
"""How far a process may get past the tick that it saved: about a second."""
RANKED_BY_TICK = ("inbox", "traces", "turns")
"""Where the last tick is found in data that has no sequence."""
MOST_PROCESSES = 100


class DatabaseHeader(BaseModel):
    """The data's format, its wrapped keys and its state."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    format: int
    migrations: tuple[str, ...]
    wrapped_key: bytes
    generation: str = ""
    """Changed by each restore, which is how a process learns that its data was replaced."""
    restoring: bool = False
    rotating: bool = False
    """The newest data key opens records, and seals none yet."""

    def document(self) -> Document:
        return Document(HEADER, self.model_dump_json().encode())

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


async def read_header(documents: Documents) -> DatabaseHeader | None:
    found = await documents.get(META, [HEADER])
    return _parse(found[0], documents) if found else None


async def amend_header(
    documents: Documents, generation: str, change: Callable[[DatabaseHeader], DatabaseHeader]
) -> None:
    """Change the header durably, without undoing what another process changed in it."""
    while found := await documents.get(META, [HEADER]):
        header = _parse(found[0], documents)
        if header.generation != generation:
            break
        if await documents.swap(META, change(header).document(), found[0].body, durable=True):
            return
    raise MemekinError(
        f"A restore replaced the data in {documents.description} meanwhile. "
        "Let it finish, and try again."
    )


def _parse(document: Document, documents: Documents) -> DatabaseHeader:
    try:
        return DatabaseHeader.model_validate_json(document.body)
    except ValidationError:
        raise DatabaseDamaged(
            f"The header of {documents.description} cannot be read. Nothing was changed. Upgrade "
            "Memekin if a later one wrote it, or else run `memekin restore FILE --replace`."
        ) from None


class DataReplaced(StoreUnavailable):
    """Counts as an outage, so that messages wait on their platform until the restart."""


class GuardedDocuments:
    """Refuses all work once a restore has replaced the data, and may answer from a cache.

    Both rest on a lease: a look at the header that is trusted for `LEASE_SECONDS` of real time.
    A process caches only while its token is the `CACHE_HOLDER`. Any other revokes that before it
    writes, and waits out the holder's lease. So no read misses a write that has returned.
    `follow` is shown the header at each look.
    """

    def __init__(
        self,
        documents: Documents,
        generation: str,
        clock: Clock,
        follow: Callable[[DatabaseHeader], None] = lambda _: None,
    ) -> None:
        self.description = documents.description
        self.cache = DocumentCache(lambda: clock.now().timestamp(), self.ids)
        self._documents = documents
        self._generation = generation
        self._follow = follow
        self._looked_at = -math.inf
        self._looks = Batcher(self._look)
        self._token = secrets.token_hex(8).encode()
        self._holder = b""
        self._cache_from = math.inf
        """When to take the cache, or to turn it on once it is held."""

    def start_caching(self) -> None:
        self._cache_from = min(self._cache_from, time.monotonic())
        self._looked_at = -math.inf

    async def get(self, collection: str, ids: Sequence[str]) -> list[Document]:
        if await self._may_use_cache() and collection != META:
            return await self.cache.get(collection, ids, self._get)
        return await self._get(collection, ids)

    async def find(self, collection: str, query: Query) -> list[Document]:
        if await self._may_use_cache() and collection != META:
            return await self.cache.find(collection, query, self._find)
        return await self._find(collection, query)

    async def ids(self, collection: str, after: str, limit: int) -> list[str]:
        await self.hold_lease()
        return await self._documents.ids(collection, after, limit)

    async def insert(self, collection: str, document: Document, *, durable: bool = False) -> bool:
        insert = partial(self._documents.insert, collection, document, durable=durable)
        return await self._write([Put(collection, document)], insert)

    async def swap(
        self, collection: str, document: Document, expected: bytes, *, durable: bool = False
    ) -> bool:
        swap = partial(self._documents.swap, collection, document, expected, durable=durable)
        return await self._write([Put(collection, document)], swap)

    async def write(self, writes: Sequence[Write], *, durable: bool = False) -> None:
        await self._write(writes, partial(self._documents.write, writes, durable=durable))

    async def census(self) -> dict[str, int]:
        await self.hold_lease()
        return await self._documents.census()

    async def scan(
        self, first: Sequence[str] = (), last: Sequence[str] = ()
    ) -> AsyncGenerator[Page, None]:
        async with aclosing(self._documents.scan(first, last)) as pages:
            async for page in pages:
                await self.hold_lease()
                yield page
        await self.hold_lease()

    async def clear(self, collection: str) -> None:
        try:
            await self._write((), partial(self._documents.clear, collection))
        finally:
            self.cache.reset(on=self.cache.is_on)

    async def sweep(self) -> None:
        """It empties the cache too, which so outlives no change that was made by hand."""
        await self.hold_lease()
        await self._documents.sweep()
        self.cache.reset(on=self.cache.is_on)

    async def close(self) -> None:
        await self.cache.close()
        await self._looks.close()
        if self._holder == self._token:
            self._holder = b""
            with suppress(MemekinError, TimeoutError):  # or the next writer revokes it
                async with asyncio.timeout(RELEASE_SECONDS):
                    await self._swap_holder(self._token, b"")
        await self._documents.close()

    async def hold_lease(self) -> None:
        """Callers share one look, and so in an outage one timeout."""
        if self._lease_has_lapsed() and not await self._looks.submit(None, ()):
            raise DataReplaced(
                f"The data in {self.description} was replaced or removed after this process "
                "opened it. Start it again, once any restore has finished."
            )

    async def _may_use_cache(self) -> bool:
        """A look may have taken longer than the lease that it gave.

        A read gives way to other tasks even if it has no trip to wait for. Busy rooms so take each
        step together, while its code is in the processor's caches, which saves a fifth of the time.
        """
        await asyncio.sleep(0)
        await self.hold_lease()
        return self.cache.is_on and not self._lease_has_lapsed()

    async def _get(self, collection: str, ids: Sequence[str]) -> list[Document]:
        found = await self._documents.get(collection, ids)
        await self.hold_lease()  # a slow read may bring records under a data key that is new
        return found

    async def _find(self, collection: str, query: Query) -> list[Document]:
        found = await self._documents.find(collection, query)
        await self.hold_lease()
        return found

    async def _write(
        self, writes: Sequence[Write], write: Callable[[], Awaitable[bool | None]]
    ) -> bool:
        await self._revoke_other_cache()
        leased_at = self._looked_at
        try:
            made = await self.cache.write(writes, write())
        except BaseException:
            self._pause_caching(CACHE_PAUSE_SECONDS)
            raise
        if time.monotonic() - leased_at > GRACE_SECONDS:
            if not await self._looks.submit(None, ()):
                raise DataReplaced(
                    f"A slow write to {self.description} overlapped a restore, and may have "
                    "changed the restored data. Stop this process, and restore again."
                )
            await self._revoke_other_cache()
        return made

    async def _revoke_other_cache(self) -> None:
        """The mark stays until the wait is over, so that a third process waits too."""
        await self.hold_lease()
        while (holder := self._holder).removeprefix(REVOKED) not in (b"", self._token):
            if holder.startswith(REVOKED):
                await asyncio.sleep(LEASE_SECONDS)
            await self._swap_holder(holder, b"" if holder.startswith(REVOKED) else REVOKED + holder)
            self._looked_at = -math.inf
            await self.hold_lease()

    def _lease_has_lapsed(self) -> bool:
        return time.monotonic() - self._looked_at >= LEASE_SECONDS

    async def _look(self, _kind: None, _items: list[None]) -> bool:
        """Renew the lease, unless the data was replaced."""
        if not self._lease_has_lapsed():
            return True
        started = time.monotonic()
        found = {each.id: each for each in await self._documents.get(META, [HEADER, CACHE_HOLDER])}
        header = _parse(found[HEADER], self._documents) if HEADER in found else None
        if header is None or header.generation != self._generation:
            self._holder = b""
            self._pause_caching(math.inf)
            return False
        self._follow(header)
        before, self._holder = self._holder, found.get(CACHE_HOLDER, Document("")).body
        if before == self._token != self._holder:
            self._pause_caching(CACHE_PAUSE_SECONDS)
        elif started >= self._cache_from and not self.cache.is_on:
            await self._resume_caching(has_record=CACHE_HOLDER in found)
        self._looked_at = started
        return True

    async def _resume_caching(self, *, has_record: bool) -> None:
        """One look takes the cache, and one after the others' leases have lapsed turns it on."""
        if self._holder == self._token:
            self.cache.reset(on=True)
        elif self._holder.removeprefix(REVOKED) in (b"", self._token):
            token = secrets.token_hex(8).encode()  # so that no late revocation frees a new hold
            try:
                if not has_record:
                    await self._documents.insert(META, Document(CACHE_HOLDER))
                is_taken = await self._swap_holder(self._holder, token)
            except StoreUnavailable:  # reads go on, as on a full disk
                self._pause_caching(CACHE_PAUSE_SECONDS)
            else:
                if is_taken:
                    self._token = self._holder = token
                    self._pause_caching(GRACE_SECONDS)

    def _pause_caching(self, seconds: float) -> None:
        self.cache.reset(on=False)
        self._cache_from = max(self._cache_from, time.monotonic() + seconds)

    async def _swap_holder(self, old: bytes, new: bytes) -> bool:
        return await self._documents.swap(META, Document(CACHE_HOLDER, new), old)


class TickSequence:
    """Keeps the clock's ticks growing across restarts and between processes."""

    def __init__(self, documents: Documents, clock: Clock) -> None:
        self._documents = documents
        self._clock = clock
        self._id = secrets.token_hex(8)
        self._saved = 0
        self._saving = asyncio.Lock()

    async def resume(self) -> None:
        """Move the clock's ticks past all that are stored."""
        saved = await self._highest(SEQUENCE, MOST_PROCESSES)
        found = saved or [each for name in RANKED_BY_TICK for each in await self._highest(name)]
        if found:
            self._clock.continue_after(max(each.rank for each in found) + UNSAVED_TICKS)
        if len(saved) == MOST_PROCESSES:
            await self._documents.write([Delete(SEQUENCE, each.id) for each in saved[1:]])

    async def save(self, *, at_once: bool = False) -> None:
        """Call this before anything that may hold a tick is stored."""
        needed = self._clock.last_tick - UNSAVED_TICKS
        if not at_once and self._saved >= needed:
            return
        async with self._saving:
            if not at_once and self._saved >= needed:
                return
            for each in await self._highest(SEQUENCE):
                self._clock.continue_after(each.rank)
            tick = self._clock.last_tick
            await self._documents.write([Put(SEQUENCE, Document(self._id, rank=tick))])
            self._saved = tick

    async def _highest(self, collection: str, count: int = 1) -> list[Document]:
        return await self._documents.find(collection, Query(count, descending=True))
