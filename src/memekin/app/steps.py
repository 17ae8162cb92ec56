"""Building the steps of the runtime. Each is handed only what it uses."""

from collections.abc import Mapping
from datetime import timedelta

from memekin.app.parts import App
from memekin.models.breaker import CircuitBreaker
from memekin.runtime.accounts import Account
from memekin.runtime.background.scheduled_actions import ScheduledActions
from memekin.runtime.commands.actions import ActionCommands
from memekin.runtime.commands.awaken import AwakenCommand
from memekin.runtime.commands.jokes import JokesCommand
from memekin.runtime.commands.meeting import CastCommands
from memekin.runtime.commands.moderation import ModeratorCommands
from memekin.runtime.commands.own_data import MemoryCommands, PrivacyCommands
from memekin.runtime.commands.recap import RecapCommand
from memekin.runtime.commands.retry import RetryCommand
from memekin.runtime.commands.routing import CommandRouter
from memekin.runtime.commands.runner import CommandRunner
from memekin.runtime.commands.teaching import TeachCommand
from memekin.runtime.floor.conversations import Conversations
from memekin.runtime.floor.floor import Backlog, Floor
from memekin.runtime.floor.initiative import Initiative
from memekin.runtime.floor.newcomers_questions import NewcomersQuestions
from memekin.runtime.floor.open_rooms import InterestRanker, OpenRooms
from memekin.runtime.floor.policy import RoomPresence, SpeakingPolicy
from memekin.runtime.floor.side_effects import Banter, SideEffectPlanner
from memekin.runtime.floor.triggers import Triggers
from memekin.runtime.floor.welcomes import Welcomes
from memekin.runtime.inbox.inbox import Inbox
from memekin.runtime.inbox.intake import RoomSpamLimit
from memekin.runtime.inbox.listening import Listener
from memekin.runtime.member_languages import MemberLanguages
from memekin.runtime.outbox.outbox import Outbox
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.posts.actions import PostActions
from memekin.runtime.posts.post_log import Post
from memekin.runtime.posts.posts import Posts
from memekin.runtime.posts.recaps import ScheduledRecaps
from memekin.runtime.posts.writer import PostWriter
from memekin.runtime.previews import Previews
from memekin.runtime.privacy.retracting import ReplyDeleter
from memekin.runtime.prompt.builder import BlockedLines, PromptBuilder
from memekin.runtime.prompt.catching_up import CatchingUp
from memekin.runtime.prompt.images import ReplyImages
from memekin.runtime.recaps.writer import RecapWriter
from memekin.runtime.records.room_state import (
    DISTRESSED_PEOPLE,
    DISTRESSED_ROOMS,
    STOPS,
    ActiveCharacters,
    FlagSet,
)
from memekin.runtime.tools.executor import ActionExecutor
from memekin.runtime.tools.hook_queue import HookQueue
from memekin.runtime.tools.hooks import Hooks
from memekin.runtime.tools.results import ResultFormatter
from memekin.runtime.turn.generate import ReplyGenerator
from memekin.runtime.turn.guards import Guards
from memekin.runtime.turn.perceive import ImageDescriber, Perception
from memekin.runtime.turn.requests import TurnRequests
from memekin.runtime.turn.responder import Responder
from memekin.runtime.turn.retelling import RetellingCheck
from memekin.runtime.turn.room_hooks import RoomHooks
from memekin.runtime.turn.screen import ReplyScreen
from memekin.runtime.turn.speak import Speaker
from memekin.runtime.turn.tool_choice import ToolSelector
from memekin.runtime.turn.turn import TurnTaker
from memekin.schedule.zones import zone_named
from memekin.spending.quotas import RateLimiter
from memekin.spending.voice import VoiceAllowance
from memekin.vision.memes import MemeFolder
from memekin.voice.sound import Decoder


