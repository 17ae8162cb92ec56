"""Every call to a model passes through here."""

from collections.abc import Awaitable, Callable

from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.limit_settings import Limits
from memekin.core.models import Completion
from memekin.runtime.limits import Refusal, midnight_after
from memekin.runtime.spending.charges import CapReached, Charge, Cost, Purpose
from memekin.store import Counter, Store

CAST, BACKGROUND = "cast", "background"
KEPT_FOR_REPLIES = 0.2
TOKENS = Counter("tokens")


class Meter:
    def __init__(self, store: Store, limits: Limits, clock: Clock, alert: Alert) -> None:
        self.tokens_used = 0
        """Since it was made."""
        self._store = store
        self._limits = limits
        self._clock = clock

    async def refusal(self, charge: Charge) -> Refusal | None:
        """Why nothing more may be spent on this, if so."""
        spent, theirs = await self._spent(charge.person)
        if spent >= self._limits.tokens_per_day:
            reason = "the cast has used its tokens for the day (limits.tokens_per_day)"
        elif charge.person and theirs >= self._limits.tokens_per_day * self._limits.person_share:
            reason = "this person has used their share of the day (limits.person_share)"
        else:
            return None
        return Refusal(reason, midnight_after(self._clock.now()))

    async def has_spare(self, share: float) -> bool:
        """Whether background work is within its share, and leaves the day's end to replies."""
        spent, own = await self._spent(BACKGROUND)
        cap = self._limits.tokens_per_day
        return own < cap * share and spent < cap * (1 - KEPT_FOR_REPLIES)

    async def metered(
        self, charge: Charge, most: Cost, call: Callable[[], Awaitable[Completion]]
    ) -> Completion:
        """Make a call that will cost no more than `most`. Raises `CapReached`."""
        if refusal := await self.refusal(charge):
            raise CapReached(refusal)
        completion = await call()
        self.tokens_used += completion.tokens
        now = self._clock.now()
        payers = (CAST, BACKGROUND if charge.purpose is Purpose.SUMMARY else charge.person)
        await self._store.write(
            *(
                TOKENS.add(f"{now.date()} {who}", completion.tokens, midnight_after(now))
                for who in filter(None, payers)
            )
        )
        return completion

    async def _spent(self, payer: str | None) -> list[int]:
        day = self._clock.now().date()
        return await self._store.counts(TOKENS, f"{day} {CAST}", f"{day} {payer}")
