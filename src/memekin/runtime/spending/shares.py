"""Each person's share of the caps. Its counters hold no name, and end with their cap's period."""

import asyncio
from collections import Counter as Tally
from collections.abc import Collection
from datetime import datetime

from cachetools import TTLCache

from memekin.core.clock import Clock
from memekin.core.limit_settings import MODERATORS, Limits
from memekin.runtime.limits import Refusal
from memekin.runtime.spending.caps import Cap, caps_in
from memekin.runtime.spending.charges import CapReached, Charge, Cost
from memekin.runtime.spending.purse import Claim
from memekin.store import Counter, Store

SHARES = Counter("spending_shares")
TRUSTED_SECONDS = 10
MOST_KEPT = 10_000
_SCALE = {"tokens": 1, "dollars": 10**9}
"""Counters hold whole numbers."""

_Key = tuple[str, datetime]
"""A counter's id, and when it expires."""


class Shares:
    def __init__(self, store: Store, limits: Limits, clock: Clock, owners: Collection[str]) -> None:
        self._store = store
        self._limits = limits
        self._caps = caps_in(limits)
        self._clock = clock
        self._owners = owners
        self._stored: TTLCache[_Key, int] = TTLCache(MOST_KEPT, TRUSTED_SECONDS)
        self._unsaved: Tally[_Key] = Tally()
        self._in_flight: dict[Claim, str] = {}
        self._saving = asyncio.Lock()
        self._saves = 0
        self._landed = asyncio.Event()

    async def refusal(self, charge: Charge) -> Refusal | None:
        try:
            await self._room(charge)
        except CapReached as cap:
            return cap.refusal
        return None

    async def admit(self, charge: Charge, claim: Claim) -> None:
        """Wait while the person's other calls may use up their share. Raises `CapReached`."""
        while person := self._payer(charge):
            landed, room = self._landed, await self._room(charge)
            if landed.is_set():
                continue
            flying = sum(
                (c.most for c, whose in self._in_flight.items() if whose == person), Cost()
            )
            if all(cap.of(flying) < left for cap, left in room.items()):
                self._in_flight[claim] = person
                return
            await landed.wait()

    def release(self, claim: Claim, cost: Cost) -> None:
        if (person := self._in_flight.pop(claim, None)) is None:
            return
        for cap in self._caps:
            if amount := round(cap.of(cost) * _SCALE[cap.unit]):
                self._unsaved[self._key(person, cap)] += amount
        self._landed.set()
        self._landed = asyncio.Event()

    async def save(self) -> None:
        if not (saving := self._unsaved.copy()):
            return
        async with self._saving:
            self._saves += 1
            await self._store.write(
                *(SHARES.add(id_, amount, expires) for (id_, expires), amount in saving.items())
            )
            self._unsaved -= saving
            for key in saving:
                self._stored.pop(key, None)

    async def _room(self, charge: Charge) -> dict[Cap, float]:
        """What is left to the person under each cap. Raises `CapReached` if nothing is."""
        if (person := self._payer(charge)) is None:
            return {}
        spent, share = await self._spent(person), self._limits.person_share
        if any(amount >= cap.amount * share for cap, amount in spent.items()):
            share = max(share, await self._by_role(charge))
        room = {cap: cap.amount * share - amount for cap, amount in spent.items()}
        for cap, left in room.items():
            if left <= 0:
                setting = "person_share" if share == self._limits.person_share else "roles"
                reason = f"this person has used their share of the {cap.period} (limits.{setting})"
                raise CapReached(Refusal(reason, cap.renews(self._clock.now())))
        return room

    async def _by_role(self, charge: Charge) -> float:
        if not (self._limits.roles and charge.standing):
            return 0
        standing = await charge.standing()
        # A role that is merely called so does not make a moderator.
        held = standing.roles - {MODERATORS} | ({MODERATORS} if standing.moderates else set())
        return max((self._limits.roles.get(role, 0) for role in held), default=0)

    async def _spent(self, person: str) -> dict[Cap, float]:
        keys = {cap: self._key(person, cap) for cap in self._caps}
        while None in (stored := [self._stored.get(key) for key in keys.values()]):
            async with self._saving:
                saves = self._saves
            counts = await self._store.counts(SHARES, *(id_ for id_, _ in keys.values()))
            if saves == self._saves:  # or it is unclear whether they include what was being saved
                self._stored.update(zip(keys.values(), counts, strict=True))
        return {
            cap: ((count or 0) + self._unsaved[key]) / _SCALE[cap.unit]
            for (cap, key), count in zip(keys.items(), stored, strict=True)
        }

    def _payer(self, charge: Charge) -> str | None:
        return None if charge.person in self._owners else charge.person

    def _key(self, person: str, cap: Cap) -> _Key:
        now = self._clock.now()
        return f"{cap.setting} {cap.first_day(now)} {person}", cap.renews(now)
