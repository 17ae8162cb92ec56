"""Sentence vectors, made on this machine or on a server."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from memekin.config.models import is_repo
from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, ModelError, ModelUnavailable, PromptRefused
from memekin.core.models import ChatMessage, Embedder, Vectors
from memekin.models.breaker import CircuitBreaker
from memekin.models.downloads.cache import DownloadKind, cached_folder, fetch, is_complete
from memekin.models.endpoints import Endpoint, HttpAnswer
from memekin.models.retries import within_timeout
from memekin.models.server import ServerConnection, json_in
from memekin.models.startup import SharedStartup

if TYPE_CHECKING:
    from memekin.models.encoder import OnnxEncoder

BATCH_TEXTS = 32
"""The most that Hugging Face's embedding server takes by default."""
MOST_BYTES = 2000
"""Of one text. Servers refuse a text that is longer than the model's context."""
DEFAULT_REPO = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_REPO = "Xenova/all-MiniLM-L6-v2"
_STEP_TEXTS = 4
_ANSWERED_TOGETHER = 16
"""Rooms that get their vectors together take their next steps together, on warm CPU caches."""
_REST_SECONDS = 30
_CLOSED = "The embedder was closed."

T = TypeVar("T")


class ServerEmbedder:
    """An `Embedder` on an OpenAI-compatible server. Bulk calls take turns, leaving slots free."""

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self.name = endpoint.name
        self._endpoint, self._clock = endpoint, clock
        self._connection = ServerConnection(endpoint)
        self._bulk_lock = asyncio.Lock()
        self._width = 0

    async def start(self) -> None:
        await self._connection.start()

    async def close(self) -> None:
        await self._connection.close()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if len(texts) == 1:
            return await self._batch(texts)
        parts = []
        for start in range(0, len(texts), BATCH_TEXTS):
            async with self._bulk_lock:
                parts.append(await self._batch(texts[start : start + BATCH_TEXTS]))
        return await asyncio.to_thread(self._joined, parts)

    async def _batch(self, texts: Sequence[str]) -> Vectors:
        sent = [_acceptable(text) for text in texts]
        body = {"model": self._endpoint.model, "input": sent, "encoding_format": "float"}

        async def attempt() -> Vectors:
            answer = await self._connection.send("embeddings", body)
            return await asyncio.to_thread(self._read, answer, sent)

        await self.start()
        return await within_timeout(attempt, self._endpoint, self._clock)

    def _read(self, answer: HttpAnswer, sent: Sequence[str]) -> Vectors:
        import numpy as np

        body = json_in(answer, self._endpoint, [ChatMessage("user", text) for text in sent])
        try:
            rows = sorted(body["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float64)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise self._unusable("no embeddings") from None
        if vectors.ndim != 2 or len(vectors) != len(sent):
            raise self._unusable("something other than one vector for each text")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise self._unusable("a vector that is empty or not made of numbers")
        if self._width not in (0, vectors.shape[1]):
            raise self._unusable("vectors of another size than before")
        self._width = vectors.shape[1]
        unit: Vectors = (vectors / lengths).astype(np.float32)
        return unit

    def _joined(self, parts: Sequence[Vectors]) -> Vectors:
        import numpy as np

        return np.concatenate(parts) if parts else np.empty((0, self._width), np.float32)

    def _unusable(self, what: str) -> ModelUnavailable:
        remedy = self._endpoint.check_request
        return ModelUnavailable(f"The model {self.name} answered with {what}. {remedy}.")


def _acceptable(text: str) -> str:
    """Short enough, and not empty, which servers refuse."""
    return text.encode("utf-8", "ignore")[:MOST_BYTES].decode("utf-8", "ignore").strip() or "."


class WatchedEmbedder:
    def __init__(self, embedder: Embedder, clock: Clock, alert: Alert) -> None:
        self._embedder = embedder
        self._breaker = CircuitBreaker(embedder.name, clock, alert)

    @property
    def name(self) -> str:
        return self._embedder.name

    async def start(self) -> None:
        await self._embedder.start()

    async def close(self) -> None:
        await self._embedder.close()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        try:
            vectors = await self._embedder.embed(texts)
        except PromptRefused as error:
            self._breaker.refused(str(error))
            raise
        except ModelError as error:
            self._breaker.failed(error, has_fallback=False)
            raise
        self._breaker.succeeded()
        return vectors


class LocalEmbedder:
    """An `Embedder` with one thread for replies and one for bulk work.

    A second for replies would take the event loop's core, and so slow them.
    """

    def __init__(self, repo: str = DEFAULT_REPO) -> None:
        if not is_repo(repo):
            raise MemekinError(f"{repo!r} is not a repository's name. Write it as OWNER/NAME.")
        self._repo = repo
        self._startup = SharedStartup(self._load)
        self._failure: tuple[float, ModelError] | None = None
        self._waiting: deque[tuple[Sequence[str], Future[Vectors]]] = deque()

    @property
    def name(self) -> str:
        is_ours = self._repo in (DEFAULT_REPO, ENGLISH_REPO)
        return f"{self._repo}:int8" if is_ours else f"local:{self._repo}"

    async def start(self) -> None:
        await self._startup.result()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        self._raise_recent_failure()
        encoder, for_replies, for_bulk = self._startup.ready or await self._startup.result()
        if len(texts) <= _STEP_TEXTS:
            vectors: Future[Vectors] = Future()
            self._waiting.append((texts, vectors))
            _submit(for_replies, partial(self._encode_waiting, encoder))
            return await asyncio.wrap_future(vectors)
        steps = (
            partial(encoder.encode, texts[at : at + _STEP_TEXTS])
            for at in range(0, len(texts), _STEP_TEXTS)
        )
        return encoder.join([await asyncio.wrap_future(_submit(for_bulk, step)) for step in steps])

    async def close(self) -> None:
        if loaded := await self._startup.reset():
            for thread in loaded[1:]:
                await asyncio.to_thread(thread.shutdown)

    def _encode_waiting(self, encoder: OnnxEncoder) -> None:
        """On the thread, which so goes from one group to the next with no wait for the loop."""
        answers: list[Callable[[], None]] = []
        while self._waiting and len(answers) < _ANSWERED_TOGETHER:
            texts, vectors = self._waiting.popleft()
            if vectors.set_running_or_notify_cancel():
                try:
                    answers.append(partial(vectors.set_result, encoder.encode(texts)))
                except Exception as error:  # noqa: BLE001 - it is raised to the caller
                    vectors.set_exception(error)
        for answer in answers:
            answer()

    def _raise_recent_failure(self) -> None:
        """While the hub is out of reach, a download must not be tried for every reply."""
        if self._failure and time.monotonic() - self._failure[0] < _REST_SECONDS:
            error = self._failure[1]
            raise type(error)(*error.args)

    async def _load(self) -> tuple[OnnxEncoder, ThreadPoolExecutor, ThreadPoolExecutor]:
        folder = cached_folder(self._repo)
        try:
            if not is_complete(DownloadKind.EMBEDDER, folder):
                await fetch(DownloadKind.EMBEDDER, self._repo, folder)
            encoder = await asyncio.to_thread(_open_encoder, folder)
        except ModelError as error:
            self._failure = time.monotonic(), error
            raise
        self._failure = None
        return encoder, ThreadPoolExecutor(1, "embedder"), ThreadPoolExecutor(1, "bulk embedder")


def _submit(thread: Executor, work: Callable[[], T]) -> Future[T]:
    try:
        return thread.submit(work)
    except RuntimeError:
        raise ModelError(_CLOSED) from None


def _open_encoder(folder: Path) -> OnnxEncoder:
    from memekin.models.encoder import OnnxEncoder

    try:
        return OnnxEncoder(folder)
    except Exception as error:  # noqa: BLE001  # Both libraries raise plain Exception subclasses.
        raise ModelError(
            f"The embedder cannot be loaded: {str(error)[:200]}. "
            f"Delete {folder} to download it again."
        ) from None
