"""The contract that every database keeps."""

import asyncio
import random
from dataclasses import replace

import pytest
from motor.motor_asyncio import AsyncIOMotorClient

from memekin.store.documents import (
    SCAN_PAGE_SIZE,
    Delete,
    Document,
    Increment,
    Put,
    Query,
)
from memekin.store.mongo import MongoDocuments
from memekin.store.sqlite import SQLiteDocuments


@pytest.fixture(params=["sqlite", "pymongo", "motor"])
def driver(request):
    return request.param, None if request.param == "sqlite" else request.getfixturevalue(
        "mongo_url"
    )


@pytest.fixture
async def connect(driver, tmp_path, clock):
    name, url = driver
    opened, clients = [], []

    def connect():
        if name == "sqlite":
            opened.append(SQLiteDocuments(tmp_path / "test.db", clock))
        elif name == "pymongo":
            opened.append(MongoDocuments.connect(url, clock))
        else:
            clients.append(AsyncIOMotorClient(url))
            opened.append(MongoDocuments(clients[-1].get_default_database(), clock))
        return opened[-1]

    yield connect
    for documents in opened:
        await documents.close()
    for client in clients:
        client.close()


@pytest.fixture
def db(connect):
    return connect()


def ids(documents):
    return [document.id for document in documents]


async def test_a_document_comes_back_as_it_went_in(db, clock):
    document = Document("a", b"\x00\xff", 2**62, ("x", "y"), clock.now().timestamp() + 0.5, 7)
    assert await db.insert("c", document, durable=True)
    assert await db.get("c", ["a", "missing"]) == [document]
    assert await db.get("other", ["a"]) == []
    assert await db.get("c", []) == []


async def test_of_many_inserts_of_one_id_from_two_connections_one_wins(connect):
    connections = [connect(), connect()]
    await connections[0].get("c", ["a"])
    attempts = [connections[n % 2].insert("c", Document("a", bytes([n]))) for n in range(10)]
    won = await asyncio.gather(*attempts)
    assert won.count(True) == 1
    assert await connections[1].get("c", ["a"]) == [Document("a", bytes([won.index(True)]))]


async def test_a_swap_needs_the_expected_body(db):
    assert not await db.swap("c", Document("a", b"new"), b"old")
    await db.insert("c", Document("a", b"old", tags=("before",)))
    assert not await db.swap("c", Document("a", b"new"), b"other")
    assert await db.swap("c", Document("a", b"new", tags=("after",)), b"old")
    assert await db.find("c", Query(9, "before")) == []
    assert await db.find("c", Query(9, "after")) == [Document("a", b"new", tags=("after",))]


async def test_writes_apply_in_order_across_collections(db):
    a, b = Document("a", b"1"), Document("b", b"2")
    await db.write([Put("c", a), Put("d", a), Delete("c", "a"), Put("c", b), Delete("c", "none")])
    assert await db.find("c", Query(9)) == [b]
    assert await db.find("d", Query(9)) == [a]


async def test_many_writes_at_once_end_as_they_would_one_by_one(db):
    rng, expected = random.Random(0), {}
    for _ in range(10):
        writes = []
        for number in range(150):
            id_ = str(rng.randrange(60))
            body, count = expected.pop(id_, (b"", 0))
            kind = rng.choice((Put, Put, Increment, Delete))
            if kind is Put:
                writes.append(Put("a", Document(id_, b"%d" % number)))
                expected[id_] = b"%d" % number, 0
            elif kind is Increment:
                writes.append(Increment("a", id_, number))
                expected[id_] = body, count + number
            else:
                writes.append(Delete("a", id_))
        await db.write(writes)
        assert {d.id: (d.body, d.count) for d in await db.find("a", Query(100))} == expected


async def test_no_increment_is_lost(connect):
    connections = [connect(), connect()]
    await connections[0].get("c", ["n"])
    await asyncio.gather(*(connections[n % 2].write([Increment("c", "n", 3)]) for n in range(40)))
    assert await connections[0].get("c", ["n"]) == [Document("n", count=120)]


