"""The parts that last as long as the process."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from memekin.actions.registry import ActionRegistry
from memekin.analytics.recorder import AnalyticsRecorder
from memekin.app.platforms import NoSuchPlatform, open_platform
from memekin.app.project import Project
from memekin.app.warming import Warming
from memekin.characters import bundled_folder
from memekin.characters.cast import personas_for, with_newcomers
from memekin.config.accounts import AccountSettings
from memekin.config.settings import Settings
from memekin.core.alerts import EventFeed
from memekin.core.clock import Clock, until_stored
from memekin.core.models import Embedder
from memekin.core.tasks import PeriodicTask, Tasks
from memekin.emotion.mood import MoodStore
from memekin.memory.display_names import Names
from memekin.memory.knowledge.knowledge import CurrentKnowledge, Knowledge
from memekin.memory.memory import Memory
from memekin.models.chat.fallback import ChainMember
from memekin.models.chat.registry import ModelRegistry
from memekin.runtime.accounts import Account, save_seniority
from memekin.runtime.background.consolidation import Consolidation
from memekin.runtime.background.counting import AnalyticsCounter
from memekin.runtime.background.joke_finding import JokeFinder
from memekin.runtime.background.joke_learning import JokeLearning
from memekin.runtime.background.reloading import LOOK_EVERY_SECONDS, CharacterReloader
from memekin.runtime.background.reply_vectors import ReplyVectors
from memekin.runtime.commands.proposing import Proposer
from memekin.runtime.notices import Notices
from memekin.runtime.posts.schedules import ScheduleRegistry
from memekin.runtime.privacy.forgetting import Forgetting
from memekin.runtime.privacy.succession import CharacterIdentities
from memekin.runtime.records.community_characters import CommunityCasts, CommunityCharacters
from memekin.runtime.records.official_facts import OfficialFacts
from memekin.runtime.records.room_settings import RoomSettingsStore
from memekin.runtime.records.room_state import PAUSES, FlagSet
from memekin.runtime.tools.context import PluginServices
from memekin.safety.screen import Screen
from memekin.spending.meter import SpendingMeter
from memekin.spending.models import MeteredModels, are_free
from memekin.spending.x_bill import XBill
from memekin.store import Store
from memekin.voice.speech import SpeechServer
from memekin.voice.transcriber import open_transcriber

log = logging.getLogger(__name__)


class App:
    """Building it does no I/O."""

    def __init__(
        self,
        project: Project,
        clock: Clock,
        store: Store,
        models: ModelRegistry,
        embedder: Embedder,
        notices: Notices,
    ) -> None:
        cast, settings = project.cast, project.settings
        self.project, self.clock, self.store = project, clock, store
        self.embedder, self.notices = embedder, notices
        self.memory = Memory(store, embedder, clock, embeds_locally=settings.embedder.is_local)
        self.reply_vectors = ReplyVectors(store, self.memory.vectors, clock)
        self.names = Names(self.memory.rooms, store)
        self.detector = self.memory.vectors.detector
        self.knowledge = CurrentKnowledge(
            lambda own: Knowledge(store, embedder, clock, own, project.settings.knowledge),
            project.sources,
        )
        self.moods = MoodStore(store, clock)
        self.pauses = FlagSet(PAUSES, store, clock)
        self.community_characters = CommunityCharacters(store, cast)
        self.community_casts = CommunityCasts(cast, store)
        self.room_settings = RoomSettingsStore(
            store,
            clock,
            settings.groups.mode,
            hears_follow_ups=settings.groups.hear_follow_ups,
            welcomes=settings.groups.welcome,
            characters_of=self.community_casts.of,
        )
        self.official_facts = OfficialFacts(self.memory.rooms, store)
        self.screen = Screen(settings.safety, knowledge=self.knowledge.texts)
        self.forgetting = Forgetting(store, self.memory, settings.memory, clock)
        self.tally = AnalyticsRecorder(store, clock, self.memory.members.get)
        self.counting = AnalyticsCounter(
            self.tally, clock, (each.platform for each in settings.accounts)
        )
        self.meter = SpendingMeter(
            store,
            settings.limits,
            clock,
            notices.tell,
            owners=settings.owner,
            schedules=ScheduleRegistry(cast, clock, store, settings.timezone).coming,
            spent=self.counting.spent,
            are_free=partial(are_free, models, cast),
        )
        self.models = MeteredModels(models, self.meter)
        self.proposer = Proposer(
            cast=cast,
            characters=self.community_characters,
            clock=clock,
            memory=self.memory,
            models=self.models,
            screen=self.screen,
            store=store,
        )
        self.action_registry = ActionRegistry(project.plugins, settings.mcp, notices.tell)
        self.services = PluginServices(
            notices.tell,
            project.plugins.actions,
            clock,
            self.memory,
            store,
            self.screen,
            project.plugins.settings,
        )
        self.consolidation = Consolidation(
            cast=cast,
            clock=clock,
            memory=self.memory,
            meter=self.meter,
            model=self.models.background,
            share=settings.memory.consolidation_share,
            store=store,
        )
        self.joke_learning = JokeLearning(
            finder=JokeFinder(
                cast=cast,
                clock=clock,
                memory=self.memory,
                room_settings=self.room_settings,
                store=store,
            ),
            memory=self.memory,
            meter=self.meter,
            model=self.models.background,
            screen=self.screen,
            share=settings.memory.consolidation_share,
            store=store,
        )
        self._summarising = Tasks()
        hearing, speech = settings.transcriber, settings.speech
        self.transcriber = open_transcriber(hearing, clock) if hearing else None
        self.speech = SpeechServer(speech, clock) if speech else None
        self.feed = EventFeed()
        folder = settings.characters or bundled_folder()
        self.identities = CharacterIdentities(store, self.memory, notices.tell)
        self.reloader = CharacterReloader(
            cast, folder, project.stamp, project.cast_anew, self._recast, self.identities.meet
        )
        self.tasks = Tasks()
        self.warming = Warming(
            {"model": self.start_models, "embedder": embedder.start}, notices.pass_on
        )
        self._registry = models
        self._accounts: list[Account] = []
        self.seniority: tuple[str, ...] = ()

    def accounts(self) -> list[Account]:
        """The owner's accounts, but for any whose plugin or characters failed to load."""
        return list(filter(None, map(self.account_for, self.project.settings.accounts)))

    def account_for(self, settings: AccountSettings) -> Account | None:
        if not (personas := personas_for(settings, self.project.cast, self.seniority)):
            remedy = "Mend what `memekin check` finds, and restart"
            platform = settings.platform.title()
            log.warning("An account on %s has no character, and stays off. %s.", platform, remedy)
            return None
        bill, plugins = (
            XBill(self.store, self.clock, settings, self.notices.tell),
            self.project.plugins,
        )
        try:
            opened = open_platform(settings, personas, bill, plugins, self.clock)
        except NoSuchPlatform as error:
            self.notices.tell(f"platform {settings.platform}", str(error))
            return None
        return Account(opened, settings, self.clock)

    async def take_up(self, settings: Settings) -> list[ChainMember]:
        """Go on with other models, limits, knowledge and defaults. Gives the models to be closed.

        Raises `MemekinError` for a model that cannot work, and then nothing has changed.
        """
        old, groups = self.project.settings, settings.groups
        left = self._registry.take_up(settings, [it.model for it in self.project.cast.values()])
        self.project.settings = settings
        self.models.follow_the_registry()
        self.meter.take_up(settings.limits)
        self.notices.staff_room = settings.staff_room
        self.room_settings.set_defaults(
            groups.mode, hears_follow_ups=groups.hear_follow_ups, welcomes=groups.welcome
        )
        if (model := self.models.background) is not self.consolidation.model:
            self.consolidation = replace(self.consolidation, model=model)
            self.joke_learning = replace(self.joke_learning, model=model)
            await self._summarising.cancel()
        if any(getattr(settings, key) != getattr(old, key) for key in ("model", "models")):
            await self.warming.begin_again("model")
        await self.knowledge.recast(self.project.sources, anew=settings.knowledge != old.knowledge)
        return left

    def follow_the_cast(self, accounts: Collection[Account]) -> None:
        """Keep these accounts' characters up to date. A direct one has them all."""
        self._accounts += accounts
        for account in accounts:
            if account.is_direct:
                account.recast(self.project.cast, self.seniority)
        self._save_seniority()

    def stop_following(self, account: Account) -> None:
        self._accounts.remove(account)

    async def start_models(self) -> None:
        """Download and load those that the cast speaks with."""
        for name in dict.fromkeys(each.model for each in self.project.cast.values()):
            await self._registry.named(name).start()

    def warm_up(self) -> None:
        """Load the models in the background, so that the first reply need not wait for them."""
        self.action_registry.connect(n for each in self.project.cast.values() for n in each.actions)
        self.warming.begin()
        self.tasks.spawn(asyncio.to_thread(self.detector.read, "hi", None), "the emotion detector")

    def start_periodic_tasks(self, *, shared: bool = True) -> None:
        """For a process that converses. A cluster gives the `shared` ones to one worker."""
        project = self.project
        for name, failure in project.plugins.failures.items():
            self.notices.tell(f"plugin {name}", failure)
        self.knowledge.keep_fresh()
        own = PeriodicTask(
            "following the characters' files", self.reloader.follow, LOOK_EVERY_SECONDS
        )
        jokes = PeriodicTask("following the running jokes", self.memory.jokes.follow, 60)
        retired = PeriodicTask(
            "dropping retired characters", self.community_casts.drop_retired, 60, at_once=False
        )
        others = self.shared_periodic_tasks() if shared else ()
        for periodic_task in (own, jokes, retired, *others):
            self.tasks.repeat(periodic_task)

    def shared_periodic_tasks(self) -> tuple[PeriodicTask, ...]:
        """The store's. One process is enough, and several may do them at once."""
        embedding = PeriodicTask(
            "embedding replies", self.reply_vectors.catch_up, 60, at_once=False
        )
        return (
            PeriodicTask("deleting what has expired", self.store.sweep, 600, after_seconds=20),
            PeriodicTask("forgetting", self.forgetting.what_is_due, every_seconds=3600),
            PeriodicTask("summarising", self._consolidate, every_seconds=60, at_once=False),
            *[embedding] * self.project.settings.embedder.is_local,
        )

    async def close(self) -> None:
        await self.tasks.cancel()
        await self.warming.close()
        await self.meter.close()
        await self.tally.close()
        await self.action_registry.close()
        await self.knowledge.close()
        await self.memory.close()
        await self.screen.close()
        self.community_casts.close()
        for voice in (self.transcriber, self.speech):
            if voice:
                await voice.close()

    async def _consolidate(self) -> None:
        """They take turns at the model. Jokes go first, since an import's summaries take days."""

        async def in_turn() -> None:
            await self.joke_learning.run()
            await self.consolidation.run()

        self._summarising.spawn(in_turn(), "summarising")
        try:
            await self._summarising.join()
        finally:
            await self._summarising.cancel()

    def _save_seniority(self) -> None:
        """Only a cast that is on accounts does, since a program may open the store with another."""
        if all(account.is_direct for account in self._accounts):
            return
        saving = until_stored(self.clock, lambda: save_seniority(self.store, self.seniority))
        self.tasks.spawn(saving, "the order of the cast")

    async def _recast(self, changed: list[str]) -> None:
        self.seniority = with_newcomers(self.seniority, self.project.cast)
        for account in self._accounts:
            account.recast(self.project.cast, self.seniority)
        self._save_seniority()
        await self.knowledge.recast(self.project.sources)
        for id_ in changed:
            self.feed.publish("cast", character=id_)
