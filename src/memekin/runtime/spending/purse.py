"""One process's part in holding the caps.

A call may begin only while all that is spent, leased and in flight is under every cap, so only the
last call can cross one. Far from the caps a lease also covers the next calls, which then need no
trip to the store.
"""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.limit_settings import Limits
from memekin.runtime.limits import Refusal
from memekin.runtime.spending.books import BOOKS, BOOKS_ID, Books, Day, Lease
from memekin.runtime.spending.caps import Cap, caps_in
from memekin.runtime.spending.charges import CapReached, Cost, Purpose
from memekin.runtime.spending.gauges import Gauge
from memekin.store import Store

LEASE_LASTS = timedelta(seconds=45)
RENEW_AFTER = timedelta(seconds=10)
LOOK_AGAIN_SECONDS = 0.2
CALLS_AHEAD = 20
LARGEST_BLOCK = 0.02
"""Of a cap, unless that is less than two calls. It is what a crash may cost."""
NEAR = 0.2
"""With less of a cap than this left for replies, nothing is leased ahead."""


@dataclass(eq=False, slots=True)
class Claim:
    """One call's."""

    purpose: Purpose
    most: Cost


class Purse:
    def __init__(
        self,
        store: Store,
        limits: Limits,
        clock: Clock,
        alert: Alert,
        reserve: Callable[[], Awaitable[float]],
    ) -> None:
        self.holder = secrets.token_hex(8)
        self._store = store
        self._limits = limits
        self._caps = caps_in(limits)
        self._clock = clock
        self._alert = alert
        self._reserve = reserve
        self._lease: Lease | None = None
        self._ahead = Cost()
        """What is left of the lease for calls that have not begun."""
        self._typical = Cost()
        self._in_flight: set[Claim] = set()
        self._unbooked: dict[date, Day] = {}
        self._booking = asyncio.Lock()
        self._queue = asyncio.Lock()
        self._landed = asyncio.Event()

    @property
    def is_far_from_caps(self) -> bool:
        lease, now = self._lease, self._clock.now()
        return bool(lease and self._ahead.tokens and now < lease.until and now.date() == lease.day)

    @property
    def is_idle(self) -> bool:
        return not (self._lease or self._unbooked)

    async def books(self) -> Books:
        """With this process's latest spending in them."""
        async with self._booking:
            books = await self._store.get(BOOKS, BOOKS_ID) or Books()
            return books.settled(self.holder, self._unbooked)

    async def refusal(self, purpose: Purpose) -> Refusal | None:
        if self.is_far_from_caps:
            return None
        return self._refusal(await self.books(), purpose, await self._reserve())

    async def admit(self, claim: Claim) -> None:
        """Wait until there is room for a call. Raises `CapReached`. `release` must follow."""
        self._typical = claim.most
        async with self._queue:
            while not self._take(claim):
                self._landed.clear()
                async with self._booking:
                    if self._take(claim):
                        return
                    books = await _to_the_end(self._book(claim))
                if claim in self._in_flight:
                    return
                if refusal := self._refusal(books, claim.purpose, await self._reserve()):
                    raise CapReached(refusal)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_AGAIN_SECONDS):
                        await self._landed.wait()

    def release(self, claim: Claim, cost: Cost) -> None:
        if claim not in self._in_flight:
            return
        self._in_flight.remove(claim)
        if cost != Cost():
            self._add({self._clock.now().date(): Day.of(claim.purpose, cost)})
        if self._ahead.tokens:
            self._ahead = self._ahead + claim.most + cost * -1
            self._ahead = self._ahead if self._ahead.covers(Cost()) else Cost()
        self._landed.set()

    async def settle(self, *, for_good: bool = False) -> None:
        """Book what was spent, and renew the lease if that is due."""
        async with self._booking:
            lease = self._lease
            is_old = lease and lease.until - LEASE_LASTS + RENEW_AFTER <= self._clock.now()
            if self._unbooked or is_old or (lease and (for_good or not self._ahead.tokens)):
                self._typical = Cost() if for_good else self._typical
                await self._book(None)

    def _take(self, claim: Claim) -> bool:
        if covered := self.is_far_from_caps and self._ahead.covers(claim.most):
            self._ahead += claim.most * -1
            self._in_flight.add(claim)
        return covered

    async def _book(self, claim: Claim | None) -> Books:
        """One change to the books: what was spent, a new lease, and room for `claim` if any."""
        reserve, now = await self._reserve(), self._clock.now()
        # Nothing more is taken from the old lease, since the new one may be smaller.
        spending, self._unbooked, self._ahead = self._unbooked, {}, Cost()
        flying = sum((each.most for each in self._in_flight), Cost())
        admitted, ahead, news = False, Cost(), dict[str, str]()

        def change(books: Books | None) -> Books:
            nonlocal admitted, ahead, news
            books = (books or Books()).settled(self.holder, spending).tidied(now)
            taken = books.leased(now) + flying
            admitted = bool(claim and not self._full(books, claim.purpose, reserve, taken))
            begun = claim.most if claim and admitted else Cost()
            ahead = self._block(books, taken + begun)
            books, news = self._warned(books, reserve, now)
            if (amount := flying + begun + ahead) == Cost():
                return books
            lease = Lease(amount, now.date(), now + LEASE_LASTS)
            return replace(books, leases=books.leases | {self.holder: lease})

        try:
            books = await self._store.update(BOOKS, BOOKS_ID, change)
        except BaseException:
            self._add(spending)  # in doubt, it is counted twice rather than never
            raise
        self._lease, self._ahead = books.leases.get(self.holder), ahead
        if claim and admitted:
            self._in_flight.add(claim)
        for topic, text in news.items():
            self._alert(topic, text)
        return books

    def _block(self, books: Books, taken: Cost) -> Cost:
        """Enough for some more calls like the last, or nothing if a cap is near."""
        now, calls = self._clock.now(), float(CALLS_AHEAD)
        for cap in self._caps:
            free = cap.amount * (1 - self._limits.post_reserve)
            free -= books.spent(cap, now) + cap.of(taken)
            if free < cap.amount * NEAR:
                return Cost()
            if each := cap.of(self._typical):
                calls = min(calls, free / 10 / each, max(cap.amount * LARGEST_BLOCK / each, 2))
        return self._typical * int(calls)

    def _full(self, books: Books, purpose: Purpose, reserve: float, taken: Cost) -> Cap | None:
        now, reserve = self._clock.now(), 0 if purpose is Purpose.POST else reserve
        for cap in self._caps:
            used = books.spent(cap, now) + cap.of(taken)
            if used + books.held_back(cap, reserve, now) >= cap.amount:
                return cap
        return None

    def _refusal(self, books: Books, purpose: Purpose, reserve: float) -> Refusal | None:
        if (cap := self._full(books, purpose, reserve, Cost())) is None:
            return None
        now = self._clock.now()
        reason = f"the cast has used its {cap.unit} for the {cap.period} ({cap.setting})"
        if books.spent(cap, now) < cap.amount:
            reason += ", but for those kept for posts (limits.post_reserve)"
        return Refusal(reason, cap.renews(now))

    def _warned(self, books: Books, reserve: float, now: datetime) -> tuple[Books, dict[str, str]]:
        """The books with each warning noted, and those that are new."""
        news, warned = {}, dict(books.warned)
        for cap in self._caps:
            warning = Gauge.of(cap, books, reserve, now).warning()
            if warning and warning[0] not in warned:
                topic, news[topic] = warning
                warned[topic] = cap.renews(now)
        return replace(books, warned=warned), news

    def _add(self, spending: dict[date, Day]) -> None:
        for when, day in spending.items():
            self._unbooked[when] = self._unbooked.get(when, Day()) + day


async def _to_the_end(booking: Awaitable[Books]) -> Books:
    """A call that is cancelled must not leave it in doubt what was booked."""
    task = asyncio.ensure_future(booking)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
