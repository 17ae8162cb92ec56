"""The one place where the parts are built and wired together."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from memekin.characters import Cast, load_cast
from memekin.core.clock import Clock
from memekin.core.errors import FileFaults, MemekinError, StoreUnavailable
from memekin.core.messages import Persona
from memekin.core.models import ChatModel, Embedder
from memekin.core.paths import home_folder
from memekin.core.platform import Platform
from memekin.core.settings import AccountSettings, Settings
from memekin.core.settings_file import check_accounts, load_settings
from memekin.core.tasks import Tasks, report
from memekin.memory.memory import Memory
from memekin.models import LocalEmbedder, open_chat_model
from memekin.runtime.accounts import Account
from memekin.runtime.calls import Calls
from memekin.runtime.commands import Commands
from memekin.runtime.floor import Floor
from memekin.runtime.inbox import Inbox
from memekin.runtime.limits import Budget
from memekin.runtime.outbox import Outbox
from memekin.runtime.partners import Partners
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.turn import Turns
from memekin.store import Store, open_store

SWEEP_EVERY_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Project:
    """What the owner wrote."""

    settings: Settings
    cast: Cast

    @classmethod
    def load(cls, path: Path | None) -> "Project":
        """Broken characters are reported and left out. Broken settings raise `FileFaults`."""
        settings = load_settings(path)
        cast, faults = load_cast(settings.characters)
        if not cast:
            raise FileFaults(faults)
        for fault in (*faults, *check_accounts(path, cast)):
            log.warning("%s", fault)
        return cls(settings, cast)

    def personas(self, account: AccountSettings) -> list[Persona]:
        ids = account.characters or self.cast
        return [self.cast[id_].persona for id_ in ids if id_ in self.cast]


@dataclass(frozen=True, slots=True, kw_only=True)
class App:
    project: Project
    clock: Clock
    store: Store
    model: ChatModel
    embedder: Embedder
    memory: Memory
    tasks: Tasks

    def accounts(self) -> list[Account]:
        """The owner's accounts, but for any whose characters all failed to load."""
        return [
            Account(open_platform(settings, personas), settings, self.clock)
            for settings in self.project.settings.accounts
            if (personas := self.project.personas(settings))
        ]

    def pipeline(self, accounts: Sequence[Account] = ()) -> Pipeline:
        cast, settings = self.project.cast, self.project.settings
        clock, store = self.clock, self.store
        by_id = {account.id: account for account in accounts}
        partners = Partners(store)
        outbox = Outbox(store, timedelta(hours=settings.reply_within_hours), clock)
        return Pipeline(
            accounts=by_id,
            cast=cast,
            clock=clock,
            commands=Commands(cast, partners),
            floor=Floor(Calls(cast, partners, outbox), by_id, settings, clock),
            inbox=Inbox(store, clock),
            memory=self.memory,
            outbox=outbox,
            partners=partners,
            store=store,
            turns=Turns(
                cast, self.model, self.memory, Budget(store, settings.limits, clock), clock
            ),
        )

    def warm_up(self) -> None:
        """Load the models in the background, so that the first reply need not wait for them."""
        self.tasks.spawn(self.model.start(), "the model")
        self.tasks.spawn(self.embedder.start(), "the embedder")


@asynccontextmanager
async def open_app(
    project: Project,
    *,
    database: object = None,
    clock: Clock | None = None,
    embedder: Embedder | None = None,
) -> AsyncIterator[App]:
    """`database` is a PyMongo or Motor database to use in place of the one in the settings."""
    clock, home = clock or Clock(), make_home()
    async with AsyncExitStack() as stack:
        model = open_chat_model(project.settings.model, clock, home)
        stack.push_async_callback(model.close)
        embedder = embedder or LocalEmbedder()
        stack.push_async_callback(embedder.close)
        if database is None:
            database = database_url(project.settings)
        store = await open_store(database, home, clock)
        stack.push_async_callback(store.close)
        memory = Memory(store, embedder, clock)
        stack.push_async_callback(memory.close)
        tasks = Tasks()
        stack.push_async_callback(tasks.cancel)
        tasks.spawn(_keep_sweeping(store), "sweeping")
        yield App(
            project=project,
            clock=clock,
            store=store,
            model=model,
            embedder=embedder,
            memory=memory,
            tasks=tasks,
        )


def open_platform(settings: AccountSettings, cast: Sequence[Persona]) -> Platform:
    """Only the libraries of the platforms in use are imported."""
    if settings.platform == "discord":
        from memekin.platforms.discord import DiscordPlatform

        return DiscordPlatform(settings, cast)
    from memekin.platforms.telegram import TelegramPlatform

    return TelegramPlatform(settings, cast)


def database_url(settings: Settings) -> str | None:
    return settings.database.get_secret_value() if settings.database else None


def make_home() -> Path:
    home = home_folder()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise MemekinError(
            f"The folder {home} cannot be written: {error.strerror}. "
            "Set MEMEKIN_HOME to a folder that can."
        ) from error
    return home


@contextmanager
def sole_runner() -> Iterator[None]:
    """Two processes on one inbox would both answer it. The system frees the lock after a crash."""
    home = make_home()
    lock = FileLock(home / "run.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise MemekinError(
            f"Memekin is already running on {home}. "
            "Stop that one first, or set MEMEKIN_HOME to another folder for a second cast."
        ) from None
    try:
        yield
    finally:
        lock.release()


async def _keep_sweeping(store: Store) -> None:
    while True:
        try:
            await store.sweep()
        except StoreUnavailable as error:
            report("deleting what has expired", error)
        await asyncio.sleep(SWEEP_EVERY_SECONDS)
