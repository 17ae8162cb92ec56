"""A message's way, from the inbox to the outbox and into memory."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass

from memekin.characters import Cast
from memekin.core.clock import Clock
from memekin.core.errors import NeedsOwner, StoreUnavailable
from memekin.core.messages import Message, Visibility
from memekin.core.tasks import report
from memekin.memory.audience import Place
from memekin.memory.memory import Memory
from memekin.runtime.accounts import Account
from memekin.runtime.calls import Call
from memekin.runtime.commands import Commands
from memekin.runtime.exchanges import Exchange, member_turn, parts_of, reply_turn, traces_of
from memekin.runtime.floor import Agenda, Burst, Floor, Order, Passed
from memekin.runtime.inbox import INBOX, Inbox
from memekin.runtime.outbox import OUTBOX, Outbox
from memekin.runtime.partners import Partners
from memekin.runtime.presence import typing_in
from memekin.runtime.sightings import gather
from memekin.runtime.traces import TRACES, Outcome, Verdict
from memekin.runtime.turn import Answer, Cue, Turns
from memekin.store import Store


@dataclass(frozen=True, slots=True, kw_only=True)
class Pipeline:
    """Every step can be repeated, so after a crash it simply starts again from the store."""

    accounts: Mapping[str, Account]
    cast: Cast
    clock: Clock
    commands: Commands
    floor: Floor
    inbox: Inbox
    memory: Memory
    outbox: Outbox
    partners: Partners
    store: Store
    turns: Turns

    async def serve(self, room: str) -> None:
        """Deal with everything that waits in one room."""
        held = await self._resume(room)
        while (agenda := await self._agenda(room, held)).passed or agenda.queue:
            match agenda.passed or agenda.queue[0]:
                case [*passed]:
                    exchange = await self._pass_over(passed)
                case Order() as order:
                    exchange = await self._carry_out(order)
                case Burst() as burst:
                    wait = (self.floor.due(burst) - self.clock.now()).total_seconds()
                    if wait > 0:
                        await self.clock.sleep(wait)
                        continue
                    exchange = await self._answer(burst, crowded=len(agenda.queue) > 1)
            if exchange.parts:
                await self.outbox.add(exchange)
            if not await self._finish(exchange):
                held.append(exchange)

    async def settle(self, exchange: Exchange) -> None:
        """Remember what was said, and leave only its traces in the queues' place."""
        await self.memory.record(exchange.turns)
        await self.store.write(
            *map(TRACES.put, exchange.traces),
            *(INBOX.delete(trace.event) for trace in exchange.traces),
            *([OUTBOX.delete(exchange.id)] if exchange.parts else []),
        )

    async def rooms_with_work(self) -> AsyncIterator[str]:
        for exchange in await self.outbox.unfinished():
            yield exchange.traces[0].room
        async for event in self.inbox.everything():
            if self._is_online(event.message.account):
                yield event.message.room.id

    async def _resume(self, room: str) -> list[Exchange]:
        """Finish what a crash interrupted, and return what must wait for its account."""
        return [each for each in await self.outbox.unfinished(room) if not await self._finish(each)]

    async def _agenda(self, room: str, held: Sequence[Exchange]) -> Agenda:
        traces = [trace for exchange in held for trace in exchange.traces]
        events = await self.inbox.waiting(room, self._is_online)
        events = await self.inbox.unrepeated(events, in_hand=traces)
        if events and self._others_may_see(events[0].message):
            traces += await self.inbox.earlier_sightings(events)
        return await self.floor.decide(gather(events, traces))

    async def _pass_over(self, passed: Sequence[Passed]) -> Exchange:
        for each in passed:
            await self._note_partner(each.call)
        place = await self._place(passed[0].heard.message)
        return Exchange(
            traces=tuple(t for each in passed for t in traces_of([each.heard], each.verdict)),
            heard=tuple(
                member_turn(p.heard, place, p.hearers, self.clock.tick(), chatter=not p.call)
                for p in passed
                if p.hearers
            ),
        )

    async def _carry_out(self, order: Order) -> Exchange:
        message = order.event.message
        account = self.accounts[message.account]
        text = await self.commands.answer(order.command, message, account.characters)
        verdict = Verdict(outcome=Outcome.REPLIED, reason=f"the command /{order.command.name}")
        return Exchange(
            traces=traces_of([order.heard], verdict),
            account=account.id,
            parts=parts_of(text, message, account.platform.text_limit, None),
        )

    async def _answer(self, burst: Burst, *, crowded: bool) -> Exchange:
        call, message = burst.call, burst.call.event.message
        account, character = self.accounts[message.account], self.cast[call.character]
        await self._note_partner(call)
        place = await self._place(message)
        said = tuple(
            member_turn(line, place, self.floor.hearers(line, character.id), self.clock.tick())
            for line in burst.lines
        )
        cue = Cue(
            character=character,
            place=place,
            message=message,
            said=said,
            reason=call.grounds,
            by_owner=account.settings is None,
        )
        with typing_in(message.room, account.platform):
            answer = await self._take_turn(cue)
        verdict, limit = answer.verdict, account.platform.text_limit
        crowded = (crowded or answer.crowded) and message.room.visibility is not Visibility.DIRECT
        reply = reply_turn(character, answer.text, place, said, verdict, self.clock)
        return Exchange(
            traces=traces_of(burst.lines, verdict),
            heard=said,
            reply=reply if verdict.outcome is Outcome.REPLIED else None,
            account=account.id,
            parts=parts_of(answer.text, message, limit, character.persona, crowded=crowded),
        )

    async def _take_turn(self, cue: Cue) -> Answer:
        try:
            return await self.turns.take(cue)
        except StoreUnavailable:
            raise
        except Exception as error:  # noqa: BLE001 - one turn never blocks its room
            report(f"{cue.character.name}'s turn", error)
            return Answer(Verdict.failed(error, cue.character.id))

    async def _finish(self, exchange: Exchange) -> bool:
        """Send and settle an exchange. False if that must wait for the account."""
        if len(exchange.sent) < len(exchange.parts):
            if not self._is_online(exchange.account):
                return False
            account = self.accounts[exchange.account]
            try:
                exchange = await self.outbox.deliver(exchange, account)
            except NeedsOwner as error:
                report(f"a reply that is kept for {account.id}", error)
                return False
        await self.settle(exchange)
        return True

    async def _note_partner(self, call: Call | None) -> None:
        if call and call.switches_partner:
            await self.partners.choose(call.event.message, call.character)

    async def _place(self, message: Message) -> Place:
        return await self.memory.rooms.place(message.room, message.author.id)

    def _is_online(self, account: str) -> bool:
        return account in self.accounts and self.accounts[account].online_since is not None

    def _others_may_see(self, message: Message) -> bool:
        return len(self.accounts) > 1 and message.room.visibility is not Visibility.DIRECT
