import errno
import os
import random
import shutil
import stat
import tracemalloc
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from pathlib import Path

import pymongo
import pytest

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.store import Counter, IndexKeys, Table, archive, open_store, opening
from memekin.store import backup as restoring
from memekin.store import header as fence
from memekin.store.archive import BOOKKEEPING
from memekin.store.backup import back_up, restore
from memekin.store.documents import Document, Put, Query
from memekin.store.header import read_header
from memekin.store.migrations import MIGRATIONS, Migration
from memekin.store.opening import connected

WORDS = Table("words", str, lambda word: IndexKeys(word, len(word), [("initial", word[0])]))
HITS = Counter("hits")
FILE = Path("memekin.backup")

on_sqlite = pytest.mark.parametrize("database", [None], ids=["sqlite"])


@pytest.fixture(autouse=True)
def short_leases(monkeypatch):
    monkeypatch.setattr(fence, "LEASE_SECONDS", 0.02)
    monkeypatch.setattr(restoring, "GRACE_SECONDS", 0.05)


class Place:
    """A home and its `database` setting."""

    def __init__(self, database, home, clock):
        self.at = database, home, clock
        self.home = home

    async def open(self):
        return await open_store(*self.at)

    async def write(self, *changes):
        async with opened(self) as store:
            await store.write(*changes)

    async def words(self):
        async with opened(self) as store:
            return sorted(await store.all(WORDS))

    async def raw(self):
        async with connected(*self.at) as documents:
            return {(p.collection, d) async for p in documents.scan() for d in p.documents}

    async def records(self):
        return {record for record in await self.raw() if record[0] not in BOOKKEEPING}

    def back_up(self, path=FILE, **options):
        return back_up(*self.at, path, **options)

    def restore(self, path=FILE, **options):
        return restore(*self.at, path, **options)


@asynccontextmanager
async def opened(place):
    store = await place.open()
    try:
        yield store
    finally:
        await store.close()


@pytest.fixture
def here(database, home, clock):
    return Place(database, home, clock)


@pytest.fixture
def new_machine(tmp_path, clock):
    return Place(None, tmp_path, clock)


@pytest.fixture
async def saved(here):
    """The backup has "wow", and the database has gained "later" since."""
    await here.write(WORDS.put("wow"), HITS.add("n", 3))
    await here.back_up()
    await here.write(WORDS.put("later"))


def at_step(label, act):
    """A progress display that does something once that step has advanced."""

    @contextmanager
    def progress(name, total):
        yield lambda _: act() if name == label else None

    return progress


def interrupt():
    raise InterruptedError(errno.EINTR, "Interrupted")


async def test_data_moves_to_mongodb_and_back_unchanged(home, clock, mongo_url, new_machine):
    sqlite, mongo = Place(None, home, clock), Place(mongo_url, home, clock)
    soon = clock.now() + timedelta(seconds=90.25)
    brief = Table("brief", str, lambda word: IndexKeys(word, -(2**62), expires=soon))
    words = [f"w{n}" for n in range(1_100)]
    await sqlite.write(*map(WORDS.put, words), brief.put("猫\n"), HITS.add("n", 2**40, soon))
    before = await sqlite.records()

    assert (await sqlite.back_up()).records == len(before) == 1_102
    assert (await mongo.restore()).records == 1_102
    assert await mongo.records() == before
    await mongo.back_up(overwrite=True)
    shutil.copy(home / "memekin.key", new_machine.home)
    await new_machine.restore()
    assert await new_machine.records() == before

    for place in (mongo, new_machine):
        async with opened(place) as store:
            await store.write(HITS.add("n", 1, soon))
            assert await store.counts(HITS, "n") == [2**40 + 1]
            assert sorted(await store.all(WORDS, ("initial", "w"))) == sorted(words)


