"""Telling whoever asked in chat how far a long erasing has come."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memekin.core.errors import PlatformError
from memekin.core.messages import Message, Part
from memekin.core.platform import Platform
from memekin.languages import tr
from memekin.memory.erasing import telling_progress

FEWEST_TURNS = 200
FIRST_AFTER_SECONDS, THEN_EVERY_SECONDS = 1, 10


@contextmanager
def noting_progress(platform: Platform | None, command: Message) -> Iterator[None]:
    """The notes pass by the outbox, since one that came late would be wrong."""
    gone, is_large = 0, asyncio.Event()

    def advance(count: int) -> None:
        nonlocal gone
        gone += count
        if gone >= FEWEST_TURNS:
            is_large.set()

    async def keep_noting() -> None:
        await asyncio.sleep(FIRST_AFTER_SECONDS)
        await is_large.wait()
        with suppress(PlatformError):
            while platform:
                text = tr("Still erasing. Messages and replies so far: {count}", count=gone)
                await platform.send(Part(secrets.token_hex(8), command.room, text, answers=command))
                await asyncio.sleep(THEN_EVERY_SECONDS)

    noting = asyncio.create_task(keep_noting())
    try:
        with telling_progress(advance):
            yield
    finally:
        noting.cancel()
