"""`memekin run`. It imports the runtime late, while a thread loads the embedder."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memekin.api.auth.logins import Logins
from memekin.api.serving.server import listening, running_address, serving
from memekin.app import Project, database_url, make_home, open_app, sole_runner
from memekin.cli.logs import name_rooms
from memekin.cli.terminal import at_a_terminal, on_signals, owner, small_model_warning
from memekin.config.loading import find_settings
from memekin.config.sections import Role
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError, ModelError
from memekin.core.tasks import Tasks
from memekin.memory.display_names import with_name
from memekin.runtime.accounts import Account
from memekin.store.header import read_header
from memekin.store.opening import open_existing

if TYPE_CHECKING:
    from memekin.app import App
    from memekin.app.runtime import Runtime

if sys.platform == "win32":
    from asyncio import run as _run_loop
else:
    from uvloop import run as _run_loop

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Shutdown:
    leaving: asyncio.Event = field(default_factory=asyncio.Event)
    restarts: bool = False

    def restart(self) -> None:
        if not self.leaving.is_set():
            log.info("Restarting, once the replies under way are finished.")
            self.restarts = True
            self.leaving.set()


def run(path: Path | None, user: str | None, role: Role | None = None) -> None:
    environment = dict(os.environ)  # without `.env`, whose old values would outlive a restart
    project, shutdown = Project.load(path), _Shutdown()
    if project.settings.cluster and not role:
        raise MemekinError(
            "The settings have `cluster`, so this process needs a role. Add `--role gateway` or "
            "`--role worker`, or remove `cluster` to run on one machine."
        )
    file = path or find_settings()
    if role:
        _run_loop(_run_as(role, project, file, user, shutdown))
        return
    with sole_runner():
        _run_loop(_run_alone(project, file, user, shutdown))
    if shutdown.restarts:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


async def _run_alone(
    project: Project, file: Path | None, user: str | None, shutdown: _Shutdown
) -> None:
    """The home's lock covers a SQLite file. Other homes reach a MongoDB, so that has a lease."""
    if (url := database_url(project.settings)) is None:
        await _run(project, None, file, user, shutdown)
        return
    from memekin.store.sole_runner import SoleRunnerDocuments

    home, clock, tasks = make_home(), Clock(), Tasks()

    async def check_the_key() -> None:
        if await read_header(documents):
            async with open_existing(url, home, clock):
                pass

    async def stand_by_again() -> None:
        await documents.hold()
        log.warning("Another Memekin took over while this one was cut off. It starts again.")
        shutdown.restarts = not shutdown.leaving.is_set()
        running.cancel()

    documents = SoleRunnerDocuments.connect(url, clock)
    try:
        await documents.take(home, check_the_key)
        running = tasks.start(_run(project, documents, file, user, shutdown))
        tasks.start(stand_by_again())
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()
    finally:
        await tasks.cancel()
        await documents.close()


async def _run(
    project: Project, database: object, file: Path | None, user: str | None, shutdown: _Shutdown
) -> None:
    if warning := small_model_warning(project.settings):
        log.warning("%s %s", warning.text, warning.remedy)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listening(project.settings.api))
        app = await stack.enter_async_context(open_app(project, database=database, eager=True))
        from memekin.app.backups import start_backups
        from memekin.app.runtime import Runtime

        await name_rooms_in_the_log(app)
        has_console = listener is not None
        accounts = _accounts(app, user, shutdown.leaving, has_console)
        if has_console and project.settings.model.is_local and not project.settings.accounts:
            runtime = Runtime(app)
            app.tasks.spawn(_add_once_warm(app, runtime, accounts), "the terminal's room")
        else:
            runtime = Runtime(app, accounts)
        if listener:
            # On Windows a process cannot replace itself.
            restart = None if sys.platform == "win32" else shutdown.restart
            api = serving(listener, app, runtime, owner(user), file, restart)
            await stack.enter_async_context(api)
            await _offer_the_console(app)
        if has_console:
            app.warm_up()
        else:
            await _warm_up(app)
        app.start_periodic_tasks()
        start_backups(app)
        runtime.chat.start()
        service = runtime.service(has_console=has_console)
        await _until_stopped(service.run(shutdown.leaving), shutdown)


