"""What commands share: the open project, the person at the keyboard, progress and findings."""

from __future__ import annotations

import asyncio
import getpass
import logging
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from memekin.app import database_url, make_home
from memekin.config.settings import Settings
from memekin.core.alerts import DiagnosticFinding, Level
from memekin.core.clock import Clock
from memekin.core.messages import Person

if TYPE_CHECKING:
    from memekin.app import App
    from memekin.store import Store

T = TypeVar("T")
LOG_EVERY_SECONDS = 5
_MARKS = {
    Level.OK: ("ok  ", "green"),
    Level.WARNING: ("warn", "yellow"),
    Level.FAILURE: ("FAIL", "bold red"),
}

log = logging.getLogger(__name__)


def with_app(settings: Path | None, work: Callable[[App], Awaitable[T]]) -> T:
    from memekin.app import Project, open_app

    async def opened() -> T:
        async with open_app(Project.load(settings)) as app:
            return await work(app)

    return asyncio.run(opened())


def with_store(settings: Settings, work: Callable[[Store, Clock], Awaitable[T]]) -> T:
    """For a command that needs no more, and so starts in half the time."""
    from memekin.store import open_store

    async def opened() -> T:
        database, clock = database_url(settings), Clock()
        store = await open_store(database, make_home(), clock, backups=settings.backups)
        try:
            return await work(store, clock)
        finally:
            await store.close()

    return asyncio.run(opened())


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield `advance(n)`, which any thread may call. Nothing goes to stdout."""
    if not sys.stderr.isatty():
        yield _LoggedProgress(label, total).advance
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total or None)
        yield lambda amount: bar.advance(task, amount)


class _LoggedProgress:
    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._logged_at = time.monotonic()

    def advance(self, amount: int) -> None:
        self._done += amount
        if time.monotonic() - self._logged_at < LOG_EVERY_SECONDS:
            return
        self._logged_at = time.monotonic()
        if self._total:
            log.info("%s: %d%%", self._label, min(100, 100 * self._done // self._total))
        else:
            log.info("%s: %s so far", self._label, f"{self._done:,}")


def show_findings(findings: Iterable[DiagnosticFinding]) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, soft_wrap=True)
    for finding in findings:
        remedy = f"\n       {finding.remedy}" if finding.remedy else ""
        console.print(Text.assemble("  ", _MARKS[finding.level], " ", finding.text, remedy))


def small_model_warning(settings: Settings) -> DiagnosticFinding | None:
    if not (settings.accounts and settings.model.name == "local" and settings.model.is_local):
        return None
    return DiagnosticFinding(
        Level.WARNING,
        "The `local` model is a small one: fine for a first look, but slow and often muddled.",
        "For a live community, set `model` in memekin.yaml to `ollama:NAME`, "
        "`openai:NAME` or `openrouter:NAME`.",
    )


def owner(name: str | None) -> Person:
    from memekin.memory.imports import local_person

    try:
        return local_person(getpass.getuser() if name is None else name)
    except (KeyError, OSError):  # a container's user may have no name
        return local_person("friend")


def on_signals(handle: Callable[[], None], *names: str) -> None:
    """Call it on the running loop, for those of these signals that the system has."""
    loop = asyncio.get_running_loop()
    for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
        try:
            loop.add_signal_handler(number, handle)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(handle))


def at_a_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
