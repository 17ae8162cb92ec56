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

from memekin.characters import Cast, bundled_folder, load_cast
from memekin.core.clock import Clock
from memekin.core.errors import FileFaults, MemekinError
from memekin.core.messages import Persona
from memekin.core.models import ChatModel, Embedder
from memekin.core.paths import home_folder
from memekin.core.platform import Platform
from memekin.core.settings import AccountSettings, Settings
from memekin.core.settings_file import check_accounts, load_settings
from memekin.core.sources import Source
from memekin.core.tasks import Tasks
from memekin.emotion.detector import Detector
from memekin.emotion.moods import Moods
from memekin.memory.knowledge import CurrentKnowledge, Knowledge
from memekin.memory.memory import Memory
from memekin.models import open_chat_model, open_embedder
from memekin.runtime.accounts import Account, personas_for
from memekin.runtime.answers import Answers
from memekin.runtime.briefing import Briefings
from memekin.runtime.calls import Calls
from memekin.runtime.chores import Chore
from memekin.runtime.commands import Commands
from memekin.runtime.commands.choices import Choices
from memekin.runtime.commands.meeting import Meeting
from memekin.runtime.commands.own_data import OwnData
from memekin.runtime.consolidation import Consolidation
from memekin.runtime.feeling import Heart
from memekin.runtime.floor import Floor
from memekin.runtime.forgetting import Forgetting
from memekin.runtime.inbox import Inbox
from memekin.runtime.limits import Budget
from memekin.runtime.marks import COMFORTS, PAUSES, Marks
from memekin.runtime.outbox import Outbox
from memekin.runtime.partners import Partners
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.priority import SharedModel
from memekin.runtime.recasting import LOOK_EVERY_SECONDS, Recasting, Stamp, stamp_of
from memekin.runtime.seeing import Eyes
from memekin.runtime.showing import Gallery
from memekin.runtime.turn import Turns
from memekin.runtime.voice import Voice
from memekin.safety.screen import Screen
from memekin.store import Store, open_store
from memekin.vision.folder import MemeFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Project:
    """What the owner wrote."""

    settings: Settings
    cast: Cast
    stamp: Stamp = frozenset()
    """The state of the characters' folder just before they were loaded."""

    @classmethod
    def load(cls, path: Path | None) -> "Project":
        """Broken characters are reported and left out. Broken settings raise `FileFaults`."""
        settings = load_settings(path)
        stamp = stamp_of(settings.characters or bundled_folder())
        cast, faults = load_cast(settings.characters)
        if not cast:
            raise FileFaults(faults)
        for fault in (*faults, *check_accounts(path, cast)):
            log.warning("%s", fault)
        return cls(settings, cast, stamp)

    def personas(self, account: AccountSettings) -> list[Persona]:
        return personas_for(account, self.cast)

    @property
    def sources(self) -> dict[str, tuple[Source, ...]]:
        return {each.id: each.knowledge for each in self.cast.values() if each.knowledge}