async def test_what_has_expired_is_absent_and_then_swept(db, clock):
    mortal = Document("a", b"1", tags=("t",), expires=clock.now().timestamp() + 10)
    await db.write([Put("c", mortal), Put("c", replace(mortal, id="b")), Put("c", Document("z"))])
    clock.advance(seconds=10)
    assert await db.get("c", ["a"]) == []
    assert await db.find("c", Query(9, "t")) == []
    assert not await db.swap("c", Document("a", b"2"), b"1")
    assert await db.insert("c", Document("a", b"3"))

    await db.sweep()
    clock.advance(seconds=-10)
    assert ids(await db.find("c", Query(9))) == ["a", "z"]


@pytest.mark.parametrize("descending", [False, True])
async def test_pages_follow_rank_and_then_id_after_any_history(db, descending):
    rng = random.Random(1)
    model, writes = {}, []
    for _ in range(300):
        id_ = f"{rng.randrange(80):02}"
        if rng.random() < 0.2:
            model.pop(id_, None)
            writes.append(Delete("c", id_))
        else:
            tags = tuple(rng.choices("xyz", k=rng.randrange(3)))
            model[id_] = Document(id_, b"", rng.randrange(-3, 6), tags)
            writes.append(Put("c", model[id_]))
    for start in range(0, len(writes), 10):
        await db.write(writes[start : start + 10])

    for tag in (None, "x", "y"):
        found, query = [], Query(7, tag, descending=descending)
        while page := await db.find("c", query):
            found += page
            query = replace(query, after=(page[-1].rank, page[-1].id))
        wanted = [document for document in model.values() if tag in (None, *document.tags)]
        assert found == sorted(wanted, key=lambda d: (d.rank, d.id), reverse=descending)


async def test_a_document_that_keeps_its_rank_is_found_by_just_its_present_tags(db):
    for tags in ("xy", "yx", "yz", "", "x"):
        await db.write([Put("c", Document("a", b"", 1, tuple(tags)))])
        assert {tag for tag in "xyz" if await db.find("c", Query(1, tag))} == set(tags)


async def test_concurrent_callers_each_see_their_own_writes_and_a_cancelled_one_harms_none(db):
    async def write_and_read(number):
        await db.write([Put("c", Document(str(number))), Put("d", Document(str(number)))])
        return ids(await db.get("d", [str(number)]))

    callers = [asyncio.create_task(write_and_read(number)) for number in range(30)]
    await asyncio.sleep(0)
    callers[0].cancel()
    assert await asyncio.gather(*callers[1:]) == [[str(number)] for number in range(1, 30)]


async def test_gets_made_together_each_have_their_own_answer(db):
    await db.write([Put(name, Document(id_, name.encode())) for name in "cd" for id_ in "123"])
    asked = [("none", "1"), ("c", "121"), ("d", "2"), ("c", "39"), ("c", "")]
    answers = await asyncio.gather(*(db.get(name, [*ids]) for name, ids in asked))
    found = [sorted(each.body.decode() + each.id for each in answer) for answer in answers]
    assert found == [[], ["c1", "c2"], ["d2"], ["c3"], []]


async def test_of_swaps_made_together_each_learns_its_own_outcome(db):
    await db.write([Put(name, Document(id_, b"old")) for id_ in "abc" for name in "cd"])
    tries = [("a", b"old"), ("b", b"other"), ("a", b"old"), ("c", b"old"), ("none", b"old")]
    swaps = (db.swap("c", Document(id_, b"%d" % n), old) for n, (id_, old) in enumerate(tries))
    made = await asyncio.gather(*swaps)
    assert (made[0] != made[2], made[1], made[3], made[4]) == (True, False, True, False)
    bodies = {each.id: each.body for each in await db.find("c", Query(9))}
    assert bodies == {"a": b"0" if made[0] else b"2", "b": b"old", "c": b"3"}


