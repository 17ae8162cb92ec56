"""A hosted embedder is given no words that may not be kept."""

import pytest

from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS
from tests.support.desk import Flat
from tests.support.shelf import said

pytestmark = pytest.mark.parametrize("database", [None], ids=["sqlite"])


class Noting(Flat):
    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        return await super().embed(texts)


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
