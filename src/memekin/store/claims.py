"""Claims, by which an attempt that was given up cannot write over its successor.

Each of an attempt's writes is a transaction that also touches its claim. Taking the claim
conflicts with that, so a write lands wholly before the successor's first read, or never.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from bson import Binary
from pymongo import WriteConcern
from pymongo import errors as mongo
from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.asynchronous.collection import AsyncCollection

from memekin.core.clock import Clock
from memekin.core.errors import StoreUnavailable
from memekin.store.documents import Document
from memekin.store.mongo_requests import row_of

T = TypeVar("T")
Session: TypeAlias = AsyncClientSession | None

CLAIMS = "claims"
KEPT_SECONDS = 3600
"""After its last use. An attempt whose claim is gone has lost it."""
BLOCKED_MS = 1_500
"""Taking a claim for longer than this is waiting for a transaction that was left open."""
MAJORITY = WriteConcern(w="majority", j=True)

CURRENT: "ContextVar[Claim | None]" = ContextVar("claim", default=None)


class Superseded(StoreUnavailable):
    """Counts as an outage, so that nothing is given up for it: the successor does the work."""

    def __init__(self) -> None:
        super().__init__("Another worker has taken this over, and finishes it.")


class Claim:
    """One attempt's. Its methods raise `Superseded`, or the driver's errors."""

    def __init__(
        self,
        claims: AsyncCollection[Any],
        session: AsyncClientSession,
        clock: Clock,
        key: str,
        epoch: int,
    ) -> None:
        self.lost = asyncio.Event()
        self.is_over = False
        """The tasks that an attempt started inherit its claim, and some outlive it. They
        write freely after an attempt that was finished, and never after one that was given up."""
        self._claims = claims
        self._session = session
        self._clock = clock
        self._key = key
        self._epoch = epoch
        self._turn = asyncio.Lock()

    async def take(self) -> None:
        """From any attempt of an earlier epoch."""
        session, now = bytes(self._session.session_id["id"]), self._now()
        row = row_of(Document(self._key, session, self._epoch, expires=now + KEPT_SECONDS))
        earlier, expired = {"rank": {"$lte": self._epoch}}, {"expires": {"$lte": now}}
        free = {"_id": self._key, "$or": [earlier, expired]}
        while True:
            try:
                await self._claims.find_one_and_replace(
                    free, row, upsert=True, maxTimeMS=BLOCKED_MS
                )
            except mongo.DuplicateKeyError:
                raise Superseded from None
            except mongo.PyMongoError as error:
                if not error.timeout or isinstance(error, mongo.ConnectionFailure):
                    raise
                await self._abort_predecessor()
            else:
                return

    async def confirm(self) -> None:
        """It is a write, since a primary that has been deposed may still answer a read."""
        async with self._turn:
            self._refuse_if_lost()
            await self._touch(None)

    async def under(self, write: Callable[[Session], Awaitable[T]]) -> T:
        """The driver repeats the transaction after a conflict, and through an election."""

        async def checked(session: Session) -> T:
            await self._touch(session)
            return await write(session)

        async with self._turn:
            self._refuse_if_lost()
            if self.is_over:
                return await write(None)
            return await self._session.with_transaction(checked, write_concern=MAJORITY)

    async def end(self) -> None:
        """Return when its session is free."""
        self.is_over = not self.lost.is_set()
        async with self._turn:
            pass

    def _refuse_if_lost(self) -> None:
        if self.lost.is_set():
            raise Superseded

    async def _touch(self, session: Session) -> None:
        ours = {"_id": self._key, "rank": self._epoch}
        change = {"$inc": {"count": 1}, "$set": {"expires": self._now() + KEPT_SECONDS}}
        if not (await self._claims.update_one(ours, change, session=session)).matched_count:
            self.lost.set()
            raise Superseded

    async def _abort_predecessor(self) -> None:
        """MongoDB keeps a dead process's transaction open for a minute, with all its locks."""
        if held := await self._claims.find_one({"_id": self._key, "rank": {"$lt": self._epoch}}):
            session = {"id": Binary(held["body"], subtype=4)}
            await self._claims.database.client.admin.command("killSessions", [session])

    def _now(self) -> float:
        return self._clock.now().timestamp()


def current_claim() -> Claim | None:
    claim = CURRENT.get()
    return None if claim is None or claim.is_over else claim
