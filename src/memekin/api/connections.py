"""No client can keep a connection without using it, or keep another client out."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 15.0
"""For a request to arrive, and for each piece of an answer to be taken."""
SLOWEST_BYTES_PER_SECOND = 16_000


class Connection:
    """It is dropped when it keeps the server waiting, but never for the server's own slowness."""

    def __init__(self) -> None:
        self.transport: asyncio.Transport | None = None
        self.deadline: asyncio.TimerHandle | None = None
        """None while it is being served."""
        self._serving = 0

    def opened(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self._wait()

    @property
    def is_open(self) -> bool:
        transport = self.transport
        return bool(transport and (not transport.is_closing() or transport.get_write_buffer_size()))

    @contextmanager
    def served(self) -> Iterator[None]:
        self._serving += 1
        self._stop_waiting()
        try:
            yield
        finally:
            self._serving -= 1
            self._wait()

    @contextmanager
    def sending(self) -> Iterator[None]:
        timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self.drop)
        try:
            yield
        finally:
            timer.cancel()

    def received(self, size: int) -> None:
        """A body earns time as it arrives."""
        if self.deadline:
            later = self.deadline.when() + size / SLOWEST_BYTES_PER_SECOND
            self._wait(min(later - asyncio.get_running_loop().time(), PATIENCE_SECONDS))

    def drop(self) -> None:
        self._stop_waiting()
        if self.transport and self.is_open:
            self.transport.abort()

    def _wait(self, seconds: float | None = None) -> None:
        self._stop_waiting()
        if self.is_open and not self._serving:
            seconds = PATIENCE_SECONDS if seconds is None else max(seconds, 0.01)
            self.deadline = asyncio.get_running_loop().call_later(seconds, self.drop)

    def _stop_waiting(self) -> None:
        if self.deadline:
            self.deadline.cancel()
            self.deadline = None


class Connections:
    def __init__(self, most: int) -> None:
        self._most = most
        self._open: list[Connection] = []

    def make_room(self) -> bool:
        """When full, the one that has kept the server waiting longest gives way, if any does."""
        for each in self._open:
            if not each.is_open:
                each.drop()
        self._open = [each for each in self._open if each.is_open]
        if len(self._open) < self._most:
            return True
        waiting = {each: each.deadline.when() for each in self._open if each.deadline}
        if waiting:
            min(waiting, key=waiting.__getitem__).drop()
        return bool(waiting)

    def add(self, connection: Connection) -> None:
        self._open.append(connection)

    def drop_all(self) -> None:
        for each in self._open:
            each.drop()
