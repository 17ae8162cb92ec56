"""A clock for tests."""

import asyncio
from datetime import UTC, datetime, timedelta

from memekin.core.clock import Clock


class FakeClock(Clock):
    """Time moves only when told to, or when somebody sleeps, which then takes no real time."""

    def __init__(self, start: datetime = datetime(2030, 1, 1, 12, tzinfo=UTC)) -> None:
        super().__init__()
        self._now = start

    def now(self) -> datetime:
        return self._now

    def advance(self, **duration: float) -> None:
        """Takes the arguments of `timedelta`."""
        self._now += timedelta(**duration)

    async def sleep(self, seconds: float) -> None:
        wake = self._now + timedelta(seconds=seconds)
        await asyncio.sleep(0)
        self._now = max(self._now, wake)
