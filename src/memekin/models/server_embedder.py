"""Sentence vectors made on a server."""

import asyncio
from collections.abc import Sequence

from memekin.core.clock import Clock
from memekin.core.errors import ModelUnavailable
from memekin.core.models import ChatMessage, Vectors
from memekin.models.answers import Response, read_body
from memekin.models.endpoints import Endpoint
from memekin.models.request import Request
from memekin.models.server_client import ServerClient

BATCH_TEXTS = 32
"""The most that Hugging Face's embedding server takes by default."""
MOST_BYTES = 2000
"""Of one text. Servers refuse a text that is longer than the model's context."""


class ServerEmbedder(ServerClient):
    """An `Embedder` on an OpenAI-compatible server. Bulk calls take turns, leaving slots free."""

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        super().__init__(endpoint, clock)
        self._bulk_turn = asyncio.Lock()
        self._width = 0

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if len(texts) == 1:
            return await self._batch(texts)
        parts = []
        for start in range(0, len(texts), BATCH_TEXTS):
            async with self._bulk_turn:
                parts.append(await self._batch(texts[start : start + BATCH_TEXTS]))
        return await asyncio.to_thread(self._joined, parts)

    async def _batch(self, texts: Sequence[str]) -> Vectors:
        sent = [_acceptable(text) for text in texts]
        body = {"model": self._endpoint.model, "input": sent, "encoding_format": "float"}
        return await self._call(
            "embeddings", body, lambda response: asyncio.to_thread(self._read, response, sent)
        )

    def _read(self, response: Response, sent: Sequence[str]) -> Vectors:
        import numpy as np

        body = read_body(
            response, self._endpoint, Request([ChatMessage("user", text) for text in sent])
        )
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
