"""Running the steps in a room, and then deleting all that they made."""

import asyncio
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, PlatformError, RetryLater, RoomGone, SendUncertain
from memekin.core.messages import Part, Picture, Recording, Room
from memekin.core.platform import Platform
from memekin.platforms.common import ApiCall
from memekin.platforms.live.results import (
    StepFailed,
    StepOutcome,
    StepResult,
    StepSkipped,
    error_line,
)

GRACE_SECONDS = 10.0
"""After Ctrl-C, for the answer to a send, which tells what there is to delete."""
LONGEST_WAIT_SECONDS = 60
TRIES = 3
MOST_SENDS = 15
"""A flood limit that allows more than this is never reached."""
BUG = "If it happens again, paste this report into a bug report."
UNREACHABLE = "Check the network and any proxy, and try again."

T = TypeVar("T")
FileKind = Literal["picture", "GIF", "voice message", "file", ""]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    do: Callable[[], Awaitable[str | None]]
    """It may return a note. It raises `StepFailed`, `StepSkipped` or `PlatformError`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrived:
    """A message as the platform describes it."""

    number: int
    ref: str
    """What a `Message` of it would have."""
    text: str
    is_in_the_room: bool
    """And in its thread or topic."""
    styles: frozenset[tuple[str, str]] = frozenset()
    """The kind and the words of each, where they are apart from the text."""
    pings: bool = False
    replies_to: int | None = None
    speaker: str = ""
    """The name that it shows in place of the bot's."""
    has_avatar: bool = False
    file: Picture | Recording | None = None
    file_kind: FileKind = ""
    poll: tuple[str, ...] = ()
    """Its question, then its options."""
    buttons: tuple[str, ...] = ()
    reactions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Made:
    name: str
    """Such as "message 12 (Picture)"."""
    delete: Callable[[], Awaitable[object]]


