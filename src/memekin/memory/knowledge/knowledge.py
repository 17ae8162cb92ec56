"""What the cast knows: read in the background, and searched in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from datetime import timedelta
from typing import TypeAlias

from memekin.config.sources import Source
from memekin.core.clock import Clock
from memekin.core.errors import ModelError
from memekin.core.models import Embedder, Vectors
from memekin.core.tasks import Tasks, report, together
from memekin.memory.knowledge.cache import DocumentStore, KnowledgeCache
from memekin.memory.knowledge.documents import (
    Passage,
    SourceProblems,
    SourceProgress,
    Unreadable,
    origin_of,
    sentence_document,
)
from memekin.memory.knowledge.index import ANYONE, PassageIndex
from memekin.memory.knowledge.poller import FeedPoller
from memekin.memory.knowledge.scanner import FileScanner
from memekin.store import Store

LOOK_EVERY_SECONDS = 5.0
OPENING_SECONDS = 8.0
"""The longest that the first search waits for small files."""
FIRST_VECTORS_SECONDS = 2.0
"""And then for their vectors."""
PUBLISH_EVERY_SECONDS = 5.0
TIDY_EVERY = timedelta(hours=6)
REST_AFTER_FAILURE = timedelta(minutes=1)
Own: TypeAlias = Mapping[str, Sequence[Source]]


class Knowledge:
    """`own` has every character's sources by id, and `shared` those of the whole cast."""

    def __init__(
        self,
        store: Store,
        embedder: Embedder,
        clock: Clock,
        own: Mapping[str, Sequence[Source]],
        shared: Sequence[Source],
    ) -> None:
        self._clock = clock
        self._known = {id_: (*shared, *sources) for id_, sources in own.items() if sources}
        if shared:
            self._known[ANYONE] = tuple(shared)
        self._sources = [*dict.fromkeys(s for sources in self._known.values() for s in sources)]
        self._problems = problems = SourceProblems()
        archive = DocumentStore(store, embedder.name, clock)
        self._cache = cache = KnowledgeCache(archive, embedder, self._known, problems)
        self._scanner = FileScanner(self._of_kind("path"), cache, problems, clock)
        self._poller = FeedPoller(self._of_kind("feed"), cache, problems, clock)
        self._tasks = Tasks()
        self._opening: asyncio.Task[None] | None = None
        self._first_vectors: asyncio.Task[None] | None = None
        self._patience_ends = 0.0
        self._embedding = asyncio.Lock()
        self._embed_from = self._tidy_from = clock.now()

    async def search(
        self, character: str, text: str, vector: "Vectors | None", *, limit: int
    ) -> list[Passage]:
        """The passages that bear on a message, the best first. Only a first call waits.

        `vector` is from `Vectorizer.query`, which puts every embedder on one scale.
        """
        index = await self._index_for(character, with_vectors=vector is not None)
        return index.search(character, text, vector, self._clock.now(), limit) if index else []

    async def newest(self, character: str, skip: Container[str], *, news: bool) -> Passage | None:
        """The latest passage whose key is not in `skip`. With `news`, only from a feed."""
        index = await self._index_for(character, with_vectors=False)
        return index.newest(character, skip, news=news) if index else None

    async def whole(self, character: str, most_tokens: int) -> list[Passage]:
        """All that the character knows but its feeds, if that is small enough."""
        index = await self._index_for(character, with_vectors=False)
        return index.whole(character, most_tokens) if index else []

    async def texts(self, character: str) -> list[str]:
        """Every passage that the character knows."""
        index = await self._index_for(character, with_vectors=False)
        return index.texts(character) if index else []

    def reading(self, source: Source) -> SourceProgress:
        origins = self._cache.origins(source)
        passages, problems, is_done = 0, [*self._problems.of(source)], origins is not None
        for origin in origins or ():
            document = self._cache.document(origin)
            own = [*self._problems.of(origin), *filter(None, [self._scanner.failure(origin)])]
            passages += len(document.pieces) if document else 0
            problems += own
            is_done &= bool(document or own or self._problems.of(source))
        return SourceProgress(passages, problems, is_done)

    async def refresh(self) -> list[str]:
        """Read every changed file, ask every feed and embed what is new. Gives what is wrong."""
        await asyncio.shield(self._open())
        await together(self._scanner.scan(), self._poller.poll(due_only=False))
        await self._embed()
        await self._tidy()
        return self._problems.lines()

    async def keep_fresh(self) -> None:
        """Follow the sources until cancelled, and log each problem once."""
        await asyncio.shield(self._open())
        duties = (self._follow_files, self._follow_feeds, self._follow_with_vectors)
        await together(*map(self._repeat, duties))

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _index_for(self, character: str, *, with_vectors: bool) -> PassageIndex | None:
        if character not in self._known and ANYONE not in self._known:
            return None
        if self._opening is None:
            self._tasks.spawn(self._catch_up(self._open()), "reading knowledge")
        await self._first_wait(with_vectors=with_vectors)
        return self._cache.index

    def _of_kind(self, kind: str) -> list[Source]:
        return [source for source in self._sources if source.kind == kind]

    def _open(self) -> asyncio.Task[None]:
        if self._opening is None:
            self._patience_ends = time.monotonic() + OPENING_SECONDS
            self._opening = self._tasks.start(self._read_first())
        return self._opening

    async def _read_first(self) -> None:
        """What is at hand: sentences, feeds as they were last seen, and small files."""
        if not self._sources:
            return
        for source in self._sources:
            if source.kind != "path":
                self._cache.assign(source, [origin_of(source.kind, source.value)])
        for source in self._of_kind("text"):
            try:
                await self._cache.put(sentence_document(source.value), save=False)
            except Unreadable as error:
                self._problems.note(source, [f"{source.written_at}: {error}"])
        await self._poller.restore()
        await self._cache.publish()
        await self._scanner.scan(first_only=True)
        self._patience_ends = min(self._patience_ends, time.monotonic()) + FIRST_VECTORS_SECONDS
        self._first_vectors = self._tasks.start(self._embed())

    async def _first_wait(self, *, with_vectors: bool) -> None:
        """All who come early share one deadline, so a slow start is waited for only once."""
        await self._wait_for(self._opening)
        if with_vectors and await self._wait_for(self._first_vectors):
            await self._cache.publish()

    async def _wait_for(self, task: asyncio.Task[None] | None) -> bool:
        """Say whether it came to waiting."""
        patience = self._patience_ends - time.monotonic()
        if task is None or task.done() or patience <= 0:
            return False
        await asyncio.wait([task], timeout=patience)
        return True

    async def _catch_up(self, opening: asyncio.Task[None]) -> None:
        """One round of the rest, for a process that searches but does not `keep_fresh`."""
        await opening
        self._problems.log_new()
        await together(self._follow_files(), self._follow_feeds())
        self._problems.log_new()
        await self._follow_with_vectors()

    async def _repeat(self, duty: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await duty()
            except Exception as error:  # noqa: BLE001  # One bad round must not be the last.
                report("reading knowledge", error)
                await asyncio.sleep(REST_AFTER_FAILURE.total_seconds())
            self._problems.log_new()
            await asyncio.sleep(LOOK_EVERY_SECONDS)

    async def _follow_files(self) -> None:
        if await self._scanner.scan() or self._clock.now() >= self._tidy_from:
            await self._tidy()

    async def _follow_feeds(self) -> None:
        await self._poller.poll(due_only=True)

    async def _follow_with_vectors(self) -> None:
        if self._clock.now() >= self._embed_from:
            await self._embed()

    async def _embed(self) -> None:
        async with self._embedding:
            published = time.monotonic()
            try:
                while await self._cache.embed_some():
                    if time.monotonic() > published + PUBLISH_EVERY_SECONDS:
                        await self._cache.publish()
                        published = time.monotonic()
            except ModelError as error:
                self._embed_from = self._clock.now() + REST_AFTER_FAILURE
                self._problems.note("embedder", [f"Knowledge is found by words alone. {error}"])
            else:
                self._problems.note("embedder", [])
            await self._cache.publish()

    async def _tidy(self) -> None:
        self._tidy_from = self._clock.now() + TIDY_EVERY
        used = {origin_of(s.kind, s.value) for s in self._sources if s.kind != "path"}
        used |= self._scanner.usable
        await self._cache.tidy(used, self._scanner.searched)


class CurrentKnowledge:
    """New sources get a new `Knowledge`, which finds the old one's vectors in the store."""

    def __init__(self, build: Callable[[Own], Knowledge], own: Own) -> None:
        self._build = build
        self._own = own
        self._knowledge = build(own)
        self._tasks = Tasks()

    async def search(
        self, character: str, text: str, vector: "Vectors | None", *, limit: int
    ) -> list[Passage]:
        return await self._knowledge.search(character, text, vector, limit=limit)

    async def newest(self, character: str, skip: Container[str], *, news: bool) -> Passage | None:
        return await self._knowledge.newest(character, skip, news=news)

    async def whole(self, character: str, most_tokens: int) -> list[Passage]:
        return await self._knowledge.whole(character, most_tokens)

    async def texts(self, character: str) -> list[str]:
        return await self._knowledge.texts(character)

    def reading(self, source: Source) -> SourceProgress:
        return self._knowledge.reading(source)

    async def refresh(self) -> list[str]:
        return await self._knowledge.refresh()

    def keep_fresh(self) -> None:
        self._tasks.spawn(self._knowledge.keep_fresh(), "knowledge")

    async def recast(self, own: Own, *, anew: bool = False) -> None:
        """`anew` is for when the whole cast's sources have changed."""
        if anew or own != self._own:
            old, self._knowledge, self._own = self._knowledge, self._build(own), own
            await self._tasks.cancel()
            await old.close()
            self.keep_fresh()

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._knowledge.close()
