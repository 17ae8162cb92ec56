"""Documents in MongoDB, through only those calls that PyMongo and Motor both have."""

import logging
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from inspect import isawaitable
from itertools import groupby
from operator import attrgetter
from typing import Any, Self, TypeAlias

from pymongo import AsyncMongoClient, DeleteOne, IndexModel, ReplaceOne, UpdateOne, WriteConcern
from pymongo import errors as mongo

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.store.batching import Batcher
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

Row: TypeAlias = dict[str, Any]

PREFIX = "memekin_"
"""Keeps our collections apart from those of an application whose database we share."""

_TIMEOUTS_MS = {"serverSelectionTimeoutMS": 5_000, "socketTimeoutMS": 30_000}
_DUPLICATE_KEY = 11000
_NOT_ALLOWED = {13, 18, 8000}
"""The codes for unauthorised, failed authentication, and Atlas's own form of both."""


class MongoDocuments:
    def __init__(self, database: Any, clock: Clock) -> None:
        """Use a PyMongo or Motor database that somebody else opened and will close."""
        self.description = f"the MongoDB database {database.name!r}"
        self._database = database
        self._clock = clock
        self._own_client: AsyncMongoClient[Any] | None = None
        self._collection = cache(lambda name: database[PREFIX + name])
        self._indexed: set[str] = set()
        self._reads = Batcher(self._read)
        self._finds = Batcher(self._find)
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
        found = await self._reads.submit(collection, ids)
        return [found[id_] for id_ in set(ids) if id_ in found]

    async def find(self, collection: str, query: Query) -> list[Document]:
        return (await self._finds.submit(collection, [query]))[query]

    async def insert(self, collection: str, document: Document, *, durable: bool = False) -> bool:
        row = _row(document)
        refused = await self._inserts.submit((collection, durable), [row])
        return not any(each is row for each in refused)

    async def swap(
        self, collection: str, document: Document, expected: bytes, *, durable: bool = False
    ) -> bool:
        unchanged = {"_id": document.id, "body": expected, **self._live()}
        with self._translated_errors():
            target = await self._writable(collection, durable)
            return bool((await target.replace_one(unchanged, _row(document))).matched_count)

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
        for batcher in (self._reads, self._finds, self._inserts, self._writes):
            await batcher.close()
        if self._own_client:
            await self._own_client.close()

    async def _collections(self) -> list[str]:
        with self._translated_errors():
            names = await self._database.list_collection_names()
        return [name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)]

    async def _scan(self, collection: str) -> AsyncGenerator[Page, None]:
        """By id, since a change of rank could carry a document past the reader."""
        where = self._live()
        while True:
            with self._translated_errors():
                cursor = self._collection(collection).find(
                    where, sort=[("_id", 1)], limit=SCAN_PAGE_SIZE, batch_size=SCAN_PAGE_SIZE + 1
                )
                rows = await cursor.to_list(None)
            if rows:
                yield Page(collection, [_document(row) for row in rows])
            if len(rows) < SCAN_PAGE_SIZE:
                return
            where["_id"] = {"$gt": rows[-1]["_id"]}

    async def _read(self, collection: str, ids: list[str]) -> dict[str, Document]:
        with self._translated_errors():
            cursor = self._collection(collection).find(
                {"_id": {"$in": ids}, **self._live()}, batch_size=len(ids) + 1
            )
            return {row["_id"]: _document(row) for row in await cursor.to_list(None)}

    async def _find(self, collection: str, queries: list[Query]) -> dict[Query, list[Document]]:
        """Several queries travel as one pipeline, which marks each row with its query's number."""
        name, distinct = PREFIX + collection, list(dict.fromkeys(queries))
        first, *others = (self._stages(query, number) for number, query in enumerate(distinct))
        pipeline = [*first, *({"$unionWith": {"coll": name, "pipeline": o}} for o in others)]
        most = sum(query.limit for query in distinct)
        with self._translated_errors():
            cursor = self._collection(collection).aggregate(pipeline, batchSize=most + 1)
            # Motor gives the cursor at once, and PyMongo when awaited.
            rows = await (await cursor if isawaitable(cursor) else cursor).to_list(None)
        found: dict[Query, list[Document]] = {query: [] for query in distinct}
        for row in rows:
            found[distinct[row["query"]]].append(_document(row))
        for query, documents in found.items():  # a union promises no order
            documents.sort(key=attrgetter("rank", "id"), reverse=query.descending)
        return found

    def _stages(self, query: Query, number: int) -> list[dict[str, Any]]:
        where = self._live()
        if query.tag is not None:
            where["tags"] = query.tag
        beyond, direction = ("$lt", -1) if query.descending else ("$gt", 1)
        if query.after:
            rank, id_ = query.after
            where["rank"] = {beyond + "e": rank}
            where["$nor"] = [{"rank": rank, "_id": {"$not": {beyond: id_}}}]
        return [
            {"$match": where},
            {"$sort": {"rank": direction, "_id": direction}},
            {"$limit": query.limit},
            {"$set": {"query": {"$literal": number}}},
        ]

    async def _insert(self, kind: tuple[str, bool], rows: list[Row]) -> list[Row]:
        """The rows whose ids were taken."""
        expired = {"expires": {"$lte": self._now()}}
        requests = [ReplaceOne({"_id": row["_id"], **expired}, row, upsert=True) for row in rows]
        with self._translated_errors():
            try:
                await (await self._writable(*kind)).bulk_write(requests, ordered=False)
            except mongo.BulkWriteError as failure:
                errors = failure.details["writeErrors"]
                only_taken = all(error["code"] == _DUPLICATE_KEY for error in errors)
                if failure.details["writeConcernErrors"] or not only_taken:
                    raise
                return [rows[error["index"]] for error in errors]
        return []

    async def _write(self, kind: tuple[str, bool], writes: list[Write]) -> None:
        with self._translated_errors():
            target = await self._writable(*kind)
            await target.bulk_write([_request(write) for write in writes])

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
        if durable:
            return target.with_options(write_concern=WriteConcern(w="majority", j=True))
        return target

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except mongo.PyMongoError as error:
            if isinstance(error, mongo.OperationFailure) and error.code in _NOT_ALLOWED:
                raise MemekinError(
                    f"Access to {self.description} was refused. Check the user and password in "
                    "the `database` URL, and that the user has the readWrite role."
                ) from error
            cause = str(error).partition(" (configured timeouts")[0].partition(", Timeout:")[0]
            raise StoreUnavailable(
                f"Cannot use {self.description}: {cause[:200]}. "
                "Check that the server is running and that `database` names it."
            ) from error


def _request(write: Write) -> ReplaceOne[Any] | UpdateOne | DeleteOne:
    match write:
        case Put(_, document):
            return ReplaceOne({"_id": document.id}, _row(document), upsert=True)
        case Increment(_, id_, amount, expires):
            change = {
                "$inc": {"count": amount},
                "$set": {"expires": expires},
                "$setOnInsert": {"body": b"", "rank": 0, "tags": []},
            }
            return UpdateOne({"_id": id_}, change, upsert=True)
        case Delete(_, id_):
            return DeleteOne({"_id": id_})


def _row(document: Document) -> Row:
    return {
        "_id": document.id,
        "body": document.body,
        "rank": document.rank,
        "tags": list(document.tags),
        "expires": document.expires,
        "count": document.count,
    }


def _document(row: Row) -> Document:
    return Document(
        row["_id"], row["body"], int(row["rank"]), tuple(row["tags"]), row["expires"], row["count"]
    )
