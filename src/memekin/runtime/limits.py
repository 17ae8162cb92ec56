"""How much one person, and the whole cast, may use. The counts live in the store."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta

from memekin.core.clock import Clock
from memekin.core.settings import Limits
from memekin.store import Counter, Filing, Store, Table

MINUTE = timedelta(minutes=1)
QUIET_AFTER_NOTICE = timedelta(minutes=10)
CAST = "cast"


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
        day, limits = self._clock.now().date(), self._limits
        spent, theirs = await self._store.counts(TOKENS, f"{day} {CAST}", f"{day} {person}")
        if spent >= limits.tokens_per_day:
            reason = "the cast has used its tokens for the day (limits.tokens_per_day)"
            return Refusal(reason, self._midnight())
        if person is None:
            return None
        if theirs >= limits.tokens_per_day * limits.person_share:
            reason = "this person has used their share of the day (limits.person_share)"
            return Refusal(reason, self._midnight())
        return await self._count_reply(person, message)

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

    async def _count_reply(self, person: str, message: str) -> Refusal | None:
        def count(usage: _Usage | None) -> _Usage:
            usage = self._current(person, usage)
            if len(usage.replies) >= self._limits.replies_per_minute:
                return usage
            return replace(usage, replies={message: self._clock.now()} | usage.replies)

        replies = (await self._store.update(USAGE, person, count)).replies
        if message in replies:
            return None
        reason = "this person has had their replies for the minute (limits.replies_per_minute)"
        return Refusal(reason, min(replies.values()) + MINUTE)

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
