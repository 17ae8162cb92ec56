"""Every call to a model passes through here, and is entered in the history of what was spent."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from memekin.config.sections import Limits
from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import ModelTimedOut, PromptFiltered
from memekin.core.models import Completion
from memekin.memory.members import MEMBERS, Member
from memekin.spending.budget import CapEnforcer, Reservation
from memekin.spending.caps import CapReached, Charge, Cost, Purpose, Refusal, caps_in, start_of
from memekin.spending.quotas import FairShares
from memekin.store import IndexKeys, Store, Table, WriteBehind

KEPT_FOR = timedelta(days=92)
KEPT_FOR_REPLIES = 0.2
SAVE_EVERY_SECONDS = 2
SCHEDULES_TRUSTED_SECONDS = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class SpendingLine:
    """Each call is on one line without a person, and on its person's, which says nothing else."""

    day: date
    holder: str
    """Each process has lines of its own, so that it can add to many in one write."""
    purpose: str = ""
    character: str = ""
    community: str = ""
    person: str = ""
    calls: int = 1
    cost: Cost = field(default_factory=Cost)
    began: int = 0
    """The tick of its first call."""

    @property
    def id(self) -> str:
        whose = (self.purpose, self.character, self.community, self.person)
        return "\n".join((str(self.day), self.holder, *whose))

    def plus(self, other: "SpendingLine | None") -> "SpendingLine":
        if other is None:
            return self
        calls, began = self.calls + other.calls, min(self.began, other.began)
        return replace(self, calls=calls, cost=self.cost + other.cost, began=began)


def _line_keys(line: SpendingLine) -> IndexKeys:
    tags = [("person", line.person)] * bool(line.person)
    return IndexKeys(line.id, line.day.toordinal(), tags, start_of(line.day) + KEPT_FOR)


LINES = Table("spending_lines", SpendingLine, _line_keys)


class SpendingHistory:
    """What was spent each day, and on whom. Nothing is enforced by it, so it can be erased."""

    def __init__(self, store: Store, clock: Clock, holder: str) -> None:
        self._store = store
        self._clock = clock
        self._holder = holder
        self._unsaved: dict[str, SpendingLine] = {}

    def note(self, charge: Charge, cost: Cost) -> None:
        day, tick = self._clock.now().date(), self._clock.tick()
        line = partial(SpendingLine, day=day, holder=self._holder, cost=cost, began=tick)
        if charge.person:
            self._add(line(person=charge.person))
        purpose, character, community = charge.purpose.value, charge.character, charge.community
        self._add(line(purpose=purpose, character=character, community=community))

    async def save(self) -> None:
        """For one caller at a time."""
        saving, self._unsaved = self._unsaved, {}
        try:
            people = {line.person for line in saving.values() if line.person}
            members = await self._store.get_many(MEMBERS, people)
            kept = [line for line in saving.values() if _may_keep(line, members.get(line.person))]
            stored = await self._store.get_many(LINES, (line.id for line in kept))
            await self._store.write(*(LINES.put(line.plus(stored.get(line.id))) for line in kept))
        except BaseException:
            for line in saving.values():
                self._add(line)
            raise

    def _add(self, line: SpendingLine) -> None:
        self._unsaved[line.id] = line.plus(self._unsaved.get(line.id))


async def erase_spending(store: Store, person: str) -> None:
    lines = await store.all(LINES, ("person", person))
    await store.write(*(LINES.delete(line.id) for line in lines))


async def export_spending(store: Store, accounts: Sequence[str]) -> list[dict[str, Any]]:
    days: dict[date, SpendingLine] = {}
    for account in accounts:
        for line in await store.all(LINES, ("person", account)):
            days[line.day] = line.plus(days.get(line.day))
    return [
        {"day": str(day), "calls": it.calls, "tokens": it.cost.tokens, "dollars": it.cost.dollars}
        for day, it in sorted(days.items())
    ]


def _may_keep(line: SpendingLine, member: Member | None) -> bool:
    return member is None or (not member.opted_out and line.began > member.forgotten)


