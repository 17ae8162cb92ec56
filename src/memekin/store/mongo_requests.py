"""Reads and writes in MongoDB's own terms."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeAlias

from pymongo import DeleteOne, ReplaceOne, UpdateOne

from memekin.store.documents import Delete, Document, Find, Get, Increment, Put, Query, Read, Write

Row: TypeAlias = dict[str, Any]

PREFIX = "memekin_"
"""Keeps our collections apart from those of an application whose database we share."""


class Union:
    """Reads of any collections as one pipeline, which marks each row with its part's number."""

    def __init__(self, reads: Sequence[Read], now: float) -> None:
        ids: defaultdict[str, set[str]] = defaultdict(set)
        for read in reads:
            if isinstance(read, Get):
                ids[read.collection].update(read.ids)
        finds = dict.fromkeys(read for read in reads if isinstance(read, Find))
        self._parts: list[Read] = [*(Get(name, [*each]) for name, each in ids.items()), *finds]
        self._now = now
        self._got: dict[tuple[str, str], Document] = {}
        self._found: dict[Find, list[Document]] = {find: [] for find in finds}
        self.collection = self._parts[0].collection
        self.most_rows = sum(map(len, ids.values())) + sum(find.query.limit for find in finds)

    def pipeline(self) -> list[Row]:
        stages = self._stages(self._parts[0], 0)
        for number, part in enumerate(self._parts[1:], 1):
            more = {"coll": PREFIX + part.collection, "pipeline": self._stages(part, number)}
            stages.append({"$unionWith": more})
        return stages

    def receive(self, rows: Sequence[Row]) -> None:
        for row in rows:
            part = self._parts[row.get("part", 0)]
            if isinstance(part, Get):
                self._got[part.collection, row["_id"]] = document_of(row)
            else:
                self._found[part].append(document_of(row))

    def answer(self, read: Read) -> list[Document]:
        if isinstance(read, Find):  # a union promises no order
            order = attrgetter("rank", "id")
            return sorted(self._found[read], key=order, reverse=read.query.descending)
        keys = {(read.collection, id_) for id_ in read.ids}
        return [self._got[key] for key in keys if key in self._got]

    def _stages(self, part: Read, number: int) -> list[Row]:
        if isinstance(part, Get):
            stages = [{"$match": {"_id": {"$in": part.ids}, **live(self._now)}}]
        else:
            stages = _page(part.query, self._now)
        return [*stages, {"$set": {"part": {"$literal": number}}}] if number else stages


def _page(query: Query, now: float) -> list[Row]:
    where = live(now)
    if query.tag is not None:
        where["tags"] = query.tag
    beyond, direction = ("$lt", -1) if query.descending else ("$gt", 1)
    if query.after:
        rank, id_ = query.after
        where["rank"] = {beyond + "e": rank}
        if id_ or query.descending:
            where["$nor"] = [{"rank": rank, "_id": {"$not": {beyond: id_}}}]
    order = {"rank": direction, "_id": direction}
    return [{"$match": where}, {"$sort": order}, {"$limit": query.limit}]


def live(now: float) -> Row:
    return {"expires": {"$not": {"$lte": now}}}


def request_for(write: Write, namespace: str | None) -> ReplaceOne[Any] | UpdateOne | DeleteOne:
    match write:
        case Put(_, document):
            return ReplaceOne(
                {"_id": document.id}, row_of(document), upsert=True, namespace=namespace
            )
        case Increment(_, id_, amount, expires):
            change = {
                "$inc": {"count": amount},
                "$set": {"expires": expires},
                "$setOnInsert": {"body": b"", "rank": 0, "tags": []},
            }
            return UpdateOne({"_id": id_}, change, upsert=True, namespace=namespace)
        case Delete(_, id_):
            return DeleteOne({"_id": id_}, namespace=namespace)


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
