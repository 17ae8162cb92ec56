"""An embedder whose failures the owner hears of. Without it, recall goes by words alone."""

from collections.abc import Sequence

from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import ModelError, PromptRefused
from memekin.core.models import Embedder, Vectors
from memekin.models.breaker import Breaker


class WatchedEmbedder:
    def __init__(self, embedder: Embedder, clock: Clock, alert: Alert) -> None:
        self._embedder = embedder
        self._breaker = Breaker(embedder.name, clock, alert)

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