class StepBuilder:
    """It keeps what the steps share, and what outlasts a change of settings."""

    def __init__(
        self, app: App, accounts: Mapping[str, Account], everyone: Mapping[str, Account]
    ) -> None:
        """`everyone` has the direct accounts too. Both change as bots are added and removed."""
        settings, cast = app.project.settings, app.project.cast
        self._app, self._accounts, self._everyone = app, accounts, everyone
        self._reply_within = timedelta(hours=settings.reply_within_hours)
        self._blocked = BlockedLines(app.clock)
        self.room_spam = RoomSpamLimit(settings.limits)
        self._images = ReplyImages(MemeFolder(settings.memes) if settings.memes else None)
        self._formatter = ResultFormatter(app.screen)
        self._active = ActiveCharacters(app.store)
        self._presence = RoomPresence(everyone, app.pauses, app.store)
        self._stops = FlagSet(STOPS, app.store, app.clock)
        self._retry = RetryCommand(self._accounts, app.clock, app.memory, app.store)
        self._languages = MemberLanguages(
            cast, app.project.catalogues, app.memory.members, settings.owner
        )
        self.hook_queue = HookQueue(everyone, cast, app.project.plugins, app.store, app.clock)
        self.executor = ActionExecutor(settings.owner, app.services)
        self.action_commands = ActionCommands(
            cast=cast,
            formatter=self._formatter,
            active_characters=self._active,
            pauses=app.pauses,
            executor=self.executor,
            action_registry=app.action_registry,
            services=app.services,
        )
        self.inbox = Inbox(everyone, app.store, app.clock, app.memory.vectors)
        self.outbox = Outbox(everyone, app.store, app.memory.eraser, self._reply_within, app.clock)
        self.scheduled_actions = ScheduledActions(
            accounts=everyone,
            cast=cast,
            executor=self.executor,
            formatter=self._formatter,
            pauses=app.pauses,
            room_settings=app.room_settings,
            services=app.services,
        )
        self._recaps = RecapWriter(
            cast=cast,
            clock=app.clock,
            conduct=settings.safety.conduct,
            memory=app.memory,
            models=app.models,
            official_facts=app.official_facts,
            screen=app.screen,
            store=app.store,
        )

    def build(self) -> tuple[Pipeline, Posts, Previews, Initiative]:
        """The steps that hold settings which may change, as those are now."""
        app, settings = self._app, self._app.project.settings
        self.room_spam.limits = settings.limits
        self._limiter = RateLimiter(app.store, settings.limits, app.clock)
        self._voice = VoiceAllowance(app.store, settings.limits, app.clock, app.notices.tell)
        self._policy = SpeakingPolicy(
            clock=app.clock,
            distressed_rooms=FlagSet(DISTRESSED_ROOMS, app.store, app.clock),
            languages=self._languages,
            limiter=self._limiter,
            notices=app.notices,
            presence=self._presence,
            stops=self._stops,
            store=app.store,
        )
        initiative = Initiative(
            accounts=self._accounts,
            cast=app.project.cast,
            clock=app.clock,
            policy=self._policy,
            presence=self._presence,
            room_settings=app.room_settings,
            settings=settings,
            store=app.store,
            vectors=app.memory.vectors,
        )
        posts = self._posts()
        responder, previews = self._turns()
        return self._pipeline(responder, initiative, posts), posts, previews, initiative

    def _pipeline(self, responder: Responder, initiative: Initiative, posts: Posts) -> Pipeline:
        app, settings, presence = self._app, self._app.project.settings, self._presence
        interests = InterestRanker(app.project.cast, app.moods, app.memory.vectors)
        triggers = Triggers(
            app.project.cast, self._active, presence, app.pauses, app.store, app.memory.vectors
        )
        open_rooms = OpenRooms(
            presence=presence, triggers=triggers, interests=interests, memory=app.memory
        )
        floor = Floor(
            action_commands=self.action_commands,
            backlog=Backlog(
                accounts=self._everyone,
                meter=app.meter,
                pauses=app.pauses,
                presence=presence,
                reply_within=self._reply_within,
            ),
            burst_wait=timedelta(seconds=settings.burst_wait),
            clock=app.clock,
            conversations=Conversations(
                active_characters=self._active,
                memory=app.memory,
                policy=self._policy,
                presence=presence,
                triggers=triggers,
            ),
            newcomers_questions=NewcomersQuestions(
                knowledge=app.knowledge,
                memory=app.memory,
                official_facts=app.official_facts,
                open_rooms=open_rooms,
                policy=self._policy,
                presence=presence,
                store=app.store,
            ),
            open_rooms=open_rooms,
            policy=self._policy,
            presence=presence,
            room_settings=app.room_settings,
            store=app.store,
            triggers=triggers,
            welcomes=Welcomes(
                accounts=self._everyone,
                clock=app.clock,
                memory=app.memory,
                policy=self._policy,
                presence=presence,
                store=app.store,
            ),
        )
        return Pipeline(
            accounts=self._everyone,
            clock=app.clock,
            commands=self._commands(posts),
            counting=app.counting,
            feed=app.feed,
            floor=floor,
            hook_queue=self.hook_queue,
            inbox=self.inbox,
            is_shared=settings.cluster is not None,
            keep_days=settings.memory.keep_days,
            languages=self._languages,
            listener=self._listener(),
            memory=app.memory,
            outbox=self.outbox,
            planner=SideEffectPlanner(
                banter=Banter(presence, triggers, interests, app.memory.rooms, app.clock),
                clock=app.clock,
                initiative=initiative if settings.initiative else None,
                policy=self._policy,
                presence=presence,
                share=settings.groups.share,
            ),
            responder=responder,
            room_hooks=RoomHooks(
                cast=app.project.cast,
                formatter=self._formatter,
                limiter=self._limiter,
                outbox=self.outbox,
                presence=presence,
                queue=self.hook_queue,
                room_settings=app.room_settings,
                services=app.services,
            ),
            scheduled_actions=self.scheduled_actions,
            store=app.store,
        )

    def _turns(self) -> tuple[Responder, Previews]:
        app, clock, memory = self._app, self._app.clock, self._app.memory
        cast, settings, blocked = app.project.cast, app.project.settings, self._blocked
        hooks = Hooks(app.project.plugins, app.services, app.tasks)
        guards = Guards(
            actions=app.action_registry,
            clock=clock,
            distressed=FlagSet(DISTRESSED_PEOPLE, app.store, clock),
            limiter=self._limiter,
            meter=app.meter,
            pauses=app.pauses,
            policy=self._policy,
            settings=settings,
        )
        perception = Perception(
            burst_wait=settings.burst_wait,
            clock=clock,
            guards=guards,
            hooks=hooks,
            images=ImageDescriber(app.models, memory, clock),
            moods=app.moods,
            vectors=memory.vectors,
        )
        prompts = PromptBuilder(
            blocked=blocked,
            cast=cast,
            catching_up=CatchingUp(memory),
            conduct=settings.safety.conduct,
            images=self._images,
            knowledge=app.knowledge,
            memory=memory,
            models=app.models,
            screen=app.screen,
        )
        turns = TurnTaker(
            generator=ReplyGenerator(
                blocked=blocked, cast=cast, clock=clock, models=app.models, prompts=prompts
            ),
            guards=guards,
            hooks=hooks,
            perception=perception,
            prompts=prompts,
            retelling=RetellingCheck(store=app.store, vectors=app.memory.vectors),
            screen=ReplyScreen(self._formatter, self._images, app.screen),
            speaker=self._speaker(),
            tools=ToolSelector(app.models, self.executor, app.action_registry),
        )
        requests = TurnRequests(
            accounts=self._everyone,
            cast=cast,
            clock=clock,
            memory=memory,
            official_facts=app.official_facts,
            presence=self._presence,
            store=app.store,
            timezone=settings.timezone,
        )
        responder = Responder(
            accounts=self._everyone,
            active_characters=self._active,
            cast=cast,
            clock=clock,
            guards=guards,
            memory=memory,
            notice=settings.memory.notice,
            requests=requests,
            retry=self._retry,
            screen=app.screen,
            store=app.store,
            turns=turns,
        )
        return responder, Previews(
            clock=clock,
            guards=guards,
            perception=perception,
            prompts=prompts,
            requests=requests,
            turns=turns,
        )

    def _listener(self) -> Listener | None:
        app = self._app
        if app.transcriber is None:
            return None
        return Listener(
            accounts=self._everyone,
            allowance=self._voice,
            cast=app.project.cast,
            decoder=Decoder(),
            health=CircuitBreaker(app.transcriber.name, app.clock, app.notices.tell),
            memory=app.memory,
            policy=self._policy,
            store=app.store,
            transcriber=app.transcriber,
        )

    def _speaker(self) -> Speaker | None:
        app = self._app
        if app.speech is None:
            return None
        health = CircuitBreaker(app.speech.name, app.clock, app.notices.tell)
        return Speaker(app.speech, self._voice, health)

    def _posts(self) -> Posts:
        app = self._app
        return Posts(
            accounts=self._accounts,
            alert=app.notices.pass_on,
            limiter=self._limiter,
            cast=app.project.cast,
            catalogues=app.project.catalogues,
            clock=app.clock,
            memory=app.memory,
            moods=app.moods,
            moved=self._post_moved,
            pauses=app.pauses,
            recaps=ScheduledRecaps(app.project.catalogues, self._recaps),
            room_settings=app.room_settings,
            settings=app.project.settings,
            store=app.store,
            writer=PostWriter(
                actions=PostActions(app.action_registry, app.services),
                model_of=app.models.of,
                screen=app.screen,
                images=self._images,
                knowledge=app.knowledge,
                vectors=app.memory.vectors,
                cast=app.project.cast,
                clock=app.clock,
                conduct=app.project.settings.safety.conduct,
                zone=zone_named(app.project.settings.timezone),
            ),
        )

    def _post_moved(self, post: Post) -> None:
        self._app.counting.post(post)
        self._app.feed.publish("post", character=post.entry.character, id=post.id, state=post.state)

    def _commands(self, posts: Posts) -> CommandRunner:
        app = self._app
        memory, store, cast = app.memory, app.store, app.project.cast
        moderation = ModeratorCommands(
            accounts=self._accounts,
            cast=cast,
            clock=app.clock,
            memory=memory,
            moods=app.moods,
            deleter=ReplyDeleter(store, memory),
            room_settings=app.room_settings,
            store=store,
        )
        awakening = AwakenCommand(
            characters=app.community_characters,
            memory=memory,
            proposer=app.proposer,
            room_settings=app.room_settings,
        )
        commands = CommandRouter(
            CastCommands(cast, self._active, app.moods, memory.rooms),
            MemoryCommands(memory, app.moods, app.forgetting, store),
            PrivacyCommands(memory.members, app.names, app.project.settings.memory, app.store),
            memory.members,
            self._limiter,
            more={
                **moderation.handlers,
                **posts.handlers,
                "jokes": JokesCommand(memory).jokes,
                "awaken": awakening.awaken,
                "teach": TeachCommand(app.official_facts).teach,
            },
        )
        return CommandRunner(
            accounts=self._everyone,
            action_commands=self.action_commands,
            cast=cast,
            commands=commands,
            hook_queue=self.hook_queue,
            limiter=self._limiter,
            members=memory.members,
            recap=RecapCommand(
                active_characters=self._active,
                limiter=self._limiter,
                pauses=app.pauses,
                writer=self._recaps,
                zone=zone_named(app.project.settings.timezone),
            ),
            retry=self._retry,
            stops=self._stops,
        )
