"""From each item on a room's agenda to the exchange that comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memekin.characters import Cast, Character
from memekin.core.clock import Clock
from memekin.core.errors import StoreUnavailable
from memekin.core.messages import Message, Picture, Visibility
from memekin.core.tasks import report
from memekin.memory.audience import Place
from memekin.memory.memory import Memory
from memekin.runtime.accounts import Account
from memekin.runtime.calls import Call
from memekin.runtime.commands import Commands, Request
from memekin.runtime.cue import Answer, Cue
from memekin.runtime.exchanges import Exchange, member_turn, parts_of, reply_turn, traces_of
from memekin.runtime.floor import Burst, Floor, Order, Passed
from memekin.runtime.partners import Partners
from memekin.runtime.sightings import Heard
from memekin.runtime.traces import Outcome, Verdict
from memekin.runtime.turn import Turns


@dataclass(frozen=True, slots=True, kw_only=True)
class Answers:
    accounts: Mapping[str, Account]
    cast: Cast
    clock: Clock
    commands: Commands
    floor: Floor
    memory: Memory
    notice: str
    partners: Partners
    turns: Turns

    async def to_silence(self, passed: Sequence[Passed]) -> Exchange:
        for each in passed:
            await self._note_partner(each.call)
        place = await self._place(passed[0].heard.message)
        return Exchange(
            traces=tuple(t for each in passed for t in traces_of([each.heard], each.verdict)),
            heard=tuple(
                member_turn(
                    p.heard, place, p.hearers, self.clock.tick(), chatter=not self._lasts(p.call)
                )
                for p in passed
                if p.hearers
            ),
        )

    async def to_command(self, order: Order) -> Exchange:
        message = order.event.message
        account = self.accounts[message.account]
        present = [self.cast[id_] for id_ in account.characters if id_ in self.cast]
        request = Request(order.command, message, order.event.order, present, account.platform)
        if not (response := await self.commands.answer(request)):
            verdict = Verdict.silent("too many commands in a minute")
            return Exchange(traces=traces_of([order.heard], verdict))
        verdict = Verdict(outcome=Outcome.REPLIED, reason=f"the command /{order.command.name}")
        limit = account.platform.text_limit
        parts = parts_of(
            response.text, message, limit, None, file=response.file, buttons=response.buttons
        )
        return Exchange(traces=traces_of([order.heard], verdict), account=account.id, parts=parts)

    async def to_burst(self, burst: Burst, *, crowded: bool) -> Exchange | None:
        """None if it must be redone: its character, or something that it drew on, has gone."""
        call, message = burst.call, burst.call.event.message
        account = self.accounts[message.account]
        if (character := self.cast.get(call.character)) is None:
            return None
        await self._note_partner(call)
        hearers = [self.floor.hearers(line, character.id) for line in burst.lines]
        cue = self.cue(character, call, await self._place(message), burst.lines, hearers, account)
        answer = await self._take_turn(cue)
        exchange = self.exchange(cue, burst.lines, answer)
        if revoked := await self.memory.eraser.revoked(exchange.turns, or_unwanted=False):
            forgotten = Exchange(traces=traces_of(burst.lines, Verdict.silent("forgotten")))
            return forgotten if cue.said[-1].key in revoked else None
        words, notice = answer.words, await self.notice_for(cue, exchange)
        crowded = (crowded or answer.crowded) and message.room.visibility is not Visibility.DIRECT
        parts = parts_of(
            "\n\n".join(filter(None, (words.text, notice))),
            message,
            account.platform.text_limit,
            character.persona_in(answer.face),
            crowded=crowded,
            file=words.picture,
        )
        return replace(exchange, account=account.id, parts=parts)

    def cue(
        self,
        character: Character,
        call: Call,
        place: Place,
        lines: Sequence[Heard],
        hearers: Sequence[tuple[str, ...]],
        account: Account | None = None,
    ) -> Cue:
        said = [
            member_turn(
                line, place, heard_by, self.clock.tick(), chatter=not character.memory.lasting
            )
            for line, heard_by in zip(lines, hearers, strict=True)
        ]
        return Cue(
            character=character,
            place=place,
            message=call.event.message,
            said=said,
            reason=call.grounds,
            by_owner=account is None or account.is_owners,
            platform=account.platform if account else None,
            pictures=[_pictures_in(line, call.event.message.account) for line in lines],
            quote=call.event.message.quote,
        )

    def exchange(self, cue: Cue, lines: Sequence[Heard], answer: Answer) -> Exchange:
        perceived, text = answer.perceived or cue.said, answer.words.remembered
        said = tuple(replace(turn, chatter=turn.chatter or answer.fleeting) for turn in perceived)
        reply = reply_turn(
            cue.character, text, cue.place, said, answer.basis, answer.mood, self.clock
        )
        replied = answer.verdict.outcome is Outcome.REPLIED
        return Exchange(
            traces=traces_of(lines, answer.verdict),
            heard=said,
            reply=reply if replied else None,
            stirring=answer.stirring,
        )

    async def notice_for(self, cue: Cue, exchange: Exchange) -> str:
        """The line that says that the characters remember, if this is the author's first reply."""
        author = cue.message.author
        due = self.notice and exchange.reply and not (exchange.reply.chatter or author.is_bot)
        first = due and await self.memory.members.first_notice(author.id, cue.message.id)
        return self.notice if first else ""

    async def _take_turn(self, cue: Cue) -> Answer:
        try:
            return await self.turns.take(cue)
        except StoreUnavailable:
            raise
        except Exception as error:  # noqa: BLE001 - one turn never blocks its room
            report(f"{cue.character.name}'s turn", error)
            return Answer(Verdict.failed(error, cue.character.id))

    def _lasts(self, call: Call | None) -> bool:
        character = self.cast.get(call.character) if call else None
        return character is not None and character.memory.lasting

    async def _note_partner(self, call: Call | None) -> None:
        if call and call.switches_partner:
            await self.partners.choose(call.event.message, call.character)

    async def _place(self, message: Message) -> Place:
        return await self.memory.rooms.place(message.room, message.author.id)


def _pictures_in(line: Heard, account: str) -> tuple[Picture, ...]:
    """Only the account that saw a picture can fetch it."""
    return next((e.message.pictures for e in line.events if e.message.account == account), ())
