"""Of the calls that piled up, only one is answered. The others are its context."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from memekin.core.clock import Clock
from memekin.runtime.agenda import Agenda, Burst, Passed
from memekin.runtime.attendance import Attendance
from memekin.runtime.events import Event
from memekin.runtime.spending.charges import Charge, Purpose
from memekin.runtime.spending.meter import Meter
from memekin.runtime.traces import Verdict

BACKLOG_AFTER = timedelta(minutes=2)
"""Calls that have waited this long are treated like those made during downtime."""
MOST_CALLS = 100
"""That may wait in one room."""
FLOODED = "shed: too many calls were waiting in this room"


@dataclass(frozen=True, slots=True)
class Backlog:
    attendance: Attendance
    meter: Meter
    reply_within: timedelta
    clock: Clock

    def holds(self, event: Event) -> bool:
        missed = event.order < self.attendance.accounts[event.message.account].caught_up
        return missed or self.is_late(event)

    def is_late(self, event: Event) -> bool:
        return self.clock.now() - event.message.at > BACKLOG_AFTER

    async def thin(self, agenda: Agenda) -> None:
        bursts = agenda.bursts
        stale = [b for b in bursts if self.clock.now() - b.lines[-1].said > self.reply_within]
        backlog = [b for b in bursts if b not in stale and self.holds(b.call.event)]
        backlog = [burst for burst in backlog if not burst.shows_distress]
        chosen = await self._last_to_be_served(backlog)
        shed = _excess([b for b in bursts if b not in stale and not self.holds(b.call.event)])
        for burst in bursts:
            if burst in stale:
                reason = "too old to answer (reply_within_hours)"
            elif burst in backlog and burst is not chosen:
                reason = "part of a backlog, which gets one reply"
            elif burst in shed:
                reason = FLOODED
            else:
                continue
            agenda.queue.remove(burst)
            call = None if burst in shed or burst.shows_distress else burst.call
            for line in burst.lines:
                hearers = self.attendance.hearers(line, agenda.rules, burst.call.character)
                agenda.add(Passed(line, Verdict.silent(reason, tellable=True), hearers, call))
        agenda.passed.sort(key=lambda passed: passed.heard.events[0].order)

    async def _last_to_be_served(self, backlog: Sequence[Burst]) -> Burst | None:
        """The room's one reply is not wasted on a bot, or on a call that will be refused."""
        for burst in reversed(backlog):
            message = burst.call.event.message
            standing = partial(self.attendance.accounts[message.account].platform.standing, message)
            charge = Charge(Purpose.REPLY, person=message.author.id, standing=standing)
            if len(backlog) == 1 or not (
                message.author.is_bot
                or await self.attendance.pauses.has(burst.call.character)
                or await self.meter.refusal(charge)
            ):
                return burst
        return backlog[-1] if backlog else None


def _excess(bursts: Sequence[Burst]) -> set[Burst]:
    """The oldest calls of those who made the most. One that shows distress always stays."""
    if len(bursts) <= MOST_CALLS:
        return set()
    later: Counter[str] = Counter()
    followed_by = {}
    for burst in reversed(bursts):
        author = burst.call.event.message.author.id
        followed_by[burst] = later[author]
        later[author] += 1
    candidates = sorted((b for b in bursts if not b.shows_distress), key=lambda b: -followed_by[b])
    return set(candidates[: len(bursts) - MOST_CALLS])