class SpendingMeter:
    """What calls cost is saved in the background, so a store's outage loses no completion.

    `are_free` tells, for the model that serves a charge and for each fallback, if it costs nothing.
    """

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
        are_free: Callable[[Charge], Collection[bool]] = lambda charge: [False],
    ) -> None:
        self.tokens_used = 0
        """Since it was made."""
        self._limits = limits
        self.clock = clock
        self._schedules = schedules
        self._spent = spent
        self._are_free = are_free
        self._reserve, self._reserve_until = 0.0, -math.inf
        self._enforcer = CapEnforcer(store, limits, clock, alert, self.reserve)
        self._shares = FairShares(store, limits, self._enforcer, alert, owners)
        self._history = SpendingHistory(store, clock, self._enforcer.holder)
        self._saver = WriteBehind(self._save, SAVE_EVERY_SECONDS, "what was spent")

    def take_up(self, limits: Limits) -> None:
        """Go on under other limits, with all that was spent so far."""
        self._limits = self._enforcer.limits = self._shares.limits = limits
        self._reserve, self._reserve_until = 0.0, -math.inf

    async def refusal(self, charge: Charge) -> Refusal | None:
        """Why nothing more may be spent on this, if so."""
        caps = caps_in(self._limits, free=any(self._are_free(charge)))
        reservation = Reservation(charge.purpose, Cost(), caps)
        refusals = (
            await self._enforcer.refusal(reservation),
            await self._shares.refusal(charge, reservation),
        )
        return max(filter(None, refusals), key=lambda refusal: refusal.until, default=None)

    async def has_spare(self, share: float) -> bool:
        """Whether background work is within its share, and leaves each cap's end to replies."""
        totals, now = await self._enforcer.totals(), self._enforcer.clock.now()
        kept = max(KEPT_FOR_REPLIES, await self.reserve())
        caps = caps_in(self._limits, free=all(self._are_free(Charge(Purpose.SUMMARY))))
        spent = ((cap, totals.under(cap, now)) for cap in caps)
        return share > 0 and all(
            cap.of(it.summaries) < cap.amount * share and cap.of(it.total) < cap.amount * (1 - kept)
            for cap, it in spent
        )

    async def metered(
        self,
        charge: Charge,
        most: Cost,
        call: Callable[[], Awaitable[Completion]],
    ) -> Completion:
        """Make a call that costs no more than `most`. Raises `CapReached`."""
        caps = caps_in(self._limits, free=most.is_free)
        reservation, cost = Reservation(charge.purpose, most, caps), None
        try:
            await self._shares.admit(charge, reservation)
            await self._enforcer.admit(reservation)
            try:
                completion = await call()
            except PromptFiltered as error:
                cost = _billed(error, most) if error.tokens else None
                raise
            except (asyncio.CancelledError, ModelTimedOut):
                cost = most  # A provider goes on with such a call, and bills it.
                raise
            cost = _billed(completion, most)
            return completion
        finally:
            self._count(charge, reservation, cost)

    async def require_room(self, charge: Charge, *, is_free: bool) -> None:
        """For a call that another meter will see to. Raises `CapReached`."""
        reservation = Reservation(charge.purpose, Cost(), caps_in(self._limits, free=is_free))
        if refusal := await self._enforcer.refusal(reservation):
            raise CapReached(refusal)

    def count(self, charge: Charge, cost: Cost) -> None:
        """Book what such a call cost."""
        self._count(charge, Reservation(charge.purpose, Cost(), []), cost)

    async def reserve(self) -> float:
        """The part of each cap that is kept for posts just now."""
        now = self.clock.monotonic()
        if self._schedules and self._limits.post_reserve and now >= self._reserve_until:
            self._reserve = self._limits.post_reserve if await self._schedules() else 0
            self._reserve_until = now + SCHEDULES_TRUSTED_SECONDS
        return self._reserve

    async def save(self) -> None:
        """Put all that was counted in the store."""
        await self._saver.save()

    async def close(self) -> None:
        await self._enforcer.stop_booking_ahead()
        await self._saver.close()

    async def _save(self) -> None:
        await self._enforcer.settle()
        await self._shares.save()
        await self._history.save()

    def _count(self, charge: Charge, reservation: Reservation, cost: Cost | None) -> None:
        self._enforcer.release(reservation, cost or Cost())
        self._shares.release(reservation, cost or Cost())
        if cost:
            self.tokens_used += cost.tokens
            self._history.note(charge, cost)
            self._spent(charge, cost)
        self._saver.start()


def _billed(answer: Completion | PromptFiltered, most: Cost) -> Cost:
    """A provider may say what a call cost although its price is not known."""
    unpriced = answer.tokens if most.unpriced and not answer.dollars else 0
    return Cost(answer.tokens, answer.dollars, answer.tokens * most.is_free, unpriced)
