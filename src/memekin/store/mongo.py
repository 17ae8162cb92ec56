"""Documents in MongoDB, through only those calls that PyMongo and Motor both have.

It needs MongoDB 4.4, and neither transactions nor a replica set. Every `_id` is a keyed hash, so it
is the shard key for collections that grow. A look-up by tag goes to every shard, since tags are an
array, which a shard key cannot be.
"""

import asyncio
import logging
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from typing import Any, Self, TypeAlias, TypeVar

import pymongo.lock
from pymongo import (
    AsyncMongoClient,
    DeleteOne,
    IndexModel,
    InsertOne,
    ReplaceOne,
    UpdateOne,
    WriteConcern,
)
from pymongo import errors as mongo

from memekin.core.batching import Batcher
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.core.tasks import Tasks
from memekin.store.documents import (
    SCAN_PAGE_SIZE,
    Delete,
    Document,
    Increment,
    Page,
    Put,
    Query,
    Write,
)

T = TypeVar("T")
Row: TypeAlias = dict[str, Any]

PREFIX = "memekin_"
"""Keeps our collections apart from those of an application whose database we share."""
_DURABLY = WriteConcern(w="majority", j=True)
_TIMEOUTS_MS = {"serverSelectionTimeoutMS": 5_000, "socketTimeoutMS": 30_000}
_DUPLICATE_KEY = 11000
_UNAUTHORISED, _BAD_PASSWORD = 13, 18
_ATLAS = 8000
"""The code of all that Atlas's shared tiers refuse. Only the words tell the cause."""


def make_waits_safe_to_cancel() -> None:
    """Patch PyMongo for the whole process, which is only for a process that is Memekin's own.

    It waits for a server with `wait_for(condition.wait())`, which before Python 3.12 runs in a task
    of its own. A caller that is cancelled while that task takes the lock back leaves it locked for
    good, and every later call then waits without a limit. An election under load is enough.
    """
    if sys.version_info < (3, 12):
        vars(pymongo.lock)["wait_for"] = _wait_in_place


async def _wait_in_place(waiting: Awaitable[T], timeout: float | None) -> T:
    async with asyncio.timeout(timeout):
        return await waiting


def _where(query: Query) -> Row:
    where: Row = {} if query.tag is None else {"tags": query.tag}
    if query.after:
        (rank, id_), beyond = query.after, "$lt" if query.descending else "$gt"
        where["rank"] = {beyond + "e": rank}
        if id_ or query.descending:
            where["$nor"] = [{"rank": rank, "_id": {"$not": {beyond: id_}}}]
    return where


def request_for(write: Write) -> ReplaceOne[Any] | UpdateOne | DeleteOne:
    match write:
        case Put(_, document):
            return ReplaceOne({"_id": document.id}, row_of(document), upsert=True)
        case Increment(_, id_, amount, expires):
            change = {
                "$inc": {"count": amount},
                "$set": {"expires": expires},
                "$setOnInsert": {"body": b"", "rank": 0, "tags": []},
            }
            return UpdateOne({"_id": id_}, change, upsert=True)
        case Delete(_, id_):
            return DeleteOne({"_id": id_})


def row_of(document: Document) -> Row:
    return {
        "_id": document.id,
        "body": document.body,
        "rank": document.rank,
        "tags": list(document.tags),
        "expires": document.expires,
        "count": document.count,
    }


def document_of(row: Row) -> Document:
    return Document(
        row["_id"], row["body"], int(row["rank"]), tuple(row["tags"]), row["expires"], row["count"]
    )


