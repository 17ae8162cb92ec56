"""Work that comes round again and again."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from memekin.core.tasks import report


@dataclass(frozen=True, slots=True)
class Chore:
    activity: str
    do: Callable[[], Awaitable[object]]
    every_seconds: float
    at_once: bool = True
    after_seconds: float = 0
    """For heavy work that is due at once, but can let the first replies go before it."""

    async def keep_doing(self) -> None:
        """Until cancelled. A failure is reported, and it is tried again next time."""
        await asyncio.sleep(self.after_seconds if self.at_once else self.every_seconds)
        while True:
            try:
                await self.do()
            except Exception as error:  # noqa: BLE001 - a chore never stops the cast
                report(self.activity, error)
            await asyncio.sleep(self.every_seconds)
