"""Waiting out a database that is down."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from memekin.core.clock import Clock, backoff
from memekin.core.errors import StoreUnavailable

T = TypeVar("T")

log = logging.getLogger(__name__)


async def until_stored(clock: Clock, step: Callable[[], Awaitable[T]]) -> T:
    """Run a step that is safe to repeat until the database lets it through."""
    pauses = backoff(0.25, 5)
    while True:
        try:
            return await step()
        except StoreUnavailable as error:
            log.warning("Messages are waiting. %s", error)
            await clock.sleep(next(pauses))