class MongoDocuments:
    def __init__(self, database: Any, clock: Clock) -> None:
        """Use a PyMongo or Motor database that somebody else opened and will close."""
        self.description = f"the MongoDB database {database.name!r}"
        self._database = database
        self._clock = clock
        self._own_client: AsyncMongoClient[Any] | None = None
        self._collection = cache(lambda name: database[PREFIX + name])
        self._durable = cache(
            lambda name: self._collection(name).with_options(write_concern=_DURABLY)
        )
        self._indexed: set[str] = set()
        self._calls = Tasks()
        self._gets = Batcher(self._get)
        self._inserts = Batcher(self._insert)
        self._writes = Batcher(self._write)

    @classmethod
    def connect(cls, url: str, clock: Clock) -> Self:
        logging.getLogger("pymongo").setLevel(logging.INFO)  # at DEBUG it logs every command
        defaults: dict[str, Any] = {
            option: ms for option, ms in _TIMEOUTS_MS.items() if option.lower() not in url.lower()
        }
        try:
            client: AsyncMongoClient[Any] = AsyncMongoClient(url, **defaults)
            documents = cls(client.get_default_database("memekin"), clock)
        except (mongo.PyMongoError, ValueError):
            # The driver's own text may quote the password.
            raise MemekinError(
                "The `database` URL cannot be understood. Write it as "
                "mongodb://USER:PASSWORD@HOST:PORT/NAME, with any : / or @ in the password "
                "percent-encoded."
            ) from None
        documents._own_client = client
        return documents

    async def get(self, collection: str, ids: Sequence[str]) -> list[Document]:
        found = await self._gets.submit(collection, ids)
        return [found[id_] for id_ in set(ids) if id_ in found]

    async def find(self, collection: str, query: Query) -> list[Document]:
        direction = -1 if query.descending else 1
        order = [("rank", direction), ("_id", direction)]
        return await self._shielded(self._select(collection, _where(query), query.limit, order))

    async def ids(self, collection: str, after: str, limit: int) -> list[str]:
        with self._translated_errors():
            cursor = self._collection(collection).find(
                {"_id": {"$gt": after}}, ["_id"], sort=[("_id", 1)], limit=limit, batch_size=limit
            )
            return [row["_id"] for row in await cursor.to_list(None)]

    async def insert(self, collection: str, document: Document, *, durable: bool = False) -> bool:
        row = row_of(document)
        refused = await self._inserts.submit((collection, durable), [row])
        return not any(each is row for each in refused)

    async def swap(
        self, collection: str, document: Document, expected: bytes, *, durable: bool = False
    ) -> bool:
        unchanged = {"_id": document.id, "body": expected, **self._live()}

        async def replace() -> bool:
            with self._translated_errors():
                target = await self._writable(collection, durable)
                return bool((await target.replace_one(unchanged, row_of(document))).matched_count)

        return await self._shielded(replace())

    async def write(self, writes: Sequence[Write], *, durable: bool = False) -> None:
        for collection, run in groupby(writes, key=lambda write: write.collection):
            await self._writes.submit((collection, durable), list(run))

    async def census(self) -> dict[str, int]:
        with self._translated_errors():
            return {
                name: await self._collection(name).estimated_document_count()
                for name in await self._collections()
            }

    async def scan(
        self, first: Sequence[str] = (), last: Sequence[str] = ()
    ) -> AsyncGenerator[Page, None]:
        for collection in first:
            async for page in self._scan(collection):
                yield page
        # Listed only now, as what left the first collections may have gone to a new one.
        rest = sorted({*await self._collections()} - {*first, *last})
        for collection in (*rest, *last):
            async for page in self._scan(collection):
                yield page

    async def clear(self, collection: str) -> None:
        with self._translated_errors():
            await self._database.drop_collection(PREFIX + collection)
        self._indexed.discard(collection)

    async def sweep(self) -> None:
        with self._translated_errors():
            for name in await self._collections():
                await self._collection(name).delete_many({"expires": {"$lte": self._now()}})

    async def close(self) -> None:
        for batcher in (self._gets, self._inserts, self._writes):
            await batcher.close()
        await self._calls.cancel()
        if self._own_client:
            await self._own_client.close()

    async def _collections(self) -> list[str]:
        with self._translated_errors():
            names = await self._database.list_collection_names()
        return [name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)]

    async def _scan(self, collection: str) -> AsyncGenerator[Page, None]:
        """By id, since a change of rank could carry a document past the reader."""
        where: Row = {}
        while documents := await self._select(collection, where, SCAN_PAGE_SIZE, [("_id", 1)]):
            yield Page(collection, documents)
            if len(documents) < SCAN_PAGE_SIZE:
                return
            where = {"_id": {"$gt": documents[-1].id}}

    async def _get(self, collection: str, ids: list[str]) -> dict[str, Document]:
        found = await self._select(collection, {"_id": {"$in": ids}}, len(ids))
        return {document.id: document for document in found}

    async def _select(
        self, collection: str, where: Row, limit: int, order: list[tuple[str, int]] | None = None
    ) -> list[Document]:
        if not limit:  # to MongoDB that is no limit
            return []
        with self._translated_errors():
            cursor = self._collection(collection).find(
                where | self._live(), sort=order, limit=limit, batch_size=limit + 1
            )
            return [document_of(row) for row in await cursor.to_list(None)]

    async def _shielded(self, call: Coroutine[Any, Any, T]) -> T:
        """A cancelled caller must not cancel the driver: see `make_waits_safe_to_cancel`."""
        return await asyncio.shield(self._calls.start(call))

    async def _insert(self, kind: tuple[str, bool], rows: list[Row]) -> list[Row]:
        """The rows whose ids were taken. A plain insert costs the server far less than a test."""
        if not (refused := await self._refused(kind, rows, InsertOne)):
            return []
        expired = {"expires": {"$lte": self._now()}}
        return await self._refused(
            kind, refused, lambda row: ReplaceOne({"_id": row["_id"], **expired}, row, upsert=True)
        )

    async def _refused(
        self, kind: tuple[str, bool], rows: list[Row], request: Callable[[Row], object]
    ) -> list[Row]:
        with self._translated_errors():
            try:
                await (await self._writable(*kind)).bulk_write([*map(request, rows)], ordered=False)
            except mongo.BulkWriteError as failure:
                errors = failure.details["writeErrors"]
                only_taken = all(error["code"] == _DUPLICATE_KEY for error in errors)
                if failure.details["writeConcernErrors"] or not only_taken:
                    raise
                return [rows[error["index"]] for error in errors]
        return []

    async def _write(self, kind: tuple[str, bool], writes: list[Write]) -> None:
        with self._translated_errors():
            await (await self._writable(*kind)).bulk_write([*map(request_for, writes)])

    def _now(self) -> float:
        return self._clock.now().timestamp()

    def _live(self) -> dict[str, Any]:
        return {"expires": {"$not": {"$lte": self._now()}}}

    async def _writable(self, collection: str, durable: bool = False) -> Any:
        """Indexes are made at the first write, so that only reading changes nothing."""
        target = self._collection(collection)
        if collection not in self._indexed:
            await target.create_indexes(
                [
                    IndexModel([("tags", 1), ("rank", 1), ("_id", 1)]),
                    IndexModel([("rank", 1), ("_id", 1)]),
                    IndexModel("expires"),
                ]
            )
            self._indexed.add(collection)
        return self._durable(collection) if durable else target

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except mongo.PyMongoError as error:
            raise StoreUnavailable(_explained(error, self.description)) from error