class LiveCheck(ABC):
    """One account's check of one room.

    An adapter hides a refusal by sending something plainer, so this reads the client's `calls`.
    """

    room: Room

    def __init__(self, platform: Platform, calls: list[ApiCall], clock: Clock) -> None:
        self.platform = platform
        self.calls = calls
        self.clock = clock
        self.mark = f"Memekin check {secrets.token_hex(2)}"
        """Tells this run's messages from any others."""
        self.made: list[Made] = []
        """What is yet to be deleted, in the order in which that is done."""
        self.is_outside = False
        """The bot is not in the room."""
        self._stop = asyncio.Event()
        self._step = ""
        self._next_send = clock.monotonic()

    @abstractmethod
    async def describe_room(self) -> str:
        """Its kind, and never its name."""

    @abstractmethod
    def steps(self) -> Sequence[Step]: ...

    @abstractmethod
    def is_a_send(self, call: ApiCall) -> bool: ...

    @abstractmethod
    def made_by(self, message: Any) -> tuple[int, Callable[[], Awaitable[object]]]:
        """The number of a message in the platform's answer, and how to delete it."""

    @abstractmethod
    def arrived(self, message: Any) -> Arrived: ...

    @abstractmethod
    async def delete_unconfirmed(self, part: Part) -> None:
        """Raises `StepFailed` or `PlatformError` if it may still be there."""

    @abstractmethod
    def remedy(self, step: str, refusals: Sequence[ApiCall]) -> str:
        """Empty if there is none that an owner could apply."""

    def other_things(self) -> Sequence[Made]:
        """All that the steps made but messages."""
        return ()

    async def enter(self, chat: str) -> StepResult:
        """Find the room, by reading alone."""

        async def find() -> str:
            try:
                self.room = await self.patiently(partial(self.platform.room_at, chat))
            except RoomGone:
                self.is_outside = True
                raise
            return await self.describe_room()

        return await self._result(Step("Room", find))

    async def run(self, tell: Callable[[StepResult], None], stop: asyncio.Event) -> None:
        """Once `stop` is set, no more is sent. Only cancelling this cuts the deleting short."""
        self._stop = stop
        try:
            for step in self.steps():
                if not stop.is_set():
                    tell(await self._unless_stopped(step))
        finally:
            await self._clean_up(tell)

    async def send(self, part: Part) -> Arrived:
        """As the cast would, and within the flood limits that it shares with a running one."""
        rates = (it for it in self.platform.rates(self.room) if it.count <= MOST_SENDS)
        gap = max((rate.seconds / rate.count for rate in rates), default=0)
        await self.clock.sleep(max(self._next_send - self.clock.monotonic(), 0))
        try:
            message = await self.patiently(partial(self._send_once, part))
        finally:
            self._next_send = self.clock.monotonic() + gap
        if not (arrived := self.arrived(message)).is_in_the_room:
            raise StepFailed("It arrived in another room, or outside the thread or topic.")
        return arrived

    async def patiently(self, request: Callable[[], Awaitable[T]]) -> T:
        """Again after a flood limit, if the platform names a short wait."""
        for _ in range(TRIES - 1):
            try:
                return await request()
            except RetryLater as error:
                if error.after is None or error.after > LONGEST_WAIT_SECONDS:
                    raise
                await self.clock.sleep(error.after)
        return await request()

    async def _send_once(self, part: Part) -> Any:
        if self._stop.is_set():
            raise StepSkipped("The check was stopped.")
        first, may_have_arrived = len(self.calls), True
        try:
            await self.platform.send(part)
        except PlatformError as error:
            # Discord's adapter admits no doubt about a reply, whose nonce makes a repeat safe.
            may_have_arrived = isinstance(error, SendUncertain) or part.answers is not None
            raise
        finally:
            sends = [call for call in self.calls[first:] if self.is_a_send(call)]
            for call in sends:
                if call.result or (may_have_arrived and not call.is_refused):
                    self._note(call, part)
        return sends[-1].result

    def _note(self, send: ApiCall, part: Part) -> None:
        try:
            number, delete = self.made_by(send.result)
        except (LookupError, TypeError, ValueError):
            name = f"a message that may have arrived ({self._step})"
            self.made.append(Made(name, partial(self.delete_unconfirmed, part)))
        else:
            made = Made(f"message {number} ({self._step})", delete)
            if all(other.name != made.name for other in self.made):
                self.made.append(made)

    async def _unless_stopped(self, step: Step) -> StepResult:
        doing = asyncio.create_task(self._result(step))
        stopping = asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([doing, stopping], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([doing], timeout=GRACE_SECONDS)
        finally:
            stopping.cancel()
            doing.cancel()
            await asyncio.wait([doing, stopping])
        if doing.cancelled():
            return StepResult(step.name, StepOutcome.SKIPPED, "The check was stopped.")
        return doing.result()

    async def _result(self, step: Step) -> StepResult:
        self._step, first = step.name, len(self.calls)
        try:
            return StepResult(step.name, StepOutcome.PASSED, await step.do() or "")
        except StepSkipped as reason:
            return StepResult(step.name, StepOutcome.SKIPPED, str(reason))
        except Exception as error:
            log.debug("The step %s failed", step.name, exc_info=error)
            return self._failure(step.name, error, self.calls[first:])

    def _failure(self, step: str, error: Exception, calls: Sequence[ApiCall]) -> StepResult:
        failed = [call for call in calls if call.status >= 300]
        refusals = [call for call in failed if call.is_refused]
        for call in failed:
            log.debug("%s: %s", call.request, call.error)
        remedy = self.remedy(step, refusals)
        if isinstance(error, StepFailed):
            text, remedy = str(error), remedy or error.remedy
        elif not isinstance(error, MemekinError):
            text = f"It ended with an unexpected {type(error).__name__}."
        elif failed:  # whose whole text the error may repeat
            is_passing = not refusals or failed[-1].status == 429
            text = "The platform cannot take it just now." if is_passing else "It was refused."
            remedy = "Wait a minute, and try again." if is_passing else remedy
        else:
            text = f"{str(error).rstrip('.')}."
            if isinstance(error, RetryLater):
                remedy = UNREACHABLE
            elif step == "Room":  # the owner's own mistake, which the error names
                remedy = remedy or "Correct that, and run the check again."
        errors = tuple(dict.fromkeys(map(error_line, failed)))
        return StepResult(step, StepOutcome.FAILED, text, errors, remedy or BUG)

    async def _clean_up(self, tell: Callable[[StepResult], None]) -> None:
        errors: list[str] = []
        deleted = 0
        self.made += self.other_things()
        try:
            if not _is_cancelled():
                for made in list(self.made):
                    result = await self._result(Step("Deleting", partial(self._delete, made)))
                    deleted += result.outcome is StepOutcome.PASSED
                    errors += result.errors
        finally:
            tell(self._deleting(deleted, errors))

    async def _delete(self, made: Made) -> None:
        """Deleting twice is harmless, so any passing failure is worth another try."""
        try:
            await self.patiently(made.delete)
        except RetryLater as error:
            if error.after:
                raise
            await self.patiently(made.delete)
        self.made.remove(made)

    def _deleting(self, deleted: int, errors: Sequence[str]) -> StepResult:
        if self.made:
            names = dict.fromkeys(made.name for made in self.made)
            left = f"These were not deleted: {'; '.join(names)}."
            remedy = f'Delete them by hand. A message with text says "{self.mark}".'
            return StepResult(
                "Deleting", StepOutcome.FAILED, left, (*dict.fromkeys(errors),), remedy
            )
        if deleted:
            return StepResult("Deleting", StepOutcome.PASSED, "All that the check made is gone.")
        return StepResult("Deleting", StepOutcome.SKIPPED, "Nothing was made.")


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
