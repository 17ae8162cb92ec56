import asyncio

import numpy as np

from memekin.core.clock import Clock
from memekin.core.errors import ModelError
from memekin.core.messages import Room, Visibility
from memekin.memory import change_log
from memekin.memory.change_log import ChangeLog
from memekin.memory.index_cache import IndexCache
from memekin.memory.turns import TURNS

ROOM = Room("room", Visibility.PRIVATE)
FILLER = ("lovely weather today", "the bus was late again", "pizza for dinner", "watching a film")


class Shortened:
    """Another embedder, of another size."""

    name = "shortened"

    def __init__(self, embedder):
        self.embedder = embedder
        self.working = asyncio.Event()

    async def embed(self, texts):
        if len(texts) > 1:
            await self.working.wait()
        vectors = (await self.embedder.embed(texts))[:, :200]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class Broken:
    name = "broken"

    async def embed(self, texts):
        raise ModelError("no network")


async def test_recall_goes_by_meaning_and_by_rare_words(mind):
    await mind.tell(ROOM, "ana", *FILLER, "I work as a nurse", "the door code is zx81q")
    assert (await mind.ask(ROOM, "ana", "what is my job?"))[0] == "I work as a nurse"
    assert (await mind.ask(ROOM, "ana", "zx81q"))[0] == "the door code is zx81q"
    assert await mind.ask(ROOM, "ana", "explain quantum chromodynamics") == []


async def test_a_turn_told_twice_is_one_turn_that_both_characters_heard(mind):
    await mind.tell(ROOM, "ana", "my cat is Biscuit")
    await mind.tell(ROOM, "ana", "my cat is Biscuit", heard_by=("stonks",))
    for character in ("doge", "stonks"):
        assert await mind.ask(ROOM, "ana", "cat", character) == ["my cat is Biscuit"]


async def test_an_index_follows_what_other_processes_add_and_delete(new_mind, store):
    reader, writers = new_mind(), [new_mind(), new_mind()]
    assert await reader.ask(ROOM, "ana", "cat") == []
    told = [writers[n % 2].tell(ROOM, "ana", f"cat number {n}") for n in range(8)]
    (gone,), *_ = await asyncio.gather(*told)
    assert len(await reader.ask(ROOM, "ana", "cat")) == 8

    await store.write(TURNS.delete(gone.key))
    await ChangeLog(store).announce(gone.audience, {gone.key: gone.order})
    assert sorted(await reader.ask(ROOM, "ana", "cat")) == [f"cat number {n}" for n in range(1, 8)]


async def test_an_index_that_fell_behind_the_kept_log_starts_over(new_mind, store, monkeypatch):
    monkeypatch.setattr(change_log, "ENTRIES_KEPT", 2)
    monkeypatch.setattr(change_log, "TRIM_EVERY", 2)
    reader, writer = new_mind(), new_mind()
    await reader.ask(ROOM, "ana", "cat")
    for number in range(9):
        await writer.tell(ROOM, "ana", f"cat number {number}")
    assert len(await store.all(change_log.CHANGES, ("shelf", "room:room"))) < 5
    assert len(await reader.ask(ROOM, "ana", "cat")) == 9


async def test_indexes_are_evicted_by_size_and_come_back_whole(mind, store, embedder):
    await mind.tell(ROOM, "ana", *FILLER)
    partitions = IndexCache(store, ChangeLog(store), embedder.name, Clock(), budget_bytes=60_000)

    async def index_of(name):
        async with partitions.open([name]) as indexes:
            return indexes[name]

    first = await index_of("room:room")
    assert await index_of("room:room") is first
    for number in range(100):
        await index_of(f"room:{number}")
    again = await index_of("room:room")
    assert again is not first
    assert again.rows == first.rows


async def test_a_new_embedder_takes_over_in_the_background(new_mind, embedder, store):
    await new_mind().tell(ROOM, "ana", *FILLER, "I work as a nurse")
    other = Shortened(embedder)
    mind = new_mind(other)
    assert (await mind.ask(ROOM, "ana", "nurse"))[0] == "I work as a nurse"
    other.working.set()
    async with asyncio.timeout(30):
        while {turn.embedder for turn in await store.all(TURNS)} != {other.name}:
            await mind.ask(ROOM, "ana", "nurse")
            await asyncio.sleep(0.02)
    assert (await mind.ask(ROOM, "ana", "what is my job?"))[0] == "I work as a nurse"


async def test_a_reply_gets_its_vector_when_a_question_asks_for_replies(mind, store):
    *_, asked = await mind.tell(ROOM, "ana", *FILLER, "any ideas?")
    (reply,) = await mind.tell(
        ROOM, "character:doge", "adopt a kitten", by_bot=True, answers=(asked.key,)
    )
    assert reply.text in await mind.ask(ROOM, "ana", "kitten")
    assert not (await store.get(TURNS, reply.key)).vector
    assert reply.text in await mind.ask(ROOM, "ana", "what did you say about getting a pet cat?")
    assert (await store.get(TURNS, reply.key)).vector


async def test_without_an_embedder_memory_goes_by_words(new_mind, caplog):
    mind = new_mind(Broken())
    await mind.tell(ROOM, "ana", *FILLER, "我的猫叫饼干", "My cats are at the café")
    assert (await mind.ask(ROOM, "ana", "cafe cat"))[0] == "My cats are at the café"
    assert (await mind.ask(ROOM, "ana", "猫叫什么"))[0] == "我的猫叫饼干"
    assert caplog.text.count("words alone") == 1
