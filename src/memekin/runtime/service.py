"""The cast on the air: every account listening, every room served, and a clean stop."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from memekin.core.clock import Clock, backoff
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.core.tasks import PeriodicTask, Tasks, report
from memekin.runtime.accounts import Account, close_all

MOST_ROOMS_AT_ONCE = 1_000
DRAIN_SECONDS = 20
LAST_WORD_SECONDS = 5
NO_ACCOUNT = "No account can connect. `memekin doctor` says what to do."

log = logging.getLogger(__name__)


class Dispatcher:
    """It queues nothing itself: past its limit, rooms wait in the store until it looks again."""

    def __init__(
        self,
        serve: Callable[[str], Awaitable[None]],
        rooms_with_work: Callable[[], AsyncIterator[str]],
        clock: Clock,
        most_rooms: int = MOST_ROOMS_AT_ONCE,
    ) -> None:
        self._serve = serve
        self._rooms_with_work = rooms_with_work
        self._clock = clock
        self._most_rooms = most_rooms
        self._tasks = Tasks()
        self._woken: dict[str | None, bool] = {}
        """What is running, and whether it was woken again meanwhile. None is the search."""
        self._vacancy = asyncio.Event()

    def wake(self, room: str, urgent: bool = False) -> None:
        if urgent or room in self._woken or self._has_vacancy():
            self._start(room)
        else:
            self.wake_all()

    def wake_all(self) -> None:
        self._start(None)

    async def idle(self) -> None:
        await self._tasks.join()

    async def cancel(self) -> None:
        await self._tasks.cancel()

    def _has_vacancy(self) -> bool:
        return len(self._woken) - (None in self._woken) < self._most_rooms

    def _start(self, room: str | None) -> None:
        if room not in self._woken:
            self._tasks.spawn(self._run(room), room or "the inbox")
        self._woken[room] = True

    async def _run(self, room: str | None) -> None:
        pauses = backoff(0.25, 10)
        try:
            while self._woken[room]:
                self._woken[room] = False
                try:
                    await (self._serve(room) if room else self._search())
                except Exception as error:  # noqa: BLE001 - one room never stops the others
                    report("a room that will be tried again", error)
                    self._woken[room] = True
                    await self._clock.sleep(next(pauses))
        finally:
            del self._woken[room]
            self._vacancy.set()

    async def _search(self) -> None:
        async for room in self._rooms_with_work():
            while room not in self._woken and not self._has_vacancy():
                self._vacancy.clear()
                await self._vacancy.wait()
            self._start(room)


class Service:
    def __init__(
        self,
        listeners: Mapping[Account, Callable[[], Awaitable[None]]],
        dispatcher: Dispatcher,
        tasks: Callable[[], Sequence[PeriodicTask]],
        *,
        last_word: Callable[[], Awaitable[None]],
        has_console: bool,
    ) -> None:
        """With a console to mend them in, it runs on when every account has stopped."""
        self._listen_to = dict(listeners)
        self._dispatcher = dispatcher
        self._tasks = tasks
        self._last_word = last_word
        self._has_console = has_console
        self._listeners: dict[Account, Tasks] = {}
        self._periodic = Tasks()
        self._stop: asyncio.Event | None = None
        """None before it runs."""

    async def run(self, stop: asyncio.Event) -> None:
        """Run until `stop` is set, then finish the replies under way. Cancelling stops at once."""
        try:
            self._stop = stop
            for account, listener in [*self._listen_to.items()]:
                self.listen(account, listener)
            await self.restart_periodic_tasks()
            await stop.wait()
            await self._cancel()
            await asyncio.wait_for(self.idle(), DRAIN_SECONDS)
            if self._all_stopped():
                with suppress(TimeoutError, StoreUnavailable):
                    await asyncio.wait_for(self._last_word(), LAST_WORD_SECONDS)
        except TimeoutError:
            log.warning("Some replies were not finished. They are kept for the next start.")
        finally:
            await self._cancel()
            await self._dispatcher.cancel()
            await close_all(self._listen_to)
        if self._all_stopped() and not self._has_console:
            raise MemekinError(NO_ACCOUNT)

    async def idle(self) -> None:
        """Return when no room has anything left to do."""
        await self._dispatcher.idle()

    def listen(self, account: Account, listener: Callable[[], Awaitable[None]]) -> None:
        self._listen_to[account] = listener
        if self._stop and not self._stop.is_set():
            self._listeners[account] = Tasks()
            self._listeners[account].spawn(self._listen(account, self._stop), account.id)

    async def stop_listening(self, account: Account) -> None:
        """Closing it is then up to the caller."""
        await self._listeners.pop(account, Tasks()).cancel()
        del self._listen_to[account]

    async def restart_periodic_tasks(self) -> None:
        await self._periodic.cancel()
        if self._stop and not self._stop.is_set():
            for task in self._tasks():
                self._periodic.repeat(task)

    async def _cancel(self) -> None:
        await asyncio.gather(*(it.cancel() for it in (*self._listeners.values(), self._periodic)))

    async def _listen(self, account: Account, stop: asyncio.Event) -> None:
        await self._listen_to[account]()
        if self._all_stopped() and self._has_console:
            log.error("%s The console stays open.", NO_ACCOUNT)
        elif self._all_stopped():
            stop.set()

    def _all_stopped(self) -> bool:
        return bool(self._listen_to) and all(account.needs_owner for account in self._listen_to)
