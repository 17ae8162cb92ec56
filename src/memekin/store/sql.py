"""The tables of the SQLite file, and the statements that read and write them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import TypeAlias

from memekin.store.documents import Delete, Document, Increment, Put, Query, Write

Statement: TypeAlias = tuple[str, Sequence[object]]
"""sqlite3 gives up the GIL for each statement and each named value, so both are kept few."""
_TAG = """INSERT OR IGNORE INTO tags
    SELECT DISTINCT new.collection, value, new.rank, new.id FROM json_each(new.tags) {};"""
_UNTAG = """DELETE FROM tags WHERE collection = old.collection AND rank = old.rank AND id = old.id
    AND tag IN (SELECT value FROM json_each(old.tags) {});"""
_CHANGED = "WHERE old.rank != new.rank OR value NOT IN (SELECT value FROM json_each({}.tags))"
"""Each tag lies on a page of its own, so one that stays is not written again."""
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
CREATE TRIGGER IF NOT EXISTS tag AFTER INSERT ON documents BEGIN {_TAG.format("")} END;
CREATE TRIGGER IF NOT EXISTS untag AFTER DELETE ON documents BEGIN {_UNTAG.format("")} END;
DROP TRIGGER IF EXISTS retag;
CREATE TRIGGER IF NOT EXISTS change_tags AFTER UPDATE OF tags, rank ON documents
    WHEN old.rank != new.rank OR old.tags != new.tags
    BEGIN {_UNTAG.format(_CHANGED.format("new"))} {_TAG.format(_CHANGED.format("old"))} END;
COMMIT;
"""
STOP_TAGGING = "DROP TRIGGER IF EXISTS tag; DROP TRIGGER IF EXISTS untag; DELETE FROM tags;"
TAG_ALL = f"""
PRAGMA temp_store = FILE;
INSERT OR IGNORE INTO tags SELECT d.collection, value, d.rank, d.id
    FROM documents d, json_each(d.tags) ORDER BY 1, 2, 3, 4;
PRAGMA temp_store = MEMORY;
{SCHEMA}"""
SELECT = "SELECT d.id, d.body, d.rank, d.tags, d.expires, d.count"
LIVE = "(d.expires IS NULL OR d.expires > ?)"
AMONG = "IN (SELECT value FROM json_each(?))"
ROW = "(?, ?, ?, ?, ?, ?, ?)"
ADD = "INSERT INTO documents AS d VALUES {} ON CONFLICT (collection, id) DO UPDATE SET "
PUT = f"""{ADD} rank = excluded.rank, expires = excluded.expires, count = excluded.count,
    tags = excluded.tags, body = excluded.body"""
INCREMENT = f"{ADD} count = count + excluded.count, expires = excluded.expires"
ROWS_AT_ONCE = 32


def document_of(
    id_: str, body: bytes, rank: int, tags: str, expires: float | None, count: int
) -> Document:
    return Document(id_, body, rank, _tags_in(tags), expires, count)


@lru_cache(maxsize=1024)
def _tags_in(column: str) -> tuple[str, ...]:
    """The rows of one room mostly have the same."""
    return tuple(json.loads(column))


def select_ids(collection: str, ids: Sequence[str], now: float) -> Statement:
    among, listed = ("= ?", ids[0]) if len(ids) == 1 else (AMONG, json.dumps(ids))
    sql = f"{SELECT} FROM documents d WHERE d.collection = ? AND d.id {among} AND {LIVE}"
    return sql, (collection, listed, now)


def select_page(collection: str, query: Query, now: float) -> Statement:
    if query.tag is None:
        by, source, tag = "d", "documents d WHERE", []
    else:
        by, source = "t", "tags t CROSS JOIN documents d USING (collection, id) WHERE t.tag = ? AND"
        tag = [query.tag]
    beyond, direction = ("<", "DESC") if query.descending else (">", "ASC")
    after = f"AND ({by}.rank, {by}.id) {beyond} (?, ?)" if query.after else ""
    sql = f"""{SELECT} FROM {source} {by}.collection = ? {after} AND {LIVE}
        ORDER BY {by}.rank {direction}, {by}.id {direction} LIMIT ?"""
    return sql, (*tag, collection, *(query.after or ()), now, query.limit)


def insert(collection: str, document: Document, now: float) -> Statement:
    return f"{PUT.format(ROW)} WHERE NOT {LIVE}", (*_row_of(collection, document), now)


def swap(collection: str, document: Document, expected: bytes, now: float) -> Statement:
    sql = f"""UPDATE documents AS d SET rank = ?, expires = ?, count = ?, tags = ?, body = ?
        WHERE collection = ? AND id = ? AND body = ? AND {LIVE}"""
    _, id_, *values = _row_of(collection, document)
    return sql, (*values, collection, id_, expected, now)


def statements_for(writes: Iterable[Write]) -> Iterator[Statement]:
    """Together they have the effect of the writes in their order."""
    last: dict[tuple[str, str], Put | Delete] = {}
    increments: defaultdict[tuple[str, str], list[Increment]] = defaultdict(list)
    for write in writes:
        if isinstance(write, Increment):
            increments[write.collection, write.id].append(write)
        else:
            last[write.collection, write.id] = write
            increments.pop((write.collection, write.id), None)
    deleted, rows = defaultdict(list), []
    for write in last.values():
        if isinstance(write, Put):
            rows.append(_row_of(write.collection, write.document))
        else:
            deleted[write.collection].append(write.id)
    for collection, ids in deleted.items():
        sql = f"DELETE FROM documents WHERE collection = ? AND id {AMONG}"
        yield sql, (collection, json.dumps(ids))
    yield from _adding(PUT, rows)
    counts = [
        _row_of(each.collection, Document(each.id, expires=each.expires, count=each.amount))
        for each in chain(*increments.values())
    ]
    yield from _adding(INCREMENT, counts)


def _adding(sql: str, rows: Sequence[Sequence[object]]) -> Iterator[Statement]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        yield sql.format(", ".join([ROW] * len(some))), [*chain(*some)]


def _row_of(collection: str, document: Document) -> Sequence[object]:
    tags = json.dumps(document.tags)
    return (
        collection,
        document.id,
        document.rank,
        document.expires,
        document.count,
        tags,
        document.body,
    )
