"""People's and rooms' shares of the caps. The counters hold no name, and end with their period."""

import asyncio
from collections import Counter as Tally
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import product

from cachetools import LRUCache, TTLCache

from memekin.core.alerts import Alert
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
_Share = tuple[str, Cap]
"""A payer, which is a person or a room, under one cap."""


class Shares:
    def __init__(
        self, store: Store, limits: Limits, clock: Clock, alert: Alert, owners: Collection[str]
    ) -> None:
        self._store = store
        self._limits = limits
        self._caps = caps_in(limits)
        self._room_share = max(limits.room_share, limits.person_share, *limits.roles.values())
        self._clock = clock
        self._alert = alert
        self._told: LRUCache[str, bool] = LRUCache(MOST_KEPT)
        self._owners = owners
        self._stored: TTLCache[_Key, int] = TTLCache(MOST_KEPT, TRUSTED_SECONDS)
        self._unsaved: Tally[_Key] = Tally()
        self._in_flight: dict[Claim, Sequence[str]] = {}
        self._saving = asyncio.Lock()
        self._saves = 0
        self._landed = asyncio.Event()

    async def refusal(self, charge: Charge) -> Refusal | None:
        try:
            await self._left(charge)
        except CapReached as cap:
            return cap.refusal
        return None

    async def admit(self, charge: Charge, claim: Claim) -> None:
        """Wait while its payers' other calls may use up their shares. Raises `CapReached`."""
        while payers := self._payers(charge):
            landed, left = self._landed, await self._left(charge)
            if landed.is_set():
                continue
            if all(cap.of(self._flying(payer)) < amount for (payer, cap), amount in left.items()):
                self._in_flight[claim] = payers
                return
            await landed.wait()

    def release(self, claim: Claim, cost: Cost) -> None:
        if (payers := self._in_flight.pop(claim, None)) is None:
            return
        for payer, cap in product(payers, self._caps):
            if amount := round(cap.of(cost) * _SCALE[cap.unit]):
                self._unsaved[self._key(payer, cap)] += amount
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

    async def _left(self, charge: Charge) -> dict[_Share, float]:
        """What each payer has left under each cap. Raises `CapReached` if one has nothing."""
        left = {}
        for (payer, cap), spent in (await self._spent(self._payers(charge))).items():
            share = self._limits.person_share if payer == charge.person else self._room_share
            if payer == charge.person and spent >= cap.amount * share:
                share = max(share, await self._by_role(charge))
            left[payer, cap] = cap.amount * share - spent
            if left[payer, cap] <= 0:
                raise CapReached(self._refuse(charge, payer, cap, share))
        return left

    def _refuse(self, charge: Charge, payer: str, cap: Cap, share: float) -> Refusal:
        renews = cap.renews(self._clock.now())
        if payer == charge.person:
            setting = "person_share" if share == self._limits.person_share else "roles"
            reason = f"this person has used their share of the {cap.period} (limits.{setting})"
            return Refusal(reason, renews)
        if (topic := self._key(payer, cap)[0]) not in self._told:
            self._told[topic] = True
            self._alert(
                topic,
                f"The room {charge.room} has used its {share:.0%} of {cap.setting}, and waits "
                f"until {renews.day} {renews:%B}, 00:00 UTC. The rest is kept for other rooms. "
                "To give it more, raise the cap or limits.room_share, and restart.",
            )
        reason = f"this room has used its share of the {cap.period} (limits.room_share)"
        return Refusal(reason, renews)

    async def _by_role(self, charge: Charge) -> float:
        if not (self._limits.roles and charge.standing):
            return 0
        standing = await charge.standing()
        # A role that is merely called so does not make a moderator.
        held = standing.roles - {MODERATORS} | ({MODERATORS} if standing.moderates else set())
        return max((self._limits.roles.get(role, 0) for role in held), default=0)

    async def _spent(self, payers: Sequence[str]) -> dict[_Share, float]:
        keys = {share: self._key(*share) for share in product(payers, self._caps)}
        while None in (stored := [self._stored.get(key) for key in keys.values()]):
            async with self._saving:
                saves = self._saves
            counts = await self._store.counts(SHARES, *(id_ for id_, _ in keys.values()))
            if saves == self._saves:  # or it is unclear whether they include what was being saved
                self._stored.update(zip(keys.values(), counts, strict=True))
        return {
            (payer, cap): ((count or 0) + self._unsaved[key]) / _SCALE[cap.unit]
            for ((payer, cap), key), count in zip(keys.items(), stored, strict=True)
        }

    def _flying(self, payer: str) -> Cost:
        return sum((c.most for c, payers in self._in_flight.items() if payer in payers), Cost())

    def _payers(self, charge: Charge) -> list[str]:
        if charge.person in self._owners:
            return []
        return list(filter(None, (charge.person, charge.room and f"room {charge.room}")))

    def _key(self, payer: str, cap: Cap) -> _Key:
        now = self._clock.now()
        return f"{cap.setting} {cap.first_day(now)} {payer}", cap.renews(now)
