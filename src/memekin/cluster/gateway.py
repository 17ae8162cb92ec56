"""A gateway: it listens on the accounts whose leases it holds, and wakes their rooms."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from memekin.app import App
from memekin.app.runtime import Runtime
from memekin.cluster.leases import RENEWALS, Leases
from memekin.cluster.temporal import Temporal
from memekin.core.clock import until_stored
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.core.tasks import PeriodicTask, Tasks, report, together
from memekin.runtime.accounts import Account, AccountState, close_all

TRUSTED_SHARE = 0.85
"""Of a lease. The rest is for hanging up, and for clocks that differ."""
LOOK_EVERY_SECONDS = 0.5
SIGNALS_APART_SECONDS = 0.05
PARTING_SECONDS = 3

log = logging.getLogger(__name__)


class _LeaseLost(MemekinError):
    pass


class GatewayRole:
    def __init__(self, app: App, runtime: Runtime, temporal: Temporal) -> None:
        self._runtime = runtime
        self._clock = app.clock
        self._temporal = temporal
        self._leases = Leases(app.store, app.clock, temporal.settings.failover_seconds)
        self._dispatcher = runtime.dispatcher(self._signal)
        self._held: set[Account] = set()

    async def run(self, stop: asyncio.Event) -> None:
        """Until `stop` is set. Its accounts are then free for another gateway at once."""
        accounts, tasks = self._runtime.accounts.values(), Tasks()
        reminding = PeriodicTask(
            "waking rooms again", self._remind, self._leases.seconds, at_once=False
        )
        try:
            tasks.repeat(reminding)
            for account in accounts:
                tending = PeriodicTask(account.id, partial(self._tend, account), LOOK_EVERY_SECONDS)
                tasks.repeat(tending)
            await stop.wait()
        finally:
            await tasks.cancel()
            with suppress(TimeoutError, StoreUnavailable):
                async with asyncio.timeout(PARTING_SECONDS):
                    await together(*map(self._leases.release, accounts))
            await self._dispatcher.cancel()
            await close_all(accounts)

    async def _tend(self, account: Account) -> None:
        """If its lease is free, hold the account for as long as that can be renewed."""
        deadline = self._deadline()
        if not await self._leases.take(account):
            return
        log.info("This gateway now runs %s.", account.id)
        is_ready = asyncio.Event()
        intake = replace(
            self._runtime.intake(account, self._dispatcher.wake, is_ready.set),
            expect=lambda *_: None,  # it is a worker that will need the vectors
        )
        self._held.add(account)
        try:
            async with asyncio.timeout_at(deadline) as term:
                await together(
                    intake.stay_connected(),
                    self._keep_renewing(account, term, is_ready),
                )
        except (TimeoutError, _LeaseLost):
            problem = "Its lease was not renewed in time, so this gateway has hung up."
            report(account.id, _LeaseLost(problem))
        finally:
            self._held.discard(account)
            account.follow(AccountState(caught_up=account.caught_up))

    async def _keep_renewing(
        self, account: Account, term: asyncio.Timeout, is_ready: asyncio.Event
    ) -> None:
        """Rooms are woken only once the lease tells the workers that the account is online."""
        while True:
            has_news, deadline = is_ready.is_set(), self._deadline()
            is_ready.clear()
            if not await until_stored(self._clock, partial(self._leases.renew, account)):
                raise _LeaseLost
            term.reschedule(deadline)
            if has_news:
                self._dispatcher.wake_all()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._leases.seconds / RENEWALS):
                    await is_ready.wait()

    def _deadline(self) -> float:
        return asyncio.get_running_loop().time() + TRUSTED_SHARE * self._leases.seconds

    async def _signal(self, room: str) -> None:
        await self._temporal.wake(room)
        await asyncio.sleep(SIGNALS_APART_SECONDS)  # what comes meanwhile shares the next one

    async def _remind(self) -> None:
        """The inbox is the truth, whatever Temporal has lost."""
        if self._held:
            self._dispatcher.wake_all()