class App:
    """Building it does no I/O."""

    def __init__(
        self, project: Project, clock: Clock, store: Store, model: ChatModel, embedder: Embedder
    ) -> None:
        cast, settings = project.cast, project.settings
        self.project, self.clock, self.store = project, clock, store
        self.model, self.embedder = model, embedder
        self.detector = detector = Detector(embedder.name)
        self.memory = Memory(store, embedder, clock, lambda *said: detector.read(*said).labels)
        self.knowledge = CurrentKnowledge(
            lambda own: Knowledge(store, embedder, clock, own, settings.knowledge), project.sources
        )
        self.moods = Moods(store, clock)
        self.pauses = Marks(PAUSES, store, clock)
        self._screen = Screen(settings.safety)
        self._accounts: list[Account] = []
        self.forgetting = Forgetting(store, self.memory, settings.memory, clock)
        self._budget = Budget(store, settings.limits, clock)
        self._shared_model = SharedModel(model)
        self._tasks = Tasks()
        self.consolidation = Consolidation(
            budget=self._budget,
            cast=cast,
            clock=clock,
            memory=self.memory,
            model=self._shared_model,
            share=settings.memory.consolidation_share,
            store=store,
        )

    def accounts(self) -> list[Account]:
        """The owner's accounts, but for any whose characters all failed to load."""
        return [
            Account(open_platform(settings, personas), settings, self.clock)
            for settings in self.project.settings.accounts
            if (personas := self.project.personas(settings))
        ]

    def pipeline(self, accounts: Sequence[Account] = ()) -> Pipeline:
        cast, settings = self.project.cast, self.project.settings
        clock, store, memory, budget = self.clock, self.store, self.memory, self._budget
        by_id = {account.id: account for account in accounts}
        self._accounts += accounts
        partners = Partners(store)
        outbox = Outbox(store, timedelta(hours=settings.reply_within_hours), clock)
        floor = Floor(Calls(cast, partners, outbox, self.pauses), budget, by_id, settings, clock)
        answers = Answers(
            accounts=by_id,
            cast=cast,
            clock=clock,
            commands=self._commands(partners),
            floor=floor,
            memory=memory,
            notice=settings.memory.notice,
            partners=partners,
            turns=self._turns(),
        )
        return Pipeline(
            accounts=by_id,
            answers=answers,
            clock=clock,
            floor=floor,
            inbox=Inbox(store, clock),
            memory=memory,
            outbox=outbox,
            store=store,
        )

    def warm_up(self) -> None:
        """Load the models in the background, so that the first reply need not wait for them."""
        self._tasks.spawn(self.model.start(), "the model")
        self._tasks.spawn(self.embedder.start(), "the embedder")
        self._tasks.spawn(asyncio.to_thread(self.detector.read, "hi", None), "the emotion detector")

    def start_chores(self) -> None:
        """For a process that converses. Several may do them at once."""
        project = self.project
        folder = project.settings.characters or bundled_folder()
        recasting = Recasting(project.cast, folder, project.stamp, self._recast)
        self.knowledge.keep_fresh()
        for chore in (
            Chore("following the characters' files", recasting.look, LOOK_EVERY_SECONDS),
            Chore("deleting what has expired", self.store.sweep, every_seconds=600),
            Chore("forgetting", self.forgetting.what_is_due, every_seconds=3600),
            Chore("summarising", self.consolidation.run, every_seconds=60, at_once=False),
        ):
            self._tasks.spawn(chore.keep_doing(), chore.activity)

    async def close(self) -> None:
        await self._tasks.cancel()
        await self.knowledge.close()
        await self.memory.close()
        await self._screen.close()

    async def _recast(self) -> None:
        for account in self._accounts:
            account.recast(self.project.cast)
        await self.knowledge.recast(self.project.sources)

    def _turns(self) -> Turns:
        cast, settings = self.project.cast, self.project.settings
        clock, memory, model = self.clock, self.memory, self._shared_model
        gallery = Gallery(MemeFolder(settings.memes))
        return Turns(
            briefings=Briefings(cast, memory, self.knowledge, gallery, model.prompt_tokens),
            budget=self._budget,
            clock=clock,
            comforts=Marks(COMFORTS, self.store, clock),
            eyes=Eyes(model, memory, self._budget, clock),
            heart=Heart(self.detector, self.moods, memory.vectors),
            pauses=self.pauses,
            settings=settings,
            voice=Voice(model, self._screen, gallery, clock),
        )

    def _commands(self, partners: Partners) -> Commands:
        members = self.memory.members
        return Commands(
            Meeting(self.project.cast, partners, self.moods, self.memory.rooms),
            OwnData(self.memory, self.moods, self.forgetting, self.store),
            Choices(members, self.project.settings.memory),
            members,
            self._budget,
        )


@asynccontextmanager
async def open_app(
    project: Project,
    *,
    database: object = None,
    clock: Clock | None = None,
    embedder: Embedder | None = None,
) -> AsyncIterator[App]:
    """`database` is a PyMongo or Motor database to use in place of the one in the settings."""
    settings, clock, home = project.settings, clock or Clock(), make_home()
    async with AsyncExitStack() as stack:
        model = open_chat_model(settings.model, clock, home)
        stack.push_async_callback(model.close)
        embedder = embedder or open_embedder(settings.embedder, clock)
        stack.push_async_callback(embedder.close)
        store = await open_store(
            database_url(settings) if database is None else database, home, clock
        )
        stack.push_async_callback(store.close)
        app = App(project, clock, store, model, embedder)
        stack.push_async_callback(app.close)
        yield app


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
    except OSError as error:
        raise MemekinError(
            f"{lock.lock_file} cannot be opened: {error.strerror}. Delete it."
        ) from None
    try:
        yield
    finally:
        lock.release()
