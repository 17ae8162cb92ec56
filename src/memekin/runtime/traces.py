"""What became of each message, and why. A trace holds ids and reasons, never a member's words."""

import re
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Self

from memekin.core.errors import cause_of
from memekin.core.messages import Action
from memekin.core.temperaments import Emotion
from memekin.memory.turns import StoredTurn, turn_key
from memekin.runtime.events import Event
from memekin.store import Filing, Store, Table

KEPT_FOR = timedelta(days=7)
"""Longer than any platform serves a message again, because traces are how repeats are known."""
MOST_SEARCHED = 1_000


class Outcome(StrEnum):
    REPLIED = "replied"
    REACTED = "reacted"
    SILENT = "silent"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Of a character's knowledge. It is kept whole, because files and feeds change."""

    source: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    outcome: Outcome
    reason: str
    character: str | None = None
    turns: tuple[str, ...] = ()
    """The keys of what a character answered, of its actions' outcomes and of its reply."""
    recalled: tuple[str, ...] = ()
    """The keys of the memories in the prompt."""
    knowledge: tuple[Excerpt, ...] = ()
    actions: tuple[str, ...] = ()
    """The names of those that ran."""
    mood: Emotion | None = None
    """The character's, if the turn got as far as the model."""
    tokens: int = 0
    prompt_tokens: int = 0
    """Those of `tokens` that were read."""
    dollars: float = 0
    limited_until: datetime | None = None
    """When the cap or the limit that refused it ends."""
    called: bool = True
    """The message was for the cast, so no other account's copy of it needs a decision."""
    tellable: bool = False
    """Anybody in the room may read the reason."""

    @classmethod
    def silent(cls, reason: str, *, called: bool = True, tellable: bool = False) -> Self:
        return cls(outcome=Outcome.SILENT, reason=reason, called=called, tellable=tellable)

    def after(self, what: str) -> str:
        """What happened and then the reason, which may have a colon of its own."""
        return f"{what}{',' if ': ' in self.reason else ':'} {self.reason}"

    @classmethod
    def failed(cls, error: Exception, character: str) -> Self:
        return cls(outcome=Outcome.FAILED, reason=cause_of(error), character=character)


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    event: str
    order: int
    account: str
    room: str
    person: str
    message: str
    """The id under which the message is remembered: the first account's, if several saw it."""
    likeness: str
    said: datetime
    received: datetime
    verdict: Verdict
    by_a_member: bool = False
    """Not by a bot, and no impulse."""

    @classmethod
    def of(cls, event: Event, verdict: Verdict, message_id: str | None = None) -> Self:
        message = event.message
        return cls(
            event=event.id,
            order=event.order,
            account=message.account,
            room=message.room.id,
            person=message.author.id,
            message=message_id or message.id,
            likeness=likeness(event),
            said=message.at,
            received=event.received,
            verdict=verdict,
            by_a_member=not (event.impulse or message.author.is_bot),
        )

    @property
    def id(self) -> str:
        """Its name in the API. An event's id will not do, since it may tell whose DM it was."""
        return f"{self.order:x}"

    @property
    def is_of_an_amendment(self) -> bool:
        return self.likeness == self.event


def likeness(event: Event) -> str:
    """What every account's copy of one message has in common."""
    message = event.message
    if message.action is not Action.SAID:
        return event.id
    return f"{message.room.id}\n{message.fingerprint or message.id}"


def _filing(trace: Trace) -> Filing:
    tags = [("room", trace.room), ("likeness", trace.likeness), ("person", trace.person)]
    return Filing(trace.event, trace.order, tags, trace.received + KEPT_FOR)


TRACES = Table("traces", Trace, _filing)


async def trace_with(store: Store, id: str) -> Trace | None:
    if not re.fullmatch(r"[0-9a-f]{1,15}", id):
        return None
    async with aclosing(store.backwards(TRACES, before=(int(id, 16) + 1, ""))) as earlier:
        found = await anext(earlier, None)
    return found[1] if found and found[1].id == id else None


async def traces_behind(store: Store, turns: Sequence[StoredTurn]) -> dict[str, Trace]:
    """By their keys, the traces of a room's turns, which are given the newest first."""
    found: dict[str, Trace] = {}
    if not turns:
        return found
    earlier = store.backwards(TRACES, ("room", turns[0].room), before=(turns[0].order, ""))
    async with aclosing(earlier):
        async for _, trace in earlier:
            said, verdict = turn_key(trace.room, trace.message), trace.verdict
            found.setdefault(said, trace)
            if verdict.outcome is Outcome.REPLIED:
                found.setdefault(verdict.turns[-1] if verdict.turns else f"{said}/reply", trace)
            if trace.order < turns[-1].order or len(found) >= MOST_SEARCHED:
                break
    return found
