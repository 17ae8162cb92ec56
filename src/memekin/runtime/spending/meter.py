"""Every call to a model passes through here."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Collection
from datetime import timedelta

from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import ModelTimedOut, StoreUnavailable
from memekin.core.limit_settings import Limits
from memekin.core.models import Completion
from memekin.core.tasks import Tasks
from memekin.runtime.limits import Refusal
from memekin.runtime.spending.caps import caps_in
from memekin.runtime.spending.charges import Charge, Cost
from memekin.runtime.spending.history import History
from memekin.runtime.spending.purse import Claim, Purse
from memekin.runtime.spending.shares import Shares
from memekin.store import Store

KEPT_FOR_REPLIES = 0.2
SAVE_EVERY_SECONDS = 2
SCHEDULES_TRUSTED_FOR = timedelta(minutes=1)

log = logging.getLogger(__name__)


class Meter:
    """What calls cost is saved behind their backs, so a store's outage loses no completion."""

    def __init__(
        self,
        store: Store,
        limits: Limits,
        clock: Clock,
        alert: Alert,
        *,
        owners: Collection[str] = (),
        schedules: Callable[[], Awaitable[Collection[object]]] | None = None,
        spent: Callable[[Charge, Cost], None] = lambda charge, cost: None,
    ) -> None:
        self.tokens_used = 0
        """Since it was made."""
        self._limits = limits
        self._clock = clock
        self._schedules = schedules
        self._spent = spent
        self._reserve, self._reserve_until = 0.0, clock.now()
        self._purse = Purse(store, limits, clock, alert, self.reserve)
        self._shares = Shares(store, limits, clock, alert, owners)
        self._history = History(store, clock, self._purse.holder)
        self._keeper = Tasks()
        self._saving = asyncio.Lock()
        self._urgent = asyncio.Event()

    async def refusal(self, charge: Charge) -> Refusal | None:
        """Why nothing more may be spent on this, if so."""
        refusals = (await self._purse.refusal(charge.purpose), await self._shares.refusal(charge))
        return max(filter(None, refusals), key=lambda refusal: refusal.until, default=None)

    async def has_spare(self, share: float) -> bool:
        """Whether background work is within its share, and leaves each cap's end to replies."""
        books, now = await self._purse.books(), self._clock.now()
        kept = max(KEPT_FOR_REPLIES, await self.reserve())
        spent = ((cap, books.since(cap.first_day(now), now)) for cap in caps_in(self._limits))
        return all(
            cap.of(it.summaries) < cap.amount * share and cap.of(it.total) < cap.amount * (1 - kept)
            for cap, it in spent
        )

    async def metered(
        self,
        charge: Charge,
        most: Cost,
        call: Callable[[], Awaitable[Completion]],
        attempts: int = 1,
    ) -> Completion:
        """Make a call that costs no more than `most` for each attempt. Raises `CapReached`."""
        claim, cost = Claim(charge.purpose, most * attempts), None
        try:
            await self._shares.admit(charge, claim)
            await self._purse.admit(claim)
            self._keep_books()
            try:
                completion = await call()
            except (asyncio.CancelledError, ModelTimedOut):
                cost = most  # A provider goes on with such a call, and bills it.
                raise
            cost = Cost(completion.tokens, completion.dollars)
            return completion
        finally:
            self._count(charge, claim, cost)

    async def reserve(self) -> float:
        """The part of each cap that is kept for posts just now."""
        now = self._clock.now()
        if self._schedules and self._limits.post_reserve and now >= self._reserve_until:
            self._reserve = self._limits.post_reserve if await self._schedules() else 0
            self._reserve_until = now + SCHEDULES_TRUSTED_FOR
        return self._reserve

    async def save(self, *, for_good: bool = False) -> None:
        """Put all that was counted in the store. `for_good` also gives the lease back."""
        async with self._saving:
            await self._purse.settle(for_good=for_good)
            await self._shares.save()
            await self._history.save()

    async def close(self) -> None:
        async with self._saving:
            await self._keeper.cancel()
        try:
            await self.save(for_good=True)
        except StoreUnavailable as error:
            log.warning("The last calls are counted at the most that they could cost. %s", error)

    def _count(self, charge: Charge, claim: Claim, cost: Cost | None) -> None:
        self._purse.release(claim, cost or Cost())
        self._shares.release(claim, cost or Cost())
        if cost:
            self.tokens_used += cost.tokens
            self._history.note(charge, cost)
            self._spent(charge, cost)
        if not self._purse.is_far_from_caps:  # another process may be waiting for the rest
            self._urgent.set()
        self._keep_books()

    def _keep_books(self) -> None:
        if not (len(self._keeper) or self._purse.is_idle):
            self._keeper.spawn(self._keep_saving(), "counting what was spent")

    async def _keep_saving(self) -> None:
        """It waits in real time, since sleeping on a rehearsal's clock would move that."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SAVE_EVERY_SECONDS):
                    await self._urgent.wait()
            self._urgent.clear()
            with contextlib.suppress(StoreUnavailable):
                await self.save()
