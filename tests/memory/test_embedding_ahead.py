"""Only a local embedder works ahead."""

import pytest

from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS
from memekin.memory.vectors import Vectorizer
from tests.support.desk import Flat
from tests.support.shelf import said

pytestmark = pytest.mark.parametrize("database", [None], ids=["sqlite"])


class Noting(Flat):
    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        return await super().embed(texts)


@pytest.mark.parametrize("is_local", [False, True])
async def test_what_is_expected_is_embedded_once_and_only_where_allowed(
    clock, database, is_local, monkeypatch
):
    monkeypatch.setattr("memekin.memory.vectors.MOST_AHEAD", 2)
    embedder = Noting()
    vectors = Vectorizer(embedder, clock, is_local=is_local)
    vectors.expect("before any need", [])
    await vectors.plain("first")
    for text in ("Doge, soon", "soon", "never", "one too many"):
        vectors.expect(text, ["doge"])
    await vectors.plain("soon")
    await vectors.close()
    assert embedder.texts == ["first", "soon", *["never"] * is_local]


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
