import asyncio
import operator
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from memekin.core.clock import Clock
from memekin.memory import index_cache
from memekin.memory.change_log import ChangeLog
from memekin.memory.index import DEAD_ROWS_IGNORED, IndexView, TurnIndex
from memekin.memory.index_cache import IndexCache
from memekin.memory.search.ranking import StaleView, rank
from memekin.memory.turn_blocks import BLOCK_TURNS, TurnBlocks
from memekin.memory.turns import TURNS
from memekin.memory.vector_matrix import VectorMatrix
from memekin.memory.words import stem
from tests.support.shelf import EMBEDDER, bag_of_words, query, said


@pytest.fixture
def partitions(store):
    return IndexCache(store, ChangeLog(store), EMBEDDER, Clock())


async def put(store, partition, *turns):
    await store.write(*map(TURNS.put, turns))
    await ChangeLog(store).announce(partition, {turn.key: turn.order for turn in turns})


def held_by(index):
    return [index.turn(row) for row in index.rows.values()]


async def index_of(partitions, name):
    async with partitions.open([name]) as indexes:
        return indexes[name]


def test_vectors_survive_being_stored_as_bytes():
    vectors = np.array([bag_of_words(text) for text in ("red kayak", "red cat", "ramen")])
    matrix = VectorMatrix()
    matrix.put([0, 1, 40], vectors)
    taken = matrix.take(np.array([0, 1, 40, 2, 900]), vectors.shape[1])
    assert taken @ vectors[0] == pytest.approx([*(vectors @ vectors[0]), 0, 0], abs=0.005)
    assert list(np.argsort(-matrix.agreements(vectors[0], 900))[:3]) == [0, 1, 40]


def test_older_turns_take_little_memory_and_are_read_whole():
    def replies():
        for turn in asked:
            keys = tuple(f"{turn.room}\n{number}" for number in range(30))
            yield replace(turn, vector=b"", embedder="", also_shown=keys)

    asked = [said("Doge", "such kayak 🛶\nmuch wow") for _ in range(1_000)]
    TurnIndex(EMBEDDER).add(asked[:1] * 100)
    tracemalloc.start()
    index = TurnIndex(EMBEDDER)
    index.add(replies())
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1_000 * len(asked)
    assert held_by(index) == list(replies())


def test_the_estimate_of_an_index_covers_words_that_never_repeat():
    lines = (" ".join(f"word{number}x{place}" for place in range(20)) for number in range(500))
    turns = [said("Ana", line) for line in lines]
    TurnIndex(EMBEDDER).add(turns[:1])
    tracemalloc.start()
    index = TurnIndex(EMBEDDER)
    index.add(turns)
    stem.cache_clear()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < index.size_bytes < 2 * held


async def test_an_index_takes_a_writers_turns_only_if_it_has_missed_nothing(store, partitions):
    first, second, third = (said("Ana", text, audience="room") for text in ("a", "b", "c"))
    await index_of(partitions, "room")
    await put(store, "room", first)
    partitions.follow("room", 1, [first])
    await store.write(TURNS.delete(first.key))
    await ChangeLog(store).announce("room", {first.key: first.order})
    await put(store, "room", second, third)
    partitions.follow("room", 3, [second, third])
    assert set((await index_of(partitions, "room")).rows) == {second.key, third.key}


def test_an_index_is_no_larger_for_coming_from_a_segment():
    cast = tuple(f"character{number}" for number in range(100))
    added, unpacked = TurnIndex(EMBEDDER), TurnIndex(EMBEDDER)
    added.add(replace(said("Ana", f"kayak {number}"), heard_by=cast) for number in range(500))
    unpacked.unpack(added.packed())
    assert held_by(unpacked) == held_by(added)
    assert {turn.heard_by for turn in held_by(unpacked)} == {cast}
    assert unpacked.size_bytes < 1.2 * added.size_bytes


