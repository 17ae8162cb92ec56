"""The calls to one model: bounded in time, in tries and in how many run at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from memekin.core.clock import Clock, backoff
from memekin.core.errors import ModelTimedOut, ModelUnavailable
from memekin.models.endpoints import Endpoint

T = TypeVar("T")

log = logging.getLogger(__name__)

TRIES = 3
LONGEST_RETRY_AFTER_SECONDS = 5


class Line:
    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self._endpoint = endpoint
        self._clock = clock
        self._slots = asyncio.Semaphore(endpoint.concurrency)

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """`attempt` raises `ModelUnavailable` to ask for another try."""
        endpoint = self._endpoint
        try:
            async with self._slots, asyncio.timeout(endpoint.timeout):
                return await self._retrying(attempt)
        except TimeoutError:
            raise ModelTimedOut(
                f"The model {endpoint.name} gave no answer within {endpoint.timeout:g} s. "
                "If it is only slow, raise `timeout`."
            ) from None

    async def _retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        waits = backoff(0.5, 2)
        for _ in range(TRIES - 1):
            try:
                return await attempt()
            except ModelUnavailable as error:
                if error.after and error.after > LONGEST_RETRY_AFTER_SECONDS:
                    raise
                log.debug("Trying again: %s", error)
                await self._clock.sleep(error.after or next(waits))
        return await attempt()
