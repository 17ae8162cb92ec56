"""Who speaks next in a room, if anyone. It never asks the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from memekin.core.clock import Clock
from memekin.core.messages import Action, Visibility
from memekin.core.settings import Settings
from memekin.runtime.accounts import Account
from memekin.runtime.calls import Call, Calls
from memekin.runtime.commands import Command, parse_command
from memekin.runtime.events import Event
from memekin.runtime.limits import Budget
from memekin.runtime.sightings import Heard
from memekin.runtime.traces import Verdict
from memekin.safety.earnest import in_distress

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

    @property
    def shows_distress(self) -> bool:
        text = "\n".join(line.message.text for line in self.lines)
        return not self.call.event.message.author.is_bot and in_distress(text)


@dataclass(frozen=True, slots=True)
class Order:
    """A command to carry out."""

    command: Command
    heard: Heard
    event: Event


@dataclass(frozen=True, slots=True)
class Amendment:
    """An edit or a deletion to follow."""

    heard: Heard


@dataclass(slots=True)
class Agenda:
    passed: list[Passed] = field(default_factory=list)
    queue: list[Burst | Order | Amendment] = field(default_factory=list)

    def add(self, item: Passed | Burst | Order | Amendment) -> None:
        if isinstance(item, Passed):
            self.passed.append(item)
        else:
            self.queue.append(item)


class Floor:
    def __init__(
        self,
        calls: Calls,
        budget: Budget,
        accounts: Mapping[str, Account],
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._calls = calls
        self._budget = budget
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
                if isinstance(aside, Order) and aside.command.changes_things:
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
        await self._thin_backlog(agenda)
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

    def _aside(self, heard: Heard) -> Passed | Order | Amendment | None:
        """What becomes of a message that is no candidate for a reply."""
        if heard.message.action is not Action.SAID:
            return Amendment(heard)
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

    async def _thin_backlog(self, agenda: Agenda) -> None:
        """Of the calls that piled up, only one is answered. The others are its context."""
        bursts = [item for item in agenda.queue if isinstance(item, Burst)]
        stale = [b for b in bursts if self._clock.now() - b.lines[-1].said > self._reply_within]
        backlog = [burst for burst in bursts if burst not in stale and self._is_backlog(burst)]
        backlog = [burst for burst in backlog if not burst.shows_distress]
        chosen = await self._last_to_be_served(backlog)
        for burst in bursts:
            if burst in stale:
                reason = "too old to answer (reply_within_hours)"
            elif burst in backlog and burst is not chosen:
                reason = "part of a backlog, which gets one reply"
            else:
                continue
            agenda.queue.remove(burst)
            call = None if burst.shows_distress else burst.call
            for line in burst.lines:
                hearers = self.hearers(line, burst.call.character)
                agenda.add(Passed(line, Verdict.silent(reason), hearers, call))
        agenda.passed.sort(key=lambda passed: passed.heard.events[0].order)

    async def _last_to_be_served(self, backlog: Sequence[Burst]) -> Burst | None:
        """The room's one reply is not wasted on a bot, or on a call that will be refused."""
        for burst in reversed(backlog):
            author = burst.call.event.message.author
            if len(backlog) == 1 or not (
                author.is_bot
                or await self._calls.pauses.has(burst.call.character)
                or await self._budget.out_of_tokens(author.id)
            ):
                return burst
        return backlog[-1] if backlog else None

    def _is_backlog(self, burst: Burst) -> bool:
        event = burst.call.event
        missed = event.order < self._accounts[event.message.account].caught_up
        return missed or self._clock.now() - event.message.at > BACKLOG_AFTER
