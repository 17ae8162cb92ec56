"""Opening the store and the models, and then the app, which is slow to import."""

from __future__ import annotations

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from memekin.app.home import database_url, make_home
from memekin.app.project import Project
from memekin.characters.cast import with_newcomers
from memekin.core.clock import Clock
from memekin.core.errors import ModelError
from memekin.core.models import Embedder
from memekin.core.tasks import Tasks
from memekin.models import open_embedder
from memekin.models.chat.registry import ModelRegistry
from memekin.runtime.accounts import read_seniority
from memekin.runtime.notices import Notices
from memekin.store import open_store

if TYPE_CHECKING:
    from memekin.app.parts import App


@asynccontextmanager
async def open_app(
    project: Project,
    *,
    database: object = None,
    clock: Clock | None = None,
    embedder: Embedder | None = None,
    throwaway: bool = False,
    lender: App | None = None,
    eager: bool = False,
) -> AsyncIterator[App]:
    """`database` is a PyMongo or Motor database to use in place of the one in the settings.

    A `throwaway` app starts with an empty store and keeps nothing. Whatever its clock, it waits
    for its models in real time. A `lender` shares its embedder and models.
    An `eager` one loads its embedder beside the rest of the start.
    """
    settings, clock, home = project.settings, clock or Clock(), make_home()
    waiting = Clock() if throwaway else clock
    async with AsyncExitStack() as stack:
        notices = Notices(settings.owner, clock, settings.staff_room)
        providers, borrow = project.plugins.providers, lender.models.in_use if lender else None
        models = ModelRegistry(settings, waiting, home, providers, notices.tell, borrow)
        stack.push_async_callback(models.close)
        if lender:
            embedder = lender.embedder
        else:
            embedder = embedder or open_embedder(settings.embedder, waiting, notices.tell)
            stack.push_async_callback(embedder.close)
        if eager and settings.embedder.is_local:
            import_module("numpy")  # of two threads that import it, each may see it half made
            stack.push_async_callback((loading := Tasks()).cancel)
            loading.spawn(_start_quietly(embedder), "the embedder")
        if throwaway:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="memekin-"))
            store = await open_store(None, Path(scratch), clock, throwaway=True)
        else:
            database = database_url(settings) if database is None else database
            store = await open_store(database, home, clock, backups=settings.backups)
        stack.push_async_callback(store.close)
        notices.keep_in(store)
        stack.push_async_callback(notices.close)
        from memekin.app.parts import App  # the embedder loads meanwhile

        app = App(project, clock, store, models, embedder, notices)
        stack.push_async_callback(app.close)
        app.seniority = with_newcomers(await read_seniority(store), project.cast)
        await app.identities.meet(project.cast.values(), settings.characters)
        yield app


async def _start_quietly(embedder: Embedder) -> None:
    with suppress(ModelError):  # `App.warm_up` reports it
        await embedder.start()