@pytest.mark.parametrize("row", [0, BLOCK_TURNS - 1, BLOCK_TURNS, 2 * BLOCK_TURNS + 1])
def test_an_erased_turn_leaves_its_block_and_spares_its_neighbours(row):
    turns = [replace(said("Ana", f"kayak {number}"), vector=b"") for number in range(40)]
    blocks = TurnBlocks()
    blocks.extend(turns)
    blocks.erase([row])
    with pytest.raises(ValidationError, match="EOF"):
        blocks[row]
    others = [number for number in range(40) if number != row]
    assert [blocks[number].text for number in others] == [turns[n].text for n in others]


async def test_rooms_that_take_turns_keep_most_of_their_indexes_beyond_the_budget(store):
    budget = 90 * index_cache.PARTITION_OVERHEAD_BYTES
    partitions = IndexCache(store, ChangeLog(store), EMBEDDER, Clock(), budget_bytes=budget)
    first, second = [[await index_of(partitions, str(n)) for n in range(100)] for _ in range(2)]
    assert 50 < sum(map(operator.is_, first, second)) <= 90


async def test_beyond_the_budget_the_index_that_has_long_been_unused_goes(store, monkeypatch):
    monkeypatch.setattr(index_cache, "IDLE_SECONDS", 0)
    budget = 20 * index_cache.PARTITION_OVERHEAD_BYTES
    partitions = IndexCache(store, ChangeLog(store), EMBEDDER, Clock(), budget_bytes=budget)
    for number in range(30):
        await index_of(partitions, str(number))
    assert [n for n in range(30) if partitions.hold_only([str(n)], ())] == [*range(10, 30)]


async def test_dead_rows_do_not_pile_up(store, partitions):
    for edit in range(12):
        await put(store, "room", *(said("Ana", f"take {edit}", id=str(n)) for n in range(30)))
        index = await index_of(partitions, "room")
        assert [turn.text for turn in held_by(index)] == [f"take {edit}"] * 30
        assert len(index) <= 30 + DEAD_ROWS_IGNORED


async def test_a_partition_that_is_loading_holds_up_no_other_room(store, partitions, monkeypatch):
    await put(store, "community", said("Ana", "hello", audience="community"))
    await put(store, "large", said("Ana", "hello", audience="large"))
    reached, may_go_on, pages = asyncio.Event(), asyncio.Event(), store.pages

    async def stalling(table, tag=None, **more):
        if table is TURNS and tag == ("shelf", "large"):
            reached.set()
            await may_go_on.wait()
        async for page in pages(table, tag, **more):
            yield page

    async def open_both():
        async with partitions.open(["community", "large"]) as indexes:
            return len(indexes["large"])

    monkeypatch.setattr(store, "pages", stalling)
    loading = asyncio.create_task(open_both())
    await reached.wait()
    assert len(await index_of(partitions, "community")) == 1
    may_go_on.set()
    assert await loading == 1


async def test_loading_gives_way_to_other_work_every_few_turns(store, partitions, monkeypatch):
    await put(store, "room", *(said("Ana", f"line {n}") for n in range(100)))
    indexed, between, add = [], [], TurnIndex.add

    def counting(index, turns):
        indexed.extend(turns)
        add(index, turns)

    monkeypatch.setattr(TurnIndex, "add", counting)
    loading = asyncio.create_task(index_of(partitions, "room"))
    while not loading.done():
        between.append(len(indexed))
        await asyncio.sleep(0)
    assert len(indexed) == 100
    assert np.diff([*between, 100]).max() <= index_cache.TURNS_PER_STEP


