"""`memekin doctor --live`, and its report, which is meant to be pasted in public."""

import asyncio
import logging
import platform as machine
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, cast

from memekin.app import Project
from memekin.app.live_check import room_meant, voice_sample
from memekin.app.platforms import open_platform
from memekin.cli.terminal import on_signals
from memekin.config.accounts import AccountSettings
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.core.text import counted, printable, redacted
from memekin.platforms.live.results import StepOutcome, StepResult
from memekin.schedule.schedules import Target

if TYPE_CHECKING:
    from memekin.platforms.discord import DiscordPlatform
    from memekin.platforms.live.check import LiveCheck
    from memekin.platforms.telegram import TelegramPlatform

INTERRUPTED = 130
_LIBRARIES = {"discord": "discord.py", "telegram": "python-telegram-bot"}
_HOST = re.compile(r"(?<=connect to host )\S+.*")
"""Of a proxy or a server of the owner's, and then its addresses."""


class Report:
    """Printed as it grows. It names no room, bot, character or member."""

    def __init__(self) -> None:
        self.counts: Counter[StepOutcome] = Counter()

    def begin(self, platform: str) -> None:
        versions = (f"{name} {version(name)}" for name in (_LIBRARIES[platform], "aiohttp"))
        self.line(f"Memekin {version('memekin')} live check, {Clock().now():%Y-%m-%d %H:%M} UTC")
        system = f"{machine.system()} {machine.machine()}"
        self.line(f"Python {machine.python_version()} on {system}, {', '.join(versions)}")

    def account(self, number: int, settings: AccountSettings, characters: int) -> None:
        about = counted(characters, "character") + ", through base_url" * bool(settings.base_url)
        self.line(f"\n{settings.platform.title()} account {number} ({about})")

    def step(self, result: StepResult) -> None:
        self.counts[result.outcome] += 1
        lines = [f"{result.step}: {result.text}" if result.text else result.step]
        lines += [f"Error: {error}" for error in result.errors]
        lines += [f"Remedy: {result.remedy}"] if result.remedy else []
        for number, line in enumerate(lines):
            safe = printable(redacted(_HOST.sub("…", line)))
            self.line(f"  {'' if number else result.outcome:<8} {safe}")

    def end(self, *, was_stopped: bool) -> None:
        passed, failed, skipped = (self.counts[outcome] for outcome in StepOutcome)
        stopped = " The check was stopped before its end." * was_stopped
        self.line(f"\n{passed} passed, {failed} failed, {skipped} skipped.{stopped}")

    def line(self, text: str) -> None:
        with suppress(OSError):  # a closed pipe or terminal must not keep it from deleting
            print(text, flush=True)


def live_check(path: Path | None, room: str) -> int:
    with _without_the_log():
        project = Project.load(path)
        return asyncio.run(_until_interrupted(project, room))


async def _until_interrupted(project: Project, room: str) -> int:
    target, stop = await room_meant(room, project.settings), asyncio.Event()
    running = asyncio.create_task(check_room(project, target, report := Report(), stop))

    def interrupt() -> None:
        if stop.is_set():
            running.cancel()
        else:
            stop.set()
            report.line("\nStopping, and deleting what was sent. Ctrl-C again leaves it there.")

    on_signals(interrupt, "SIGINT", "SIGTERM", "SIGHUP")
    with suppress(asyncio.CancelledError):
        await running
    report.end(was_stopped=stop.is_set())
    return INTERRUPTED if stop.is_set() else int(report.counts[StepOutcome.FAILED] > 0)


async def check_room(project: Project, target: Target, report: Report, stop: asyncio.Event) -> None:
    """With each of the platform's bots that is in the room."""
    accounts = [it for it in project.settings.accounts if it.platform == target.platform]
    if not any(map(project.personas, accounts)):
        raise MemekinError(
            f"No {target.platform.title()} account has a character. `memekin check` says why."
        )
    report.begin(target.platform)
    voice = await voice_sample()
    async with AsyncExitStack() as stack:
        entered: list[tuple[int, LiveCheck, StepResult]] = []
        for number, account in enumerate(accounts, 1):
            if personas := project.personas(account):
                adapter = open_platform(account, personas)
                stack.push_async_callback(adapter.close)
                check = cast("DiscordPlatform | TelegramPlatform", adapter).live_check(voice)
                entered.append((number, check, await check.enter(target.chat)))
        is_reached = any(room.outcome is StepOutcome.PASSED for _, _, room in entered)
        for number, check, room in entered:
            report.account(number, accounts[number - 1], len(check.platform.cast))
            if room.outcome is StepOutcome.PASSED:
                report.step(room)
                await check.run(report.step, stop)
            elif is_reached and check.is_outside:
                report.step(StepResult(room.step, StepOutcome.SKIPPED, "This bot is not in it."))
            else:
                report.step(room)


@contextmanager
def _without_the_log() -> Iterator[None]:
    """Its lines would be pasted too, and hold paths and whole errors. `--verbose` keeps it."""
    if not logging.getLogger("memekin").isEnabledFor(logging.DEBUG):
        logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