async def _run_as(
    role: Role, project: Project, file: Path | None, user: str | None, shutdown: _Shutdown
) -> None:
    """Its port opens only once it has joined, so a healthy answer means that it can work."""
    from memekin.app.backups import start_backups
    from memekin.app.runtime import Runtime
    from memekin.cluster.joining import join

    async with join(project, role) as node, AsyncExitStack() as stack:
        app = node.app
        await name_rooms_in_the_log(app)
        if not (accounts := app.accounts()):
            remedy = "Give every process the same tokens, `accounts` and characters"
            log.warning("This %s has no account, so it serves no platform. %s.", role, remedy)
        runtime = Runtime(app, accounts)
        if listener := stack.enter_context(listening(project.settings.api)):
            await stack.enter_async_context(serving(listener, app, runtime, owner(user), file))
            if role == "gateway":
                await _offer_the_console(app)
        if role == "worker":
            await _warm_up(app)
        else:
            start_backups(app)
        app.start_periodic_tasks(shared=False)
        runtime.chat.start()
        await _until_stopped(node.run(runtime, shutdown.leaving), shutdown)


async def _until_stopped(work: Coroutine[Any, Any, None], shutdown: _Shutdown) -> None:
    running = asyncio.create_task(work)
    _stop_on_signals(shutdown, running)
    with suppress(asyncio.CancelledError):
        await running


async def name_rooms_in_the_log(app: App) -> None:
    await app.memory.rooms.load_names()
    names = app.memory.rooms.names_at_hand
    name_rooms(lambda text: with_name(text, name) if (name := names.get(text)) else text)


async def _offer_the_console(app: App) -> None:
    link = await Logins(app.store, app.clock).link(running_address() or "")
    log.info("Open the console with this one-time link: %s", link)


async def _add_once_warm(app: App, runtime: Runtime, accounts: list[Account]) -> None:
    """A download's bar would write over what is typed in the terminal's room."""
    await app.warming.first_tries()
    for account in accounts:
        runtime.add(account)


async def _warm_up(app: App) -> None:
    """With no console to show them in, downloads come before the cast seems to be listening."""
    if app.project.settings.model.is_local:
        await app.start_models()
        with suppress(ModelError):  # recall can do without, and `warm_up` reports it
            await app.embedder.start()
    app.warm_up()


def _accounts(
    app: App, user: str | None, leaving: asyncio.Event, has_console: bool
) -> list[Account]:
    if app.project.settings.accounts:
        if (accounts := app.accounts()) or has_console:
            return accounts
        raise MemekinError("No account has a character that loads. `memekin check` says why.")
    if not at_a_terminal():
        who = "Only the console and the API" if has_console else "Nobody"
        remedy = "Put DISCORD_TOKEN or TELEGRAM_TOKEN in .env"
        page = ", or add a bot on the console's Bots page" * has_console
        log.warning("%s can reach the cast. %s%s.", who, remedy, page)
        return []
    from memekin.platforms.terminal import TerminalPlatform

    cast = [character.persona for character in app.project.cast.values()]
    return [Account(TerminalPlatform(cast, owner(user), app.clock, leaving.set), None, app.clock)]


def _stop_on_signals(shutdown: _Shutdown, running: asyncio.Task[None]) -> None:
    def stop() -> None:
        shutdown.restarts = False
        if shutdown.leaving.is_set():
            running.cancel()
        else:
            log.info("Finishing the replies under way. Ctrl-C again stops now, and loses nothing.")
            shutdown.leaving.set()

    on_signals(stop, "SIGINT", "SIGTERM")