@pytest.mark.parametrize(("cpu_seconds", "rests_a_step"), [(0, 1), (1, 5)], ids=["idle", "busy"])
async def test_a_large_load_rests_while_there_is_other_work_and_still_ends(
    store, partitions, monkeypatch, cpu_seconds, rests_a_step
):
    await put(
        store, "room", *(said("Ana", f"line {n}") for n in range(2 * index_cache.TURNS_PER_STEP))
    )
    rests = []

    async def rest(seconds):
        rests.append(seconds)

    time = SimpleNamespace(monotonic=rests.__len__, process_time=lambda: cpu_seconds * len(rests))
    monkeypatch.setattr(index_cache, "time", time)
    monkeypatch.setattr(index_cache, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": rest}))
    monkeypatch.setattr(index_cache, "LOADED_AT_ONCE", 0)
    monkeypatch.setattr(index_cache, "LONGEST_REST_SECONDS", 5)
    assert len(await index_of(partitions, "room")) == 2 * index_cache.TURNS_PER_STEP
    assert len(rests) == 2 * rests_a_step


async def test_a_change_waits_for_the_thread_of_a_cancelled_recall(store, partitions):
    await put(store, "room", said("Ana", "red kayak"))
    index = await index_of(partitions, "room")
    await put(store, "room", said("Ana", "blue kayak"))
    with index.busy:
        catching_up = asyncio.create_task(index_of(partitions, "room"))
        await asyncio.wait([catching_up], timeout=0.1)
        assert len(index) == 1
    assert len(await catching_up) == 2


async def test_a_search_that_starts_after_a_change_is_refused(store, partitions):
    await put(store, "room", said("Ana", "red kayak"))
    index = await index_of(partitions, "room")
    view = IndexView(index, index.heard_by_any({"doge"}, ()))
    await put(store, "room", said("Ana", "blue kayak"))
    await index_of(partitions, "room")
    with pytest.raises(StaleView):
        rank([view], query("kayak"), 5)


@pytest.mark.parametrize("database", [None], ids=["sqlite"])
async def test_a_reply_makes_do_with_the_newest_turns_while_a_load_follows_every_change(
    store, partitions, monkeypatch
):
    for name, value in {"PATIENCE_SECONDS": 0, "NEWEST_TURNS": 2, "LOADED_AT_ONCE": 0}.items():
        monkeypatch.setattr(index_cache, name, value)
    monkeypatch.setattr("memekin.memory.change_log.ENTRIES_KEPT", 2)
    monkeypatch.setattr("memekin.memory.change_log.TRIM_EVERY", 1)
    turns = [said("Ana", f"line {n}", id=str(n), order=n) for n in range(9)]
    await put(store, "room", *turns[:5])
    wanted, taken, pages, loads = asyncio.Semaphore(0), asyncio.Semaphore(0), store.pages, []

    async def turn_by_turn(table, tag=None, **more):
        async for page in pages(table, tag, **more):
            if table is not TURNS:
                yield page
                continue
            loads.append(tag)
            for turn in page:
                await wanted.acquire()
                yield [turn]
                taken.release()

    async def in_a_hurry():
        async with partitions.open(["room"], in_a_hurry=True) as indexes:
            return sorted(turn.id for turn in held_by(indexes["room"]))

    monkeypatch.setattr(store, "pages", turn_by_turn)
    assert await in_a_hurry() == ["3", "4"]
    await store.write(TURNS.delete(turns[4].key))
    await ChangeLog(store).announce("room", {turns[4].key: 4})
    assert await in_a_hurry() == ["3"]
    for turn in turns[5:]:
        await put(store, "room", turn)
        wanted.release()
        await taken.acquire()
    wanted.release()
    await index_of(partitions, "room")
    assert (await in_a_hurry(), len(loads)) == ([*"01235678"], 1)


@pytest.mark.parametrize("database", [None], ids=["sqlite"])
async def test_an_unused_index_goes_and_a_larger_one_stays_longer(store, monkeypatch):
    time = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(index_cache, "time", time)
    monkeypatch.setattr(index_cache, "IDLE_SECONDS", 15)
    partitions = IndexCache(store, ChangeLog(store), EMBEDDER, Clock())
    await put(store, "room", *(said("Ana", f"line {n}") for n in range(30)))
    large, small = await index_of(partitions, "room"), await index_of(partitions, "empty")
    time.monotonic = lambda: 20
    await index_of(partitions, "another")
    assert await index_of(partitions, "room") is large
    assert await index_of(partitions, "empty") is not small
