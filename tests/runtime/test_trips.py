"""A reply's steps read ahead all that they need, and only a local embedder works ahead."""

import pytest

from memekin.memory.changes import ChangeLog
from memekin.memory.memory import Memory
from memekin.memory.shelves import Shelves
from memekin.memory.turns import TURNS
from memekin.memory.vectors import Vectorizer
from memekin.store.fence import Fenced
from tests.support.desk import Flat
from tests.support.shelf import said

pytestmark = pytest.mark.parametrize("database", [None], ids=["sqlite"])

READ_AHEAD = {
    *("outbox", "traces", "house_rules", "pulses", "partners", "talks"),
    *("turns", "changes", "episodes", "members", "usage", "bonds"),
}


@pytest.mark.parametrize("platform", ["telegram"])
async def test_a_reply_makes_no_trip_for_one_record_alone(stage, monkeypatch):
    alone = []

    def noting(read):
        def noted(documents, collection, asked):
            alone.append(collection)
            return read(documents, collection, asked)

        return noted

    monkeypatch.setattr("memekin.store.foresight.TRUSTED_SECONDS", 60)
    monkeypatch.setattr(Fenced, "get", noting(Fenced.get))
    monkeypatch.setattr(Fenced, "find", noting(Fenced.find))
    async with stage.running():
        for words in ("I have a cat", "I have a dog"):
            alone.clear()
            await stage.ask(stage.dm, stage.ana, words)
            await stage.ask(stage.group, stage.ben, f"Doge, {words}")
            await stage.service.idle()
        assert "inbox" in alone
        assert READ_AHEAD.isdisjoint(alone)


async def test_only_an_index_that_is_loaded_has_its_log_read_ahead(store):
    changes = ChangeLog(store)
    shelves = Shelves(store, changes, Flat.name)
    async with shelves.open(["loaded"]):
        assert shelves.lookups(["loaded", "other"]) == [changes.lookup_since("loaded", 0)]


class Noting(Flat):
    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        return await super().embed(texts)


@pytest.mark.parametrize("works_ahead", [False, True])
async def test_what_is_expected_is_embedded_once_and_only_where_allowed(
    clock, database, works_ahead
):
    embedder = Noting()
    vectors = Vectorizer(embedder, clock, works_ahead=works_ahead)
    vectors.expect("before any need", [])
    await vectors.plain("first")
    for text in ("Doge, soon", "soon", "never", "one too many"):
        vectors.expect(text, ["doge"])
    await vectors.plain("soon")
    await vectors.close()
    assert embedder.texts == ["first", "soon", *["never"] * works_ahead]


async def test_an_opt_out_holds_from_the_middle_of_an_embedding(store, clock):
    class Overtaken(Noting):
        async def embed(self, texts):
            await memory.members.choose(first.speaker_id, opted_out=True)
            return await super().embed(texts)

    first, second, embedder = said("Ana", "one secret"), said("Ana", "another"), Overtaken()
    memory = Memory(store, embedder, clock)
    assert [await memory.record([turn]) for turn in (first, second)] == [0, 0]
    assert await store.all(TURNS) == []
    assert second.text not in embedder.texts
    await memory.close()
