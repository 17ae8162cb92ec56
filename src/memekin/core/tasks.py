"""Work that runs beside the main flow."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from memekin.core.errors import MemekinError

T = TypeVar("T")

log = logging.getLogger(__name__)


class Tasks:
    """Background tasks that end with their owner. One that fails stops no other."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start work whose result, or failure, the caller collects."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._reap)
        return task

    def spawn(self, work: Coroutine[Any, Any, object], activity: str) -> None:
        """Start work that nobody waits for. Its failure is logged."""
        self.start(work).add_done_callback(partial(_report_failure, activity))

    def repeat(self, task: "PeriodicTask") -> None:
        self.spawn(task.keep_doing(), task.activity)

    async def join(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    async def cancel(self) -> None:
        while self._running:
            for task in self._running:
                task.cancel()
            # A library may swallow a cancellation, so it is repeated.
            await asyncio.wait(self._running, timeout=2)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log it as never retrieved


def _report_failure(activity: str, task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        report(activity, error)


def report(activity: str, error: BaseException) -> None:
    """Tell the owner of a failure: in one line if it was foreseen, else with its traceback."""
    foreseen = isinstance(error, MemekinError)
    log.error("Trouble with %s: %s", activity, error, exc_info=None if foreseen else error)


async def together(*work: Coroutine[Any, Any, object]) -> None:
    """Run all to the end. The first to fail stops the rest, and its error is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in work:
                group.create_task(coroutine)
    except ExceptionGroup as failures:
        error = failures.exceptions[0]
        raise error from error.__cause__


@dataclass(frozen=True, slots=True)
class PeriodicTask:
    activity: str
    do: Callable[[], Awaitable[object]]
    every_seconds: float
    at_once: bool = True
    after_seconds: float = 0
    """For heavy work that is due at once, but can let the first replies go before it."""

    async def keep_doing(self) -> None:
        """Until cancelled. A failure is reported, and it is tried again next time."""
        await asyncio.sleep(self.after_seconds if self.at_once else self.every_seconds)
        while True:
            try:
                await self.do()
            except Exception as error:  # noqa: BLE001 - a chore never stops the cast
                report(self.activity, error)
            await asyncio.sleep(self.every_seconds)
