"""How much one person, and the whole cast, may use. The counts live in the store."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta

from memekin.core.clock import Clock
from memekin.core.settings import Limits
from memekin.store import Counter, Filing, Store, Table

MINUTE = timedelta(minutes=1)
QUIET_AFTER_NOTICE = timedelta(minutes=10)
CAST, BACKGROUND = "cast", "background"
KEPT_FOR_REPLIES = 0.2


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    until: datetime

    def when(self, now: datetime) -> str:
        """The wait in words, rounded up."""
        seconds = max((self.until - now).total_seconds(), 1)
        unit, size = (
            ("second", 1) if seconds < 90 else ("minute", 60) if seconds < 5400 else ("hour", 3600)
        )
        count = math.ceil(seconds / size)
        return f"{count} {unit}{'s' * (count != 1)}"


@dataclass(frozen=True, slots=True)
class _Usage:
    person: str
    expires: datetime
    replies: dict[str, datetime] = field(default_factory=dict)
    """When each of the last minute's replies was granted, by the message that it answers."""
    notices: dict[str, tuple[str, datetime]] = field(default_factory=dict)
    """For each thing that they were told: in answer to which message, and how long it holds."""


USAGE = Table("usage", _Usage, lambda usage: Filing(usage.person, expires=usage.expires))
TOKENS = Counter("tokens")


class Budget:
    """Asking twice about one message gives the same answer, so a turn can be taken again."""

    def __init__(self, store: Store, limits: Limits, clock: Clock) -> None:
        self._store = store
        self._limits = limits
        self._clock = clock

    async def admit(self, person: str | None, message: str) -> Refusal | None:
        """Count a reply against the limits, or refuse it. With no person, only the cast's apply."""
        if (refusal := await self.out_of_tokens(person)) or person is None:
            return refusal
        replies = await self._count(person, message, self._limits.replies_per_minute)
        if message in replies:
            return None
        reason = "this person has had their replies for the minute (limits.replies_per_minute)"
        return Refusal(reason, min(replies.values()) + MINUTE)

    async def allows(self, kind: str, person: str, message: str, per_minute: int) -> bool:
        """Count something other than a reply against a limit of its own."""
        return message in await self._count(f"{kind} {person}", message, per_minute)

    async def out_of_tokens(self, person: str | None) -> Refusal | None:
        spent, theirs = await self._spent(person)
        if spent >= self._limits.tokens_per_day:
            reason = "the cast has used its tokens for the day (limits.tokens_per_day)"
        elif person and theirs >= self._limits.tokens_per_day * self._limits.person_share:
            reason = "this person has used their share of the day (limits.person_share)"
        else:
            return None
        return Refusal(reason, self._midnight())

    async def has_spare(self, share: float) -> bool:
        """Whether background work is within its share, and leaves the day's end to replies."""
        spent, own = await self._spent(BACKGROUND)
        cap = self._limits.tokens_per_day
        return own < cap * share and spent < cap * (1 - KEPT_FOR_REPLIES)

    async def spend_in_background(self, tokens: int) -> None:
        await self.spend(BACKGROUND, tokens)

    async def spend(self, person: str | None, tokens: int) -> None:
        day, expires = self._clock.now().date(), self._midnight()
        payers = [CAST, person] if person else [CAST]
        await self._store.write(*(TOKENS.add(f"{day} {who}", tokens, expires) for who in payers))

    async def is_news(
        self, person: str, message: str, notice: str, until: datetime | None = None
    ) -> bool:
        """Whether a notice may answer this message: each person gets it once while it holds."""
        now = self._clock.now()
        holds = max(until or now, now + QUIET_AFTER_NOTICE)

        def tell(usage: _Usage | None) -> _Usage:
            usage = self._current(person, usage)
            return replace(usage, notices={notice: (message, holds)} | usage.notices)

        return (await self._store.update(USAGE, person, tell)).notices[notice][0] == message

    async def _spent(self, payer: str | None) -> list[int]:
        day = self._clock.now().date()
        return await self._store.counts(TOKENS, f"{day} {CAST}", f"{day} {payer}")

    async def _count(self, who: str, message: str, per_minute: int) -> dict[str, datetime]:
        def count(usage: _Usage | None) -> _Usage:
            usage = self._current(who, usage)
            if len(usage.replies) >= per_minute:
                return usage
            return replace(usage, replies={message: self._clock.now()} | usage.replies)

        return (await self._store.update(USAGE, who, count)).replies

    def _current(self, person: str, usage: _Usage | None) -> _Usage:
        now = self._clock.now()
        usage = usage or _Usage(person, now)
        return _Usage(
            person,
            expires=self._midnight() + QUIET_AFTER_NOTICE,
            replies={id_: at for id_, at in usage.replies.items() if at + MINUTE > now},
            notices={notice: told for notice, told in usage.notices.items() if told[1] > now},
        )

    def _midnight(self) -> datetime:
        now = self._clock.now()
        return datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