def _explained(error: mongo.PyMongoError, database: str) -> str:
    code, cause = getattr(error, "code", None), str(error)
    if isinstance(error, mongo.OperationFailure) and (details := error.details):
        # The driver's own text would quote the whole of each write.
        refusal = [*details.get("writeErrors", ()), *details.get("writeConcernErrors", ()), details]
        code, cause = refusal[0].get("code"), refusal[0].get("errmsg", cause)
    atlas_says = cause.lower() if code == _ATLAS else ""
    cause = cause.partition(" (configured timeouts")[0].partition(", Timeout:")[0][:200].rstrip(".")
    if code == _BAD_PASSWORD or "bad auth" in atlas_says or "authentication failed" in atlas_says:
        return f"Access to {database} was refused. Check the user and password in `database`."
    if code == _UNAUTHORISED or "user is not allowed" in atlas_says or "authorized" in atlas_says:
        return (
            f"Access to {database} was refused. Check that `database` names a user, and that "
            "the user has the readWrite role there."
        )
    if "quota" in atlas_says:
        remedy = "Move to a larger tier, or free some space and set `memory.keep_days`"
    elif atlas_says:
        remedy = "That is a limit of the Atlas tier: keep within it, or move to a larger one"
    elif ".mongodb.net" in cause:
        remedy = "Check that Atlas's IP access list has this machine, and the cluster is not paused"
    else:
        remedy = "Check that the server is running and that `database` names it"
    return f"Cannot use {database}: {cause}. {remedy}."
