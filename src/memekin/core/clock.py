"""Time, passed in so that tests can move it."""

import asyncio
import random
from collections.abc import Iterator
from datetime import UTC, datetime


class Clock:
    """The system's clock."""

    def __init__(self) -> None:
        self._last_tick = 0

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def tick(self) -> int:
        """Microseconds since the epoch, larger at every call: an order for what happens here."""
        self._last_tick = max(self._last_tick + 1, microseconds(self.now()))
        return self._last_tick


def microseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1_000_000)


def day_of(moment: datetime) -> str:
    """A date as a prompt gives it: 8 May 2026."""
    return f"{moment.day} {moment:%b %Y}"


def backoff(first: float, longest: float) -> Iterator[float]:
    """Waits in seconds that double up to `longest`, jittered to keep retries out of step."""
    wait = first
    while True:
        yield wait * random.uniform(0.75, 1.0)
        wait = min(wait * 2, longest)
