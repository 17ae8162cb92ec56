"""Who speaks next in a room, if anyone. It never asks the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from memekin.core.clock import Clock
from memekin.core.messages import Visibility
from memekin.core.settings import Settings
from memekin.runtime.accounts import Account
from memekin.runtime.calls import Call, Calls
from memekin.runtime.commands import Command, parse_command
from memekin.runtime.events import Event
from memekin.runtime.sightings import Heard
from memekin.runtime.traces import Verdict

LONGEST_BURST = 8
"""In messages. It also bounds how long one person can keep a reply waiting."""
BACKLOG_AFTER = timedelta(minutes=2)
"""Calls that have waited this long are treated like those made during downtime."""
COARSE_TIMES = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Passed:
    """A message that gets no reply of its own."""

    heard: Heard
    verdict: Verdict
    hearers: tuple[str, ...] = ()
    """The characters who remember it. With none, it is not kept at all."""
    call: Call | None = None
    """Without one, it is chatter."""


@dataclass(slots=True, eq=False)
class Burst:
    """One person's lines to one character, which get one reply."""

    call: Call
    lines: list[Heard]


@dataclass(frozen=True, slots=True)
class Order:
    """A command to carry out."""

    command: Command
    heard: Heard
    event: Event


@dataclass(slots=True)
class Agenda:
    passed: list[Passed] = field(default_factory=list)
    queue: list[Burst | Order] = field(default_factory=list)

    def add(self, item: Passed | Burst | Order) -> None:
        if isinstance(item, Passed):
            self.passed.append(item)
        else:
            self.queue.append(item)


class Floor:
    def __init__(
        self, calls: Calls, accounts: Mapping[str, Account], settings: Settings, clock: Clock
    ) -> None:
        self._calls = calls
        self._accounts = accounts
        self._burst_wait = timedelta(seconds=settings.burst_wait)
        self._reply_within = timedelta(hours=settings.reply_within_hours)
        self._clock = clock

    async def decide(self, messages: Sequence[Heard]) -> Agenda:
        agenda = Agenda()
        latest: dict[str, Burst] = {}
        partners: dict[str, str] = {}
        for heard in messages:
            if aside := self._aside(heard):
                agenda.add(aside)
                if isinstance(aside, Order):
                    break  # it may change what the messages after it mean
                continue
            author = heard.message.author.id
            call = await self._strongest_call(heard, partners.get(author))
            if call and call.switches_partner:
                partners[author] = call.character
            if author in latest and self._continues(latest[author], heard, call):
                latest[author].lines.append(heard)
            elif call:
                latest[author] = Burst(call, [heard])
                agenda.add(latest[author])
            else:
                verdict = Verdict.silent("not addressed to a character", called=False)
                agenda.add(Passed(heard, verdict, self.hearers(heard)))
        self._thin_backlog(agenda)
        return agenda

    def due(self, burst: Burst) -> datetime:
        """When its author has probably finished."""
        finished = len(burst.lines) == LONGEST_BURST
        return burst.lines[-1].received + (timedelta() if finished else self._burst_wait)

    def hearers(self, heard: Heard, speaker: str | None = None) -> tuple[str, ...]:
        """A DM is heard by one character, and a group by all whose accounts saw the message."""
        if heard.message.room.visibility is Visibility.DIRECT:
            return (speaker,) if speaker else ()
        accounts = (self._accounts[id_] for id_ in heard.accounts if id_ in self._accounts)
        return tuple(sorted({id_ for account in accounts for id_ in account.characters}))

    def _aside(self, heard: Heard) -> Passed | Order | None:
        """What becomes of a message that is no candidate for a reply."""
        commands = [(parse_command(event.message.text), event) for event in heard.events]
        if any(trace.verdict.called for trace in heard.traces):
            verdict = Verdict.silent("already dealt with through another account")
            return Passed(heard, verdict, () if commands[0][0] else self.hearers(heard))
        if not any(command for command, _ in commands):
            return None
        for command, event in commands:
            if command and command.is_ours and not event.message.author.is_bot:
                return Order(command, heard, event)
        return Passed(heard, Verdict.silent("not a command of ours", called=False))

    async def _strongest_call(self, heard: Heard, partner: str | None) -> Call | None:
        calls = [
            await self._calls.in_(event, self._accounts[event.message.account], partner)
            for event in heard.events
        ]
        return min(filter(None, calls), key=lambda call: call.weakness, default=None)

    def _continues(self, burst: Burst, heard: Heard, call: Call | None) -> bool:
        if not self._burst_wait or len(burst.lines) == LONGEST_BURST:
            return False
        last = burst.lines[-1]
        if call:
            return call.character == burst.call.character and heard.said - last.said < BACKLOG_AFTER
        return (
            heard.received - last.received <= self._burst_wait
            and heard.said - last.said <= self._burst_wait + COARSE_TIMES
        )

    def _thin_backlog(self, agenda: Agenda) -> None:
        """Of the calls that piled up, only the last is answered. The others are its context."""
        bursts = [item for item in agenda.queue if isinstance(item, Burst)]
        backlog = [burst for burst in bursts if self._is_backlog(burst)]
        for burst in bursts:
            if self._clock.now() - burst.lines[-1].said > self._reply_within:
                reason = "too old to answer (reply_within_hours)"
            elif burst in backlog[:-1]:
                reason = "part of a backlog, which gets one reply"
            else:
                continue
            agenda.queue.remove(burst)
            for line in burst.lines:
                hearers = self.hearers(line, burst.call.character)
                agenda.add(Passed(line, Verdict.silent(reason), hearers, burst.call))
        agenda.passed.sort(key=lambda passed: passed.heard.events[0].order)

    def _is_backlog(self, burst: Burst) -> bool:
        event = burst.call.event
        online_since = self._accounts[event.message.account].online_since or 0
        return event.order < online_since or self._clock.now() - event.received > BACKLOG_AFTER
