"""Showing that a character is typing."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memekin.core.errors import PlatformError
from memekin.core.messages import Room
from memekin.core.platform import Platform

QUICK_SECONDS = 0.4
"""A reply that comes sooner needs no sign, and is spared the request."""
RENEW_SECONDS = 4.5


@contextmanager
def typing_in(room: Room, platform: Platform) -> Iterator[None]:
    async def keep_typing() -> None:
        await asyncio.sleep(QUICK_SECONDS)
        with suppress(PlatformError):
            while True:
                await platform.show_typing(room)
                await asyncio.sleep(RENEW_SECONDS)

    task = asyncio.create_task(keep_typing())
    try:
        yield
    finally:
        task.cancel()
