"""Many callers' small requests as one trip to a database or a thread."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Generic, TypeVar

from memekin.core.tasks import Tasks

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
R = TypeVar("R")
LARGEST_BATCH = 500
LAPS_AWAITED = 20
"""Of the event loop. They take microseconds if it is idle, and if not they bring more callers."""


class Batcher(Generic[K, T, R]):
    """Shares round trips, which with many rooms at work are most of a small request's cost.

    One batch of a kind is out at a time, and the requests that come meanwhile go in the next.
    """

    def __init__(self, send: Callable[[K, list[T]], Awaitable[R]]) -> None:
        self._send = send
        self._waiting: dict[K, list[tuple[Sequence[T], int, asyncio.Future[R]]]] = {}
        self._tasks = Tasks()

    async def submit(self, kind: K, items: Sequence[T], *, weight: int | None = None) -> R:
        """The result, or the error, of the whole batch that the items went in.

        `weight` is how much of a batch they fill, if not one for each.
        """
        if kind not in self._waiting:
            self._waiting[kind] = []
            self._tasks.start(self._drain(kind))
        future: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting[kind].append((items, len(items) if weight is None else weight, future))
        return await future

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _drain(self, kind: K) -> None:
        waiting = self._waiting[kind]
        while waiting:
            for _ in range(LAPS_AWAITED):
                await asyncio.sleep(0)
            batch: list[T] = []
            futures, filled = [], 0
            while waiting and filled < LARGEST_BATCH:
                items, weight, future = waiting.pop(0)
                filled += weight
                batch += items
                futures.append(future)
            try:
                result = await self._send(kind, batch)
            except Exception as error:  # noqa: BLE001 - it is raised to each of the callers
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
            else:
                for future in futures:
                    if not future.done():
                        future.set_result(result)
        del self._waiting[kind]
