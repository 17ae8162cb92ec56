"""How any part of the program gets the owner's attention."""

from datetime import datetime, timedelta
from typing import Protocol

from memekin.core.clock import Clock

SAME_TOPIC_AFTER = timedelta(hours=6)


class Alert(Protocol):
    def __call__(self, topic: str, text: str) -> None:
        """Log `text`, and send it to the owner unless they have lately heard of its topic.

        It returns at once, and is called on the event loop. The text holds no member's words.
        """


class Condition:
    """The topics for one thing that fails and recovers, or None for what is no news.

    A relapse has a new topic, so that "it is back" is never the last word on what is down.
    """

    def __init__(self, name: str, clock: Clock) -> None:
        self._name = name
        self._clock = clock
        self._told: set[str] = set()
        self._back: datetime | None = None

    def failing(self, how: str) -> str | None:
        if how in self._told:
            return None
        self._told.add(how)
        return f"{self._name} {how} {self._back}"

    def working(self) -> str | None:
        if not self._told:
            return None
        self._told.clear()
        if self._back is None or self._clock.now() - self._back >= SAME_TOPIC_AFTER:
            self._back = self._clock.now()
        return f"{self._name} back {self._back}"