async def test_a_backup_is_private_and_holds_no_words_and_no_key(here, home):
    await here.write(WORDS.put("porto"))
    await here.back_up()
    assert stat.S_IMODE(FILE.stat().st_mode) == 0o600
    assert list(Path().iterdir()) == [FILE]
    for secret in (b"porto", b"words", (home / "memekin.key").read_bytes().strip()):
        assert secret not in FILE.read_bytes()


async def test_backing_up_nothing_makes_nothing(here, home, database):
    with pytest.raises(MemekinError, match="Nothing is stored"):
        await here.back_up()
    assert [*home.iterdir(), *Path().iterdir()] == []
    if database:
        with pymongo.MongoClient(database) as client:
            assert client.get_default_database().list_collection_names() == []


@on_sqlite
@pytest.mark.parametrize("hard_links", [True, False])
async def test_a_file_is_never_overwritten_unasked(saved, here, monkeypatch, hard_links):
    def unsupported(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not hard_links:
        monkeypatch.setattr(os, "link", unsupported)
    before, other = FILE.read_bytes(), Path("other")
    with pytest.raises(MemekinError, match="--force"):
        await here.back_up()
    with pytest.raises(MemekinError, match="--force"):
        await here.back_up(other, progress=at_step("Backing up", lambda: other.write_text("mine")))
    assert (FILE.read_bytes(), other.read_text()) == (before, "mine")
    assert (await here.back_up(Path("third"))).records == 3


async def test_a_backup_that_fails_leaves_the_earlier_one(saved, here):
    before = FILE.read_bytes()
    with pytest.raises(MemekinError, match="cannot be written"):
        await here.back_up(overwrite=True, progress=at_step("Backing up", interrupt))
    assert {path: path.read_bytes() for path in Path().iterdir()} == {FILE: before}


@on_sqlite
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("memekin.key", "where a key or the database"),
        ("memekin.db", "where a key or the database"),
        (".", "not a file"),
        ("no/such/folder", "folder exists"),
    ],
)
async def test_a_bad_target_is_refused_even_by_force(saved, here, home, name, cause):
    with pytest.raises(MemekinError, match=cause):
        await here.back_up(home / name, overwrite=True)
    assert await here.words() == ["later", "wow"]


