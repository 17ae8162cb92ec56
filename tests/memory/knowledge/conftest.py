from pathlib import Path

import pytest

from memekin.config.sources import read_sources
from memekin.config.validation import Validator
from memekin.config.yamlfile import read_yaml
from memekin.memory.knowledge import knowledge
from memekin.memory.knowledge.knowledge import Knowledge
from memekin.memory.vectors import Vectorizer
from memekin.models import LocalEmbedder


class Counting:
    """The real embedder under any name, keeping what it was asked."""

    def __init__(self, embedder, name="counting"):
        self.inner, self.name, self.texts, self.failure = embedder, name, [], None

    async def embed(self, texts):
        if self.failure:
            raise self.failure
        self.texts += texts
        return await self.inner.embed(texts)


class Process(Knowledge):
    """One process's knowledge, from `knowledge` lists in YAML."""

    def __init__(self, store, embedder, clock, shared="", **own):
        self.embedder, self.vectors = embedder, Vectorizer(embedder.inner, clock)
        own = {id_: self._sources_in(id_, text) for id_, text in own.items()}
        super().__init__(store, embedder, clock, own, self._sources_in("memekin", shared))

    async def find(self, text, character="doge", *, vector=True, limit=5):
        vector = await self.vectors.query(text) if vector else None
        return await self.search(character, text, vector, limit=limit)

    async def texts(self, *args, **options):
        return [passage.text for passage in await self.find(*args, **options)]

    @staticmethod
    def _sources_in(name, text):
        form = Validator(Path(f"{name}.yaml"))
        form.path.write_text(text, "utf-8")
        sources = read_sources(form, read_yaml(form.path), confined=name != "memekin")
        form.raise_faults()
        return sources


@pytest.fixture
def database():
    """SQLite alone, unless a test asks for more."""


@pytest.fixture
async def start(store, clock, monkeypatch):
    """Each call is another process on the same store."""
    monkeypatch.setattr(knowledge, "LOOK_EVERY_SECONDS", 0.02)
    monkeypatch.setattr(knowledge, "OPENING_SECONDS", 100)
    monkeypatch.setattr(knowledge, "FIRST_VECTORS_SECONDS", 100)
    embedder, started = LocalEmbedder(), []

    def start(doge="", *, name="counting", **others):
        started.append(Process(store, Counting(embedder, name), clock, doge=doge, **others))
        return started[-1]

    yield start
    for process in started:
        await process.close()
    await embedder.close()
