"""The one place where the parts are built and wired together."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from memekin.characters import Cast, bundled_folder, load_cast
from memekin.core.clock import Clock
from memekin.core.errors import FileFaults, MemekinError
from memekin.core.ledger import Ledger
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
from memekin.runtime.attendance import Attendance
from memekin.runtime.backlog import Backlog
from memekin.runtime.banter import Banter
from memekin.runtime.briefing import Briefings
from memekin.runtime.calls import Calls
from memekin.runtime.chores import Chore
from memekin.runtime.commands import Commands
from memekin.runtime.commands.choices import Choices
from memekin.runtime.commands.meeting import Meeting
from memekin.runtime.commands.moderation import Moderation
from memekin.runtime.commands.own_data import OwnData
from memekin.runtime.consolidation import Consolidation
from memekin.runtime.feeling import Heart
from memekin.runtime.floor import Floor
from memekin.runtime.forgetting import Forgetting
from memekin.runtime.house_rules import HouseRules
from memekin.runtime.impulses import Footings
from memekin.runtime.inbox import Inbox
from memekin.runtime.initiative import Initiative
from memekin.runtime.interest import Interests
from memekin.runtime.joining import Joining
from memekin.runtime.ledger import StoredLedger
from memekin.runtime.limits import Budget
from memekin.runtime.manners import Manners
from memekin.runtime.marks import COMFORTS, PAUSES, SOLEMN_ROOMS, STOPS, Marks
from memekin.runtime.orders import Orders
from memekin.runtime.outbox import Outbox
from memekin.runtime.partners import Partners
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.posts.posts import Posts
from memekin.runtime.posts.writer import Writer
from memekin.runtime.priority import SharedModel
from memekin.runtime.recasting import LOOK_EVERY_SECONDS, Recasting, Stamp, stamp_of
from memekin.runtime.retracting import Retractions
from memekin.runtime.retries import Retries
from memekin.runtime.seeing import Eyes
from memekin.runtime.sequels import Sequels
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
        self.rules = HouseRules(store, clock, settings.groups.mode)
        self._partners = Partners(store)
        self._interests = Interests(cast, self.moods, self.memory.vectors)
        self._screen = Screen(settings.safety)
        self._gallery = Gallery(MemeFolder(settings.memes))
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

    @property
    def tokens_used(self) -> int:
        """Since it was opened."""
        return self._shared_model.tokens_used

    def accounts(self) -> list[Account]:
        """The owner's accounts, but for any whose characters all failed to load."""
        accounts = []
        for settings in self.project.settings.accounts:
            if personas := self.project.personas(settings):
                ledger = StoredLedger(self.store, self.clock, settings)
                accounts.append(
                    Account(open_platform(settings, personas, ledger), settings, self.clock)
                )
            else:
                remedy = "Mend what `memekin check` finds, and restart"
                log.warning(
                    "An account on %s has no character, and stays off. %s.",
                    settings.platform.title(),
                    remedy,
                )
        return accounts

    def pipeline(self, accounts: Sequence[Account] = ()) -> Pipeline:
        self._accounts += accounts
        cast, settings = self.project.cast, self.project.settings
        clock, store, memory = self.clock, self.store, self.memory
        attendance = Attendance({account.id: account for account in accounts}, self.pauses, store)
        outbox = Outbox(store, timedelta(hours=settings.reply_within_hours), clock)
        calls = Calls(cast, self._partners, outbox, self.pauses)
        floor, posts = self._floor(attendance, calls), self._posts(attendance.accounts)
        initiative = Initiative(
            attendance=attendance,
            cast=cast,
            clock=clock,
            manners=floor.manners,
            rules=self.rules,
            settings=settings,
            store=store,
        )
        return Pipeline(
            accounts=attendance.accounts,
            answers=self._answers(attendance),
            clock=clock,
            floor=floor,
            inbox=Inbox(store, clock),
            initiative=initiative,
            memory=memory,
            orders=self._orders(attendance.accounts, floor.manners, posts),
            outbox=outbox,
            posts=posts,
            sequels=Sequels(
                banter=Banter(attendance, calls, self._interests, memory.rooms, clock),
                clock=clock,
                initiative=initiative,
                manners=floor.manners,
                share=settings.groups.share,
            ),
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

    def _floor(self, attendance: Attendance, calls: Calls) -> Floor:
        settings, store, clock = self.project.settings, self.store, self.clock
        reply_within = timedelta(hours=settings.reply_within_hours)
        stops, solemn = Marks(STOPS, store, clock), Marks(SOLEMN_ROOMS, store, clock)
        return Floor(
            attendance=attendance,
            backlog=Backlog(attendance, self._budget, reply_within, clock),
            burst_wait=timedelta(seconds=settings.burst_wait),
            calls=calls,
            joining=Joining(
                attendance=attendance,
                calls=calls,
                detector=self.detector,
                interests=self._interests,
                memory=self.memory,
                partners=self._partners,
            ),
            manners=Manners(attendance, stops, solemn, store, clock),
            rules=self.rules,
            store=store,
        )

    def _answers(self, attendance: Attendance) -> Answers:
        settings = self.project.settings
        return Answers(
            attendance=attendance,
            cast=self.project.cast,
            clock=self.clock,
            footings=Footings(self.memory, self.store, settings.timezone, self.clock),
            memory=self.memory,
            notice=settings.memory.notice,
            partners=self._partners,
            retries=self._retries(attendance.accounts),
            turns=self._turns(),
        )

    def _turns(self) -> Turns:
        cast, settings = self.project.cast, self.project.settings
        clock, memory, model = self.clock, self.memory, self._shared_model
        return Turns(
            briefings=Briefings(cast, memory, self.knowledge, self._gallery, model.prompt_tokens),
            budget=self._budget,
            clock=clock,
            comforts=Marks(COMFORTS, self.store, clock),
            eyes=Eyes(model, memory, self._budget, clock),
            heart=Heart(self.detector, self.moods, memory.vectors),
            pauses=self.pauses,
            settings=settings,
            voice=Voice(model, self._screen, self._gallery, clock),
        )

    def _posts(self, accounts: Mapping[str, Account]) -> Posts:
        return Posts(
            accounts=accounts,
            budget=self._budget,
            cast=self.project.cast,
            clock=self.clock,
            memory=self.memory,
            moods=self.moods,
            pauses=self.pauses,
            rules=self.rules,
            settings=self.project.settings,
            store=self.store,
            writer=Writer(
                model=self._shared_model,
                screen=self._screen,
                gallery=self._gallery,
                knowledge=self.knowledge,
                vectors=self.memory.vectors,
                cast=self.project.cast,
                clock=self.clock,
            ),
        )

    def _orders(self, accounts: Mapping[str, Account], manners: Manners, posts: Posts) -> Orders:
        cast, clock, memory, store = self.project.cast, self.clock, self.memory, self.store
        moderation = Moderation(
            accounts=accounts,
            cast=cast,
            clock=clock,
            memory=memory,
            moods=self.moods,
            retractions=Retractions(store, memory),
            rules=self.rules,
            store=store,
        )
        commands = Commands(
            Meeting(cast, self._partners, self.moods, memory.rooms),
            OwnData(memory, self.moods, self.forgetting, store),
            Choices(memory.members, self.project.settings.memory),
            memory.members,
            self._budget,
            more={**moderation.handlers, **posts.handlers},
        )
        return Orders(
            accounts=accounts,
            budget=self._budget,
            cast=cast,
            commands=commands,
            manners=manners,
            retries=self._retries(accounts),
        )

    def _retries(self, accounts: Mapping[str, Account]) -> Retries:
        return Retries(accounts, self.clock, self.memory, self.store)


@asynccontextmanager
async def open_app(
    project: Project,
    *,
    database: object = None,
    clock: Clock | None = None,
    embedder: Embedder | None = None,
    throwaway: bool = False,
) -> AsyncIterator[App]:
    """`database` is a PyMongo or Motor database to use in place of the one in the settings.

    A `throwaway` app starts with an empty store and keeps nothing. Whatever its clock, it waits
    for its models in real time.
    """
    settings, clock, home = project.settings, clock or Clock(), make_home()
    waiting = Clock() if throwaway else clock
    async with AsyncExitStack() as stack:
        model = open_chat_model(settings.model, waiting, home)
        stack.push_async_callback(model.close)
        embedder = embedder or open_embedder(settings.embedder, waiting)
        stack.push_async_callback(embedder.close)
        if throwaway:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="memekin-"))
            store = await open_store(None, Path(scratch), clock)
        else:
            database = database_url(settings) if database is None else database
            store = await open_store(database, home, clock)
        stack.push_async_callback(store.close)
        app = App(project, clock, store, model, embedder)
        stack.push_async_callback(app.close)
        yield app


def open_platform(
    settings: AccountSettings, cast: Sequence[Persona], ledger: Ledger | None = None
) -> Platform:
    """Only the libraries of the platforms in use are imported."""
    if settings.platform == "discord":
        from memekin.platforms.discord import DiscordPlatform

        return DiscordPlatform(settings, cast)
    if settings.platform == "x":
        from memekin.platforms.x import XPlatform

        return XPlatform(settings, cast, ledger)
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
