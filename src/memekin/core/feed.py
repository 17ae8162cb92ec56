"""News of what this process does, for those who watch it. It holds ids, never anybody's words."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

News: TypeAlias = dict[str, Any]

MOST_UNREAD = 256


class Feed:
    """A watcher that falls behind loses the oldest news, and holds nobody up."""

    def __init__(self) -> None:
        self._watchers: set[asyncio.Queue[News]] = set()

    def publish(self, kind: str, **facts: object) -> None:
        for queue in self._watchers:
            if queue.full():
                queue.get_nowait()
            queue.put_nowait({"type": kind, **facts})

    @contextmanager
    def watched(self) -> Iterator[asyncio.Queue[News]]:
        queue: asyncio.Queue[News] = asyncio.Queue(MOST_UNREAD)
        self._watchers.add(queue)
        try:
            yield queue
        finally:
            self._watchers.discard(queue)
