"""Embedding for memory, which goes on by words alone while the embedder is out."""

import asyncio
import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

import numpy as np
import regex
from cachetools import LRUCache

from memekin.core.clock import Clock
from memekin.core.errors import ModelError
from memekin.core.models import Embedder, Vectors
from memekin.core.tasks import Tasks
from memekin.emotion.detector import TRAINED_WITH, EmotionDetector, EmotionReading
from memekin.memory.turns import StoredTurn
from memekin.memory.words import is_small_talk, unaddressed, words

UNRELATED, RELATED = 0.1, 0.45
"""Every embedder's mean cosines for the probes are mapped to these, as the cut-offs assume."""
LEAST_SEPARATION = 1.5
"""In standard deviations of unrelated pairs. Below it, the embedder cannot read a script."""
_ENGLISH = (
    ("what is my job?", "I work nights as a nurse"),
    ("do I have any pets?", "we adopted a kitten last spring"),
    ("which city is home for me?", "I live in Lisbon"),
    ("what food do I like?", "nothing beats a bowl of ramen"),
    ("which instrument do I play?", "been practising the violin all week"),
    ("what sport do I do?", "my football team lost again"),
    ("what do I drive?", "bought a used Toyota"),
    ("am I ill?", "I have a fever and a sore throat"),
)
_OTHER_SCRIPTS = (
    ("我的职业是什么？", "我在医院当护士"),
    ("我养宠物吗？", "我家有一只小猫"),
    ("我的家乡在哪里？", "我出生于成都"),
    ("我爱吃什么？", "我最喜欢火锅"),
    ("私の楽器は何？", "毎日ピアノを練習している"),
    ("好きなスポーツは？", "週末はいつも野球をする"),
    ("Какая у меня машина?", "Купил подержанную Тойоту"),
    ("Я болею?", "Высокая температура и кашель"),
)
PROBES = tuple(text for pair in (*_ENGLISH, *_OTHER_SCRIPTS) for text in pair)
_LATIN = regex.compile(r"\p{Latin}")
_OTHER = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
QUERIES_KEPT = 512
MOST_AHEAD = 32
"""So few that, in a flood, what is needed now never waits long behind them."""
MOST_READ_INLINE = 4
"""So few emotions take less time than the trip to a thread."""
CALIBRATION_WAIT_SECONDS, READING_WAIT_SECONDS, READY_WAIT_SECONDS = 3, 2, 0.5
REST_AFTER_FAILURE = timedelta(minutes=1)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CosineScale:
    """A linear map of cosines, applied to the query's vector so that searching costs no more."""

    gain: float = 1.0
    shift: "Vectors | None" = None

    @classmethod
    def measure(cls, questions: Vectors, answers: Vectors) -> tuple[Self, float]:
        """Also how well the embedder tells related sentences from unrelated ones."""
        cosines = questions @ answers.T
        others = cosines[~np.eye(len(cosines), dtype=np.bool_)]
        gap = float(cosines.diagonal().mean() - others.mean())
        gain = (RELATED - UNRELATED) / max(gap, 0.02)
        centre = answers.mean(axis=0)
        # Every text's product with `level` is about 1, which makes a constant of it.
        level = centre / max(float(centre @ centre), 1e-6)
        offset = min(UNRELATED - gain * float(others.mean()), 0)
        return cls(gain, offset * level), gap / max(float(others.std()), 1e-6)

    def apply(self, vector: Vectors) -> Vectors:
        return self.gain * vector if self.shift is None else self.gain * vector + self.shift


@dataclass(frozen=True, slots=True)
class Calibration:
    latin: CosineScale
    other_scripts: CosineScale | None

    @classmethod
    def measure(cls, vectors: Mapping[str, Vectors]) -> Self:
        (latin, _), (other, separation) = (
            CosineScale.measure(
                *(np.array([vectors[t] for t in side]) for side in zip(*pairs, strict=True))
            )
            for pairs in (_ENGLISH, _OTHER_SCRIPTS)
        )
        return cls(latin, other if separation >= LEAST_SEPARATION else None)

    def reads(self, text: str) -> bool:
        return self._scale(text) is not None

    def adjust(self, text: str, vector: Vectors) -> "Vectors | None":
        scale = self._scale(text)
        return scale.apply(vector) if scale else None

    def _scale(self, text: str) -> CosineScale | None:
        if text.isascii() or len(_LATIN.findall(text)) >= 2 * len(_OTHER.findall(text)):
            return self.latin
        return self.other_scripts