@on_sqlite
async def test_neither_direction_holds_the_data_in_memory(here):
    async with opened(here) as store:
        await store.documents.write(
            [Put("c", Document(str(n), bytes(2_000))) for n in range(10_000)]
        )
    tracemalloc.start()
    try:
        await here.back_up()
        await here.restore(replace=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < FILE.stat().st_size / 2


def frames_of(data):
    start = len(archive.MAGIC) + 4
    start += int.from_bytes(data[start - 2 : start]) + 32
    parts = [data[:start]]
    while start < len(data):
        end = start + 8 + int.from_bytes(data[start : start + 4])
        parts.append(data[start:end])
        start = end
    return parts


@on_sqlite
async def test_any_damage_is_refused_before_anything_is_written(saved, here, home, new_machine):
    shutil.copy(home / "memekin.key", new_machine.home)
    await here.back_up(Path("second"))
    good, chance = FILE.read_bytes(), random.Random(3)
    frames, others = frames_of(good), frames_of(Path("second").read_bytes())
    assert len(frames) == 5
    flipped = [
        good[:at] + bytes([good[at] ^ 1 << chance.randrange(8)]) + good[at + 1 :]
        for at in range(len(good))
    ]
    rearranged = [
        b"".join(frames[n] for n in order)
        for order in ([0, 1, 2, 4], [0, 1, 3, 2, 4], [0, 1, 2, 2, 3, 4], [0, 4], [0, 1, 2, 3, 4, 4])
    ]
    spliced = b"".join([*frames[:3], others[3], frames[4]])
    cases = [(good[:at], "cut short") for at in range(len(good))]
    cases += [(bad, "damaged|cut short") for bad in (*flipped, *rearranged, spliced, good + b"\n")]
    for bad, cause in cases:
        FILE.write_bytes(bad)
        with pytest.raises(MemekinError, match=cause):
            await new_machine.restore(replace=True)
    assert [path.name for path in new_machine.home.iterdir()] == ["memekin.key"]


async def test_a_backup_that_lacks_only_its_last_byte_leaves_the_data_alone(saved, here):
    before = await here.raw()
    FILE.write_bytes(FILE.read_bytes()[:-1])
    with pytest.raises(MemekinError, match=r"cut short.*Copy it again"):
        await here.restore(replace=True)
    assert await here.raw() == before


@on_sqlite
@pytest.mark.parametrize(
    ("name", "cause"),
    [("memekin.db", "not a Memekin backup"), ("absent", "no file"), (".", "no file")],
)
async def test_what_is_no_backup_is_refused(saved, here, home, name, cause):
    with pytest.raises(MemekinError, match=cause):
        await here.restore(home / name, replace=True)


@on_sqlite
async def test_a_later_kind_of_file_asks_for_an_upgrade(saved, here, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "VERSION", 2)
        await here.back_up(overwrite=True)
    with pytest.raises(MemekinError, match=r"version 2.*Upgrade"):
        await here.restore(replace=True)


@on_sqlite
async def test_older_data_is_migrated_and_newer_data_refused(saved, here, monkeypatch):
    steps = (*MIGRATIONS, Migration("add", lambda store: store.write(WORDS.put("migrated"))))
    with monkeypatch.context() as later:
        later.setattr(restoring, "MIGRATIONS", steps)
        later.setattr(opening, "MIGRATIONS", steps)
        await here.restore(replace=True)
        assert (await here.back_up(overwrite=True)).records == 3
    with pytest.raises(MemekinError, match=rf"format {len(MIGRATIONS) + 2}.*Upgrade"):
        await here.restore(replace=True)


@on_sqlite
async def test_a_missing_key_is_asked_for_and_none_is_made(saved, new_machine):
    with pytest.raises(MemekinError, match=r"is missing.*memekin\.key"):
        await new_machine.restore()
    assert list(new_machine.home.iterdir()) == []


@on_sqlite
@pytest.mark.parametrize("given_in", ["variable", "folder"])
async def test_a_new_machine_keeps_the_key_of_its_first_run(
    saved, home, new_machine, monkeypatch, given_in
):
    await new_machine.write()
    with pytest.raises(MemekinError, match=r"wrong one.*MEMEKIN_OLD_KEY.*old-keys"):
        await new_machine.restore()
    folder = new_machine.home / "old-keys"
    folder.mkdir()
    (folder / "notes.txt").write_text("no key")
    with monkeypatch.context() as once:
        if given_in == "variable":
            once.setenv("MEMEKIN_OLD_KEY", (home / "memekin.key").read_text())
        else:
            shutil.copy(home / "memekin.key", folder)
        await new_machine.restore()
    shutil.rmtree(folder)
    assert await new_machine.words() == ["wow"]


async def test_present_data_is_discarded_only_on_request(saved, here):
    await here.write(Table("newer", str, IndexKeys).put("x"))
    before = await here.raw()
    with pytest.raises(MemekinError, match=r"already \(hits, newer, words\).*--replace"):
        await here.restore()
    assert await here.raw() == before
    await here.restore(replace=True)
    assert await here.words() == ["wow"]
    assert {collection for collection, _ in await here.records()} == {"hits", "words"}


async def test_what_is_disposable_or_expired_is_not_data(saved, here, clock):
    await here.write(
        WORDS.delete("wow"), WORDS.delete("later"), Counter("c").add("n", 1, clock.now())
    )
    await here.restore(disposable=["hits"])
    assert await here.words() == ["wow"]


async def test_a_host_applications_collections_are_left_alone(mongo_url, home, clock):
    here = Place(mongo_url, home, clock)
    with pymongo.MongoClient(mongo_url) as client:
        theirs = client.get_default_database()["orders"]
        theirs.insert_one({"_id": 1})
        await here.write()
        assert (await here.back_up()).records == 0
        await here.restore()
        assert list(theirs.find()) == [{"_id": 1}]


@pytest.mark.parametrize("step", ["Discarding the present data", "Restoring"])
async def test_an_interrupted_restore_does_not_open_and_can_be_run_again(saved, here, step):
    with pytest.raises(MemekinError, match="restore again"):
        await here.restore(replace=True, progress=at_step(step, interrupt))
    for attempt in (here.open, lambda: here.back_up(overwrite=True)):
        with pytest.raises(MemekinError, match=r"has not finished.*memekin restore"):
            await attempt()
    await here.restore()
    assert await here.words() == ["wow"]


async def test_tags_find_what_was_restored_and_follow_later_writes(saved, here):
    await here.restore(replace=True)
    async with connected(*here.at) as documents:
        [wow] = await documents.find(WORDS.name, Query(9))
        assert await documents.find(WORDS.name, Query(9, wow.tags[0])) == [wow]
    await here.write(WORDS.put("later"), WORDS.put("woof"), WORDS.delete("wow"))
    async with opened(here) as store:
        assert await store.all(WORDS, ("initial", "w")) == ["woof"]
        assert await store.all(WORDS, ("initial", "l")) == ["later"]


async def test_an_unreadable_header_can_be_restored_over(saved, here):
    async with connected(*here.at) as documents:
        await documents.write([Put("meta", Document("header", b"?"))])
    with pytest.raises(MemekinError, match="--replace"):
        await here.restore()
    await here.restore(replace=True)
    assert await here.words() == ["wow"]


@on_sqlite
async def test_a_damaged_sqlite_file_can_be_restored_over(saved, here, home):
    (home / "memekin.db").write_text("rubbish " * 999)
    with pytest.raises(MemekinError, match=r"damaged.*--replace"):
        await here.restore()
    await here.restore(replace=True)
    assert await here.words() == ["wow"]


async def test_a_process_with_the_old_data_open_is_shut_out(saved, here):
    async with opened(here) as stale:
        await stale.get(WORDS, "wow")
        await here.restore(replace=True)
        for attempt in (
            lambda: stale.write(WORDS.delete("wow")),
            lambda: stale.insert(WORDS, "stale"),
            lambda: stale.update(WORDS, "stale", lambda _: "stale"),
            lambda: stale.all(WORDS),
        ):
            with pytest.raises(StoreUnavailable, match=r"was replaced.*Start it again"):
                await attempt()
    assert await here.words() == ["wow"]


@on_sqlite
async def test_a_write_that_stalls_through_a_restore_says_so(saved, here, monkeypatch):
    monkeypatch.setattr(fence, "GRACE_SECONDS", restoring.GRACE_SECONDS)
    async with connected(*here.at) as documents:
        stale, write = (
            fence.GuardedDocuments(documents, (await read_header(documents)).generation, Clock()),
            documents.write,
        )

        async def stalling(writes, durable):
            await here.restore(replace=True)
            await write(writes)

        monkeypatch.setattr(documents, "write", stalling)
        with pytest.raises(StoreUnavailable, match="restore again"):
            await stale.write([Put("c", Document("late"))])


@on_sqlite
async def test_sqlite_takes_writes_and_sweeps_while_it_is_being_read(saved, here, monkeypatch):
    monkeypatch.setattr("memekin.store.sqlite.CHECKPOINT_WAIT_SECONDS", 0)
    await here.write(*(WORDS.put(f"w{n}") for n in range(600)))
    before = await here.raw()
    async with opened(here) as running, connected(*here.at) as documents:
        pages = documents.scan()
        seen = [await anext(pages)]
        await running.write(*(WORDS.delete(f"w{n}") for n in range(600)), WORDS.put("new"))
        await running.sweep()
        seen += [page async for page in pages]
    assert {(page.collection, d) for page in seen for d in page.documents} == before
