"""The rooms that are being served, across a change of settings."""

import asyncio
from collections.abc import Callable

from memekin.runtime.background.reply_vectors import ReplyVectors
from memekin.runtime.pipeline import Pipeline


class RoomsInHand:
    """Serves rooms with the pipeline of the moment, which a change of settings replaces."""

    def __init__(self, current: Callable[[], Pipeline], reply_vectors: ReplyVectors) -> None:
        self._current = current
        self._reply_vectors = reply_vectors
        self._serving: dict[asyncio.Timeout, Pipeline] = {}
        self._left = asyncio.Event()

    async def serve(self, room: str) -> None:
        with self._reply_vectors.giving_way():
            while not await self._serve_with(self._current(), room):
                pass

    async def leave_old_pipelines(self, seconds: float) -> None:
        """Steps on them get so long to finish, and are then taken again on the current one."""
        current = self._current()
        old = {limit for limit, pipeline in self._serving.items() if pipeline is not current}
        for limit in old:
            if limit.when() is None:
                limit.reschedule(asyncio.get_running_loop().time() + seconds)
        while old & self._serving.keys():
            self._left.clear()
            await self._left.wait()

    async def _serve_with(self, pipeline: Pipeline, room: str) -> bool:
        """False if it was replaced meanwhile."""
        limit = asyncio.timeout(None)
        try:
            async with limit:
                self._serving[limit] = pipeline
                await pipeline.serve(room, until=lambda: self._current() is not pipeline)
        except TimeoutError:
            if not limit.expired():
                raise
        finally:
            del self._serving[limit]
            self._left.set()
        return self._current() is pipeline
