"""One model's health: when it is worth a call, and when the owner should hear of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import ModelError, ModelUnavailable

FIRST_PAUSE_SECONDS = 15
LONGEST_PAUSE_SECONDS = 600
FAILURES_IN_AN_OUTAGE = 3


class Breaker:
    def __init__(self, name: str, clock: Clock, alert: Alert) -> None:
        self._name = name
        self._clock = clock
        self._alert = alert
        self._failures = 0
        self._pause = 0.0
        self._paused_until: datetime | None = None
        self._calls = 0
        self._told: set[str] = set()

    @property
    def admits(self) -> bool:
        """After a pause, one call at a time finds out whether the model is back."""
        until = self._paused_until
        return until is None or (not self._calls and self._clock.now() >= until)

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1

    def failed(self, error: ModelError, *, has_fallback: bool) -> None:
        self._failures += 1
        passing = isinstance(error, ModelUnavailable)
        self._rest(at_least=getattr(error, "after", None) or 0)
        topic = f"model {self._name} {'down' if passing else 'unusable'}"
        if topic not in self._told and (not passing or self._failures >= FAILURES_IN_AN_OUTAGE):
            self._told.add(topic)
            self._alert(topic, f"{error}{' Its fallback is used meanwhile.' * has_fallback}")

    def succeeded(self) -> None:
        if self._told:
            self._alert(f"model {self._name} back", f"The model {self._name} answers again.")
        self._told.clear()
        self._failures, self._pause, self._paused_until = 0, 0, None

    def _rest(self, at_least: float) -> None:
        now = self._clock.now()
        if self._paused_until and now < self._paused_until:
            return  # Calls that fail together are one failure.
        pause = max(FIRST_PAUSE_SECONDS, 2 * self._pause, at_least)
        self._pause = min(pause, LONGEST_PAUSE_SECONDS)
        self._paused_until = now + timedelta(seconds=self._pause)