KNOWN = {
    TRAINED_WITH: Calibration(CosineScale(1.1), CosineScale(1.1)),
    "Xenova/all-MiniLM-L6-v2:int8": Calibration(CosineScale(), other_scripts=None),
}
"""Embedders that need no probing."""


class Vectorizer:
    """Gives texts their vectors and emotions, off the event loop and once for each."""

    def __init__(self, embedder: Embedder, clock: Clock, *, is_local: bool = False) -> None:
        """Only an embedder on this machine may work ahead, on words that may never be kept."""
        self.name = embedder.name
        self._embedder = embedder
        self._clock = clock
        self._resting_until = clock.now()
        self._calibration = KNOWN.get(embedder.name)
        self._calibrating = asyncio.Lock()
        self._queries: LRUCache[str, Vectors] = LRUCache(QUERIES_KEPT)
        """A message is a query first and is stored a moment later. It is embedded once."""
        self.detector = EmotionDetector(embedder.name)
        self._emotions: LRUCache[str, EmotionReading] = LRUCache(QUERIES_KEPT)
        self.is_local = is_local
        self._ahead: dict[str, asyncio.Task[None]] = {}
        self._tasks = Tasks()

    def expect(self, text: str, characters: Iterable[str]) -> None:
        """Begin on a text that will soon be needed, unless this process has never needed one."""
        if self.is_local and self._queries and len(self._ahead) < MOST_AHEAD:
            text = unaddressed(text, characters)
            if text and text not in self._queries and text not in self._ahead:
                self._ahead[text] = self._tasks.start(self._embed_ahead(text))

    def may_send_out(self, turns: Sequence[StoredTurn]) -> bool:
        """Whether `attach` might give their words to an embedder that is not on this machine."""
        return not self.is_local and not all(turn.chatter for turn in turns)

    async def query(self, text: str, character: str = "") -> "Vectors | None":
        """Its product with a turn's vector reads like a cosine, on one scale for all embedders.

        None if the embedder is out, or cannot read the text's script.
        """
        text = unaddressed(text, [character])
        if self._calibration and not self._calibration.reads(text):
            return None
        if (vector := await self.plain(text)) is None:
            return None
        with suppress(TimeoutError):
            async with asyncio.timeout(CALIBRATION_WAIT_SECONDS):
                await self._calibrate()
        return self._calibration.adjust(text, vector) if self._calibration else None

    async def plain(self, text: str) -> "Vectors | None":
        """The embedder's own vector, or None if it is out."""
        await self._finish([text])
        if (vector := self._queries.get(text)) is None:
            vector = (await self._embed([text])).get(text)
        if vector is not None:
            self._queries[text] = vector
        return vector

    async def if_ready(self, text: str) -> "Vectors | None":
        """As `plain`, but None rather than a wait for the embedder to load or to catch up."""
        if self.is_local and self._queries:
            with suppress(TimeoutError):
                async with asyncio.timeout(READY_WAIT_SECONDS):
                    return await self.plain(text)
        return None

    async def table(self, texts: Sequence[str]) -> "Vectors | None":
        """The embedder's own vectors, one a row, or None if it is out."""
        vectors = await self._embed(texts)
        return np.array([vectors[text] for text in texts]) if vectors else None

    async def read(
        self, text: str, characters: Iterable[str] = ()
    ) -> "tuple[Vectors | None, EmotionReading]":
        """The `plain` vector and the emotion of a text, without its call to these characters."""
        text = unaddressed(text, characters)
        vector = await self.plain(text)
        emotions = await self._read_emotions({text: vector})
        return vector, emotions[text]

    async def read_soon(self, texts: Mapping[str, Iterable[str]]) -> dict[str, EmotionReading]:
        """As `read`, for texts with their characters. It sends nothing out and waits little."""
        said = {text: unaddressed(text, characters) for text, characters in texts.items()}
        if said and self.is_local and self.detector.takes_vectors:
            with suppress(TimeoutError):
                async with asyncio.timeout(READING_WAIT_SECONDS):
                    await self._finish(said.values())
                    missing = [text for text in {*said.values()} if text not in self._queries]
                    self._queries.update(await self._embed(missing))
        read = await self._read_emotions({text: self._queries.get(text) for text in said.values()})
        return {text: read[words] for text, words in said.items()}

    async def attach(
        self, turns: Sequence[StoredTurn], *, replies: bool = True
    ) -> list[StoredTurn]:
        """The turns with their emotions, and with a vector on each that can be recalled.

        Without `replies`, the cast's replies stay as they are.
        """
        texts = {
            number: unaddressed(turn.text, turn.heard_by)
            for number, turn in enumerate(turns)
            if replies or not turn.answers
        }
        await self._finish(texts.values())
        vectors = {text: self._queries[text] for text in texts.values() if text in self._queries}
        wanted = {text: None for n, text in texts.items() if self._needs_a_vector(turns[n])}
        vectors |= await self._embed([text for text in wanted if text not in vectors])
        if vectors:
            await self._calibrate()
        unread = (text for n, text in texts.items() if not (turns[n].emotions or turns[n].answers))
        emotions = await self._read_emotions({text: vectors.get(text) for text in unread})
        attached = list(turns)
        for number, text in texts.items():
            turn, vector, emotion = turns[number], vectors.get(text), emotions.get(text)
            attached[number] = replace(
                turn,
                vector=turn.vector if vector is None else vector.astype("float16").tobytes(),
                embedder=turn.embedder if vector is None else self.name,
                emotions=turn.emotions or tuple(sorted(emotion.labels if emotion else ())),
            )
        return attached

    async def of_all(self, turns: Sequence[StoredTurn]) -> list[Vectors]:
        """As `of`, in no set order, and without those that have none."""
        new = await self.attach([turn for turn in turns if not self._has_vector(turn)])
        return [_vector_on(turn) for turn in (*turns, *new) if self._has_vector(turn)]

    async def of(self, turn: StoredTurn) -> "Vectors | None":
        """Its stored vector, or else a new one. None if the embedder is out."""
        if self._has_vector(turn):
            return _vector_on(turn)
        return await self.plain(unaddressed(turn.text, turn.heard_by))

    async def to_compare(self, turn: StoredTurn) -> "Vectors | None":
        """As `query`, for a turn."""
        vector = await self.of(turn)
        return None if vector is None else await self.as_query(turn.text, vector)

    async def as_query(self, text: str, vector: Vectors) -> "Vectors | None":
        """As `query`, for a text whose own vector is at hand."""
        await self._calibrate()
        return self._calibration.adjust(text, vector) if self._calibration else None

    async def close(self) -> None:
        await self._tasks.cancel()

    def _has_vector(self, turn: StoredTurn) -> bool:
        return turn.embedder == self.name and bool(turn.vector)

    def _needs_a_vector(self, turn: StoredTurn) -> bool:
        """Storing chatter sends none to a hosted embedder. It is then recalled by its words."""
        return not turn.chatter or (self.is_local and not all(map(is_small_talk, words(turn.text))))

    async def _embed_ahead(self, text: str) -> None:
        try:
            self._queries.update(vectors := await self._embed([text]))
            await self._read_emotions({text: vectors.get(text)})
        finally:
            del self._ahead[text]

    async def _read_emotions(
        self, vectors: "Mapping[str, Vectors | None]"
    ) -> dict[str, EmotionReading]:
        known = {text: self._emotions[text] for text in vectors if text in self._emotions}
        unread = vectors.keys() - known.keys()

        def read() -> dict[str, EmotionReading]:
            return {text: self.detector.read(text, vectors[text]) for text in unread}

        known |= await asyncio.to_thread(read) if len(unread) > MOST_READ_INLINE else read()
        self._emotions.update(known)
        return known

    async def _finish(self, texts: Iterable[str]) -> None:
        if begun := [self._ahead[text] for text in texts if text in self._ahead]:
            await asyncio.wait(begun)

    async def _calibrate(self) -> None:
        if self._calibration is None:
            async with self._calibrating:
                if self._calibration is None and (vectors := await self._embed(PROBES)):
                    self._calibration = Calibration.measure(vectors)

    async def _embed(self, texts: Sequence[str]) -> dict[str, Vectors]:
        if not texts or self._clock.now() < self._resting_until:
            return {}
        try:
            return dict(zip(texts, await self._embedder.embed(texts), strict=True))
        except ModelError as error:
            log.warning("Recall goes by words alone for now. %s", error)
            self._resting_until = self._clock.now() + REST_AFTER_FAILURE
            return {}


def _vector_on(turn: StoredTurn) -> Vectors:
    return np.frombuffer(turn.vector, np.float16).astype(np.float32)
