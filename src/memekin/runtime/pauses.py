"""The characters that the owner has silenced."""

import time
from dataclasses import dataclass

from memekin.store import Filing, Store, Table

TRUSTED_SECONDS = 0.5
"""Of real time, since it is another process that pauses them."""


@dataclass(frozen=True, slots=True)
class Pause:
    character: str


PAUSES = Table("pauses", Pause, lambda pause: Filing(pause.character))


class Pauses:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._paused: frozenset[str] = frozenset()
        self._read_at = -float("inf")

    async def now(self) -> frozenset[str]:
        if (asked := time.monotonic()) - self._read_at > TRUSTED_SECONDS:
            self._paused = frozenset(pause.character for pause in await self._store.all(PAUSES))
            self._read_at = asked
        return self._paused

    async def set(self, character: str, *, paused: bool) -> None:
        change = PAUSES.put(Pause(character)) if paused else PAUSES.delete(character)
        await self._store.write(change, durable=True)
        self._read_at = -float("inf")
