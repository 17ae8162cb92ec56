"""Time, passed in so that tests and rehearsals can move it."""

import asyncio
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta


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
