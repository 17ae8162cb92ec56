"""Embedding for memory, which goes on by words alone while the embedder is out."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from cachetools import LRUCache

from memekin.core.clock import Clock
from memekin.core.errors import ModelError
from memekin.core.models import Embedder, Vectors
from memekin.memory.search.address import unaddressed
from memekin.memory.turns import StoredTurn

QUERIES_KEPT = 512
REST_AFTER_FAILURE = timedelta(minutes=1)

log = logging.getLogger(__name__)


class Vectorizer:
    def __init__(self, embedder: Embedder, clock: Clock) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._clock = clock
        self._resting_until = clock.now()
        self._queries: LRUCache[str, Vectors] = LRUCache(QUERIES_KEPT)
        """A message is a query first and is stored a moment later. It is embedded once."""

    async def query(self, text: str, character: str = "") -> "Vectors | None":
        text = unaddressed(text, [character])
        if (vector := (await self._embed([text])).get(text)) is not None:
            self._queries[text] = vector
        return vector

    async def attach(self, turns: Sequence[StoredTurn]) -> list[StoredTurn]:
        """The turns, with a vector on each that can be recalled."""
        vectors = {t.text: self._queries[t.text] for t in turns if t.text in self._queries}
        wanted = {turn.text for turn in turns if not turn.chatter} - vectors.keys()
        vectors |= await self._embed(list(wanted))
        return [
            replace(turn, vector=vectors[turn.text].astype("float16").tobytes(), embedder=self.name)
            if turn.text in vectors
            else turn
            for turn in turns
        ]

    async def _embed(self, texts: Sequence[str]) -> dict[str, Vectors]:
        if not texts or self._clock.now() < self._resting_until:
            return {}
        try:
            return dict(zip(texts, await self._embedder.embed(texts), strict=True))
        except ModelError as error:
            log.warning("Recall goes by words alone for now. %s", error)
            self._resting_until = self._clock.now() + REST_AFTER_FAILURE
            return {}
