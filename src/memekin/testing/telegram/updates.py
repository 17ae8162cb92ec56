"""One bot's updates: kept until confirmed, and served to one poll at a time."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any

from memekin.testing.telegram.refusal import Refusal

Update = dict[str, Any]

_CONFLICT = (
    "terminated by other getUpdates request; make sure that only one bot instance is running"
)


class UpdateQueue:
    def __init__(self) -> None:
        self.pending: deque[Update] = deque()
        self.allowed: list[str] = []
        """The kinds of update that the bot last asked for. All, if empty."""
        self.next_id = 700_000
        self._confirmed: list[Update] = []
        self._rewound = False
        self._poll: asyncio.Future[None] | None = None

    @property
    def is_polled(self) -> bool:
        return self._poll is not None and not self._poll.done()

    def add(self, update: Update) -> None:
        if self.allowed and not any(kind in update for kind in self.allowed):
            return
        self.pending.append({"update_id": self.next_id} | update)
        self.next_id += 1
        self._end_poll()

    def rewind(self) -> None:
        """Serve the confirmed updates again, whatever offset the next poll brings."""
        if self._confirmed:
            self.pending.extendleft(reversed(self._confirmed))
            self._confirmed.clear()
            self._rewound = True
            self._end_poll()

    async def poll(
        self, offset: int, limit: int, timeout: float, on_wait: Callable[[], None]
    ) -> list[Update]:
        self._end_poll(Refusal(409, _CONFLICT))
        if not self._rewound:
            self._confirm(offset)
        if not self.pending and timeout > 0:
            self._poll = poll = asyncio.get_running_loop().create_future()
            on_wait()
            try:
                async with asyncio.timeout(timeout):
                    await poll
            except TimeoutError:
                return []
        self._rewound = False
        return list(islice(self.pending, limit))

    def _confirm(self, offset: int) -> None:
        """A negative offset keeps that many updates, counted from the end."""
        while self.pending and (
            len(self.pending) > -offset if offset < 0 else self.pending[0]["update_id"] < offset
        ):
            self._confirmed.append(self.pending.popleft())

    def _end_poll(self, refusal: Refusal | None = None) -> None:
        if self._poll is None or self._poll.done():
            return
        if refusal:
            self._poll.set_exception(refusal)
        else:
            self._poll.set_result(None)