def numbered(collection, count):
    return [Put(collection, Document(f"{n:05}", rank=n)) for n in range(count)]


async def scanned(pages):
    return [(page.collection, document) async for page in pages for document in page.documents]


async def test_a_scan_has_every_live_document_of_every_collection(db, clock):
    now = clock.now().timestamp()
    whole = Document("a", b"\x00\n\xff", -(2**62), ("x", "y"), now + 0.5, 7)
    many = numbered("many", 2 * SCAN_PAGE_SIZE)
    await db.write([Put("c", whole), Put("c", Document("old", expires=now)), *many])
    await db.write([Increment("counter", "n", 2**40)])
    found = await scanned(db.scan(first=["many", "absent"], last=["c"]))
    assert len(found) == len(many) + 2
    assert set(found) == {
        ("c", whole),
        ("counter", Document("n", count=2**40)),
        *(("many", put.document) for put in many),
    }


async def test_a_scan_sees_a_document_once_though_its_rank_changes(connect):
    reader, writer, count = connect(), connect(), SCAN_PAGE_SIZE + 9
    await writer.write(numbered("c", count))
    pages = reader.scan()
    seen = list((await anext(pages)).documents)
    await writer.write([Put("c", Document(f"{n:05}", rank=-n)) for n in range(count)])
    seen += [document for _, document in await scanned(pages)]
    assert sorted(ids(seen)) == [f"{n:05}" for n in range(count)]


@pytest.mark.parametrize("onward", ["archive", "brand_new", "last"])
async def test_a_scan_does_not_lose_what_moves_onward_from_a_first_collection(connect, onward):
    reader, writer = connect(), connect()
    await writer.write([*numbered("queue", SCAN_PAGE_SIZE + 1), *numbered("archive", 1)])
    moving = f"{SCAN_PAGE_SIZE:05}"
    pages = reader.scan(first=["queue"], last=["last"])
    await anext(pages)
    await writer.write([Put(onward, Document(moving)), Delete("queue", moving)])
    assert moving in [document.id for _, document in await scanned(pages)]


async def test_a_scan_may_be_abandoned(db):
    await db.write(numbered("c", SCAN_PAGE_SIZE + 1))
    pages = db.scan()
    await anext(pages)
    await pages.aclose()
    assert await db.insert("c", Document("more"))


async def test_the_census_names_each_collection(db):
    assert await db.census() == {}
    await db.write([*numbered("a", 3), Increment("b", "n", 5)])
    assert await db.census() == {"a": 3, "b": 1}


async def test_clearing_empties_one_collection_and_leaves_it_usable(db):
    tagged = Document("t", tags=("x",))
    await db.write([*numbered("c", 1_200), Put("c", tagged), Put("other", tagged)])
    await db.clear("c")
    await db.clear("absent")
    assert await scanned(db.scan()) == [("other", tagged)]
    await db.write([Put("c", Document("t"))])
    assert await db.find("c", Query(9, "x")) == []
    assert ids(await db.find("c", Query(9))) == ["t"]


async def test_a_swap_can_be_durable(db):
    await db.insert("c", Document("a", b"1"))
    assert await db.swap("c", Document("a", b"2"), b"1", durable=True)
    assert not await db.swap("c", Document("a", b"3"), b"1", durable=True)
    assert await db.get("c", ["a"]) == [Document("a", b"2")]


async def test_a_number_too_large_fails_only_its_own_caller(db):
    async def too_large(attempt):
        with pytest.raises(OverflowError):
            await attempt()

    *_, stored, found = await asyncio.gather(
        too_large(lambda: db.insert("c", Document("huge", rank=2**63))),
        too_large(lambda: db.write([Increment("d", "huge", 2**63)])),
        too_large(lambda: db.find("d", Query(1, after=(2**63, "")))),
        db.write([Increment("d", "small", 1)]),
        db.insert("c", Document("small")),
        db.get("e", ["none"]),
    )
    assert (stored, found) == (True, [])
    assert [each.count for each in await db.find("d", Query(9))] == [1]
