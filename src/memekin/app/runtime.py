"""The runtime for some accounts, made from the parts that last as long as the process."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial

from memekin.app.parts import App
from memekin.app.rooms_in_hand import RoomsInHand
from memekin.app.steps import StepBuilder
from memekin.core.tasks import PeriodicTask
from memekin.runtime.accounts import API, LOCAL, Account
from memekin.runtime.background.bot_profiles import follow_profiles
from memekin.runtime.chat import SyncChat
from memekin.runtime.direct_platform import DirectPlatform
from memekin.runtime.inbox.intake import Intake
from memekin.runtime.service import Dispatcher, Service


class Runtime:
    """It puts accounts on the air, and hands their rooms to the steps."""

    def __init__(self, app: App, accounts: Sequence[Account] = ()) -> None:
        self.accounts = {account.id: account for account in accounts}
        """Those on platforms."""
        direct = {id_: DirectPlatform(id_) for id_ in (LOCAL, API)}
        everyone = self.accounts | {
            id_: Account.direct(each, app.clock) for id_, each in direct.items()
        }
        app.follow_the_cast(everyone.values())
        self._app, self._everyone = app, everyone
        self._steps = steps = StepBuilder(app, self.accounts, everyone)
        self.inbox, self.outbox = steps.inbox, steps.outbox
        self.executor, self.scheduled_actions = steps.executor, steps.scheduled_actions
        self.rooms_in_hand = RoomsInHand(lambda: self.pipeline, app.reply_vectors)
        self.running: Service | None = None
        """In one process that does everything."""
        self._dispatcher = self.dispatcher(self.rooms_in_hand.serve)
        self.wire()
        self.chat = SyncChat(
            cast=app.project.cast,
            clock=app.clock,
            inbox=self.inbox,
            platforms=direct,
            rooms=app.memory.rooms,
            scheduled_actions=self.scheduled_actions,
            serve=self.rooms_in_hand.serve,
            store=app.store,
            tasks=app.tasks,
        )

    def wire(self) -> None:
        """Build the steps that hold settings which may change. Call it again when they have."""
        self.pipeline, self.posts, self.previews, self.initiative = self._steps.build()

    def service(self, *, has_console: bool = False) -> Service:
        """For one process that does everything."""
        self._app.store.start_caching()
        self.running = Service(
            {each: self._listener_of(each) for each in self.accounts.values()},
            self._dispatcher,
            self._own_periodic_tasks,
            last_word=self._tell_the_owner,
            has_console=has_console,
        )
        return self.running

    def add(self, account: Account) -> None:
        """Put an account on the air while the cast runs."""
        self.accounts[account.id] = self._everyone[account.id] = account
        self._app.follow_the_cast([account])
        if self.running:
            self.running.listen(account, self._listener_of(account))

    async def remove(self, account: Account) -> None:
        """What it accepted waits in the store. Steps under way still find it, offline."""
        if self.running:
            await self.running.stop_listening(account)
        account.online = False
        del self.accounts[account.id]
        self._app.stop_following(account)

    def forget(self, account: Account) -> None:
        """Once no step that began before its removal is left."""
        if self._everyone.get(account.id) is account:
            del self._everyone[account.id]

    def _listener_of(self, account: Account) -> Callable[[], Awaitable[None]]:
        return self.intake(account, self._dispatcher.wake, self._dispatcher.wake_all).stay_connected

    def _own_periodic_tasks(self) -> list[PeriodicTask]:
        posting = PeriodicTask("scheduled posts", self.posts.keep_posting, every_seconds=1)
        return [posting, *self.periodic_tasks(self._dispatcher)]

    def dispatcher(self, serve: Callable[[str], Awaitable[None]]) -> Dispatcher:
        return Dispatcher(serve, self._rooms_with_work, self._app.clock)

    def intake(
        self,
        account: Account,
        wake: Callable[[str, bool], None] = lambda room, urgent: None,
        wake_all: Callable[[], None] = lambda: None,
    ) -> Intake:
        app = self._app
        return Intake(
            account=account,
            own_ids=self.accounts,
            counting=app.counting,
            hook_queue=self._steps.hook_queue,
            inbox=self.inbox,
            rooms=app.memory.rooms,
            room_spam=self._steps.room_spam,
            store=app.store,
            clock=app.clock,
            wake=wake,
            wake_all=wake_all,
            commands=self._steps.action_commands.menu_for(account.characters),
            catalogues=app.project.catalogues,
            expect=app.memory.vectors.expect,
        )

    def periodic_tasks(self, dispatcher: Dispatcher) -> tuple[PeriodicTask, ...]:
        """Those that one process does for the accounts."""

        async def wake(due: Callable[[], Awaitable[list[str]]]) -> None:
            for room in await due():
                dispatcher.wake(room)

        names = partial(follow_profiles, self._app.store, self.accounts.values())
        return (
            PeriodicTask("telling the owner", self._tell_the_owner, every_seconds=2),
            PeriodicTask("the bots' names", names, every_seconds=10, at_once=False),
            PeriodicTask("taking the initiative", partial(wake, self.initiative.due), 60),
            PeriodicTask(
                "work that was left for later", partial(wake, self.scheduled_actions.due), 1
            ),
            PeriodicTask("actions that were cut off", self.executor.report_interrupted, 60),
            PeriodicTask(
                "dropping what no account came for", self.drop_abandoned, 3600, at_once=False
            ),
        )

    async def drop_abandoned(self) -> None:
        await self.inbox.drop_abandoned()
        await self.outbox.drop_abandoned()

    async def _rooms_with_work(self) -> AsyncIterator[str]:
        for exchange in await self.outbox.unfinished():
            yield exchange.traces[0].room
        async for room in self.inbox.rooms_with_work():
            yield room

    async def _tell_the_owner(self) -> None:
        await self._app.notices.deliver_with_news_of([*self.accounts.values()])
