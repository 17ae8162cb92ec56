"""The schema, and reads and writes in SQLite's own terms."""

import json
from functools import lru_cache
from typing import Any, TypeAlias

from memekin.store.documents import Delete, Document, Find, Increment, Put, Query, Read, Write

Statement: TypeAlias = tuple[str, dict[str, Any]]

_TAG = """INSERT OR IGNORE INTO tags
    SELECT DISTINCT new.collection, value, new.rank, new.id FROM json_each(new.tags);"""
_UNTAG = """DELETE FROM tags WHERE collection = old.collection AND rank = old.rank AND id = old.id
    AND tag IN (SELECT value FROM json_each(old.tags));"""
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS documents (
    collection TEXT NOT NULL, id TEXT NOT NULL, rank INTEGER NOT NULL, expires REAL,
    count INTEGER NOT NULL, tags TEXT NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (collection, id));
CREATE INDEX IF NOT EXISTS by_rank ON documents (collection, rank, id);
CREATE INDEX IF NOT EXISTS by_expiry ON documents (expires) WHERE expires IS NOT NULL;
CREATE TABLE IF NOT EXISTS tags (
    collection TEXT, tag TEXT, rank INTEGER, id TEXT,
    PRIMARY KEY (collection, tag, rank, id)) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS tag AFTER INSERT ON documents BEGIN {_TAG} END;
CREATE TRIGGER IF NOT EXISTS untag AFTER DELETE ON documents BEGIN {_UNTAG} END;
CREATE TRIGGER IF NOT EXISTS retag AFTER UPDATE OF tags, rank ON documents
    BEGIN {_UNTAG} {_TAG} END;
COMMIT;
"""

SELECT = "SELECT d.id, d.body, d.rank, d.tags, d.expires, d.count"
LIVE = "(d.expires IS NULL OR d.expires > :now)"
VALUES = "rank = :rank, expires = :expires, count = :count, tags = :tags, body = :body"
ADD = """INSERT INTO documents AS d
    VALUES (:collection, :id, :rank, :expires, :count, :tags, :body)
    ON CONFLICT (collection, id) DO UPDATE SET"""


def document_of(
    id_: str, body: bytes, rank: int, tags: str, expires: float | None, count: int
) -> Document:
    return Document(id_, body, rank, _tags_in(tags), expires, count)


@lru_cache(maxsize=1024)
def _tags_in(column: str) -> tuple[str, ...]:
    """The rows of one room mostly have the same."""
    return tuple(json.loads(column))


def select_for(read: Read, now: float) -> Statement:
    if isinstance(read, Find):
        return _select_page(read.collection, read.query, now)
    if len(read.ids) == 1:
        among, ids = "= :ids", read.ids[0]
    else:
        among, ids = "IN (SELECT value FROM json_each(:ids))", json.dumps(read.ids)
    sql = f"{SELECT} FROM documents d WHERE d.collection = :collection AND d.id {among} AND {LIVE}"
    return sql, {"collection": read.collection, "ids": ids, "now": now}


def _select_page(collection: str, query: Query, now: float) -> Statement:
    if query.tag is None:
        by, source = "d", "documents d WHERE"
    else:
        by, source = "t", "tags t CROSS JOIN documents d USING (collection, id) WHERE"
        source += " t.tag = :tag AND"
    beyond, direction = ("<", "DESC") if query.descending else (">", "ASC")
    after = f"AND ({by}.rank, {by}.id) {beyond} (:rank, :id)" if query.after else ""
    rank, id_ = query.after or (0, "")
    sql = f"""{SELECT} FROM {source} {by}.collection = :collection {after} AND {LIVE}
        ORDER BY {by}.rank {direction}, {by}.id {direction} LIMIT :limit"""
    where = {"collection": collection, "tag": query.tag, "rank": rank, "id": id_, "now": now}
    return sql, where | {"limit": query.limit}


def statement_for(write: Write) -> Statement:
    match write:
        case Put(collection, document):
            return f"{ADD} {VALUES}", row_of(collection, document)
        case Increment(collection, id_, amount, expires):
            row = row_of(collection, Document(id_, expires=expires, count=amount))
            return f"{ADD} count = count + :count, expires = :expires", row
        case Delete(collection, id_):
            sql = "DELETE FROM documents WHERE collection = :collection AND id = :id"
            return sql, {"collection": collection, "id": id_}


def row_of(collection: str, document: Document) -> dict[str, Any]:
    return {
        "collection": collection,
        "id": document.id,
        "rank": document.rank,
        "expires": document.expires,
        "count": document.count,
        "tags": json.dumps(document.tags),
        "body": document.body,
    }
