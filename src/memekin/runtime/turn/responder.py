"""From each of a room's calls to the exchange that comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from memekin.characters import Cast
from memekin.core.clock import Clock, until_stored
from memekin.core.errors import StoreUnavailable
from memekin.core.messages import Visibility
from memekin.core.reasons import Reason
from memekin.core.tasks import report
from memekin.languages import tr
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, character_id, turn_key
from memekin.runtime.accounts import Account
from memekin.runtime.commands.retry import RetryCommand
from memekin.runtime.direct_platform import Typing
from memekin.runtime.floor.steps import Call, Reaction, RoomState, SkippedMessage, events_of
from memekin.runtime.floor.triggers import switches_character
from memekin.runtime.prompt.text import Labels, spoken_to
from memekin.runtime.records.action_log import Provenance
from memekin.runtime.records.events import INBOX, Event
from memekin.runtime.records.exchanges import (
    Exchange,
    member_turn,
    parts_of,
    reaction_to,
    reply_turn,
    spoken_after,
    traces_of,
)
from memekin.runtime.records.room_state import ActiveCharacters
from memekin.runtime.records.traces import Decision, Outcome
from memekin.runtime.records.turns import TurnRequest, TurnResult
from memekin.runtime.tools.polls import poll_parts
from memekin.runtime.tools.results import outcome_turns, with_mention
from memekin.runtime.turn.guards import Guards
from memekin.runtime.turn.requests import ObsoleteEvent, TurnRequests
from memekin.runtime.turn.turn import TurnTaker
from memekin.runtime.turn.welcoming import Welcome
from memekin.safety.screen import Screen
from memekin.store import Store

CROWDED_FOR = timedelta(minutes=5)


@dataclass(frozen=True, slots=True, kw_only=True)
class Responder:
    accounts: Mapping[str, Account]
    active_characters: ActiveCharacters
    cast: Cast
    clock: Clock
    guards: Guards
    memory: Memory
    notice: str
    requests: TurnRequests
    retry: RetryCommand
    screen: Screen
    store: Store
    turns: TurnTaker

    async def to_call(self, call: Call, room: RoomState) -> Exchange | None:
        """None if it must be redone: its character, or something that it drew on, has gone."""
        try:
            if (request := await self.requests.of(call, room)) is None:
                return None
        except ObsoleteEvent as obsolete:
            return Exchange.of(call.lines, Decision.silent(obsolete.reason).by(call.character))
        if call.kind is Reason.WELCOME:
            welcome = await Welcome.of(request, call.lines, self.memory.members, self.screen)
            result = welcome.finished(await self._take_turn(welcome.request))
            return await self._exchange(welcome.request, result, call, call.lines)
        await self._note_choice(call)
        self.accounts[request.message.account].tell_sender(call.event, Typing(call.character))
        if shared := await self._shared(request, call, room):
            result = await self._take_turn(shared)
            if result.decision.outcome is Outcome.REPLIED:  # else each call gets its own outcome
                return await self._to_several(shared, result, call)
        exchange = await self._exchange(request, await self._take_turn(request), call, call.lines)
        if exchange and exchange.reply and call.kind is Reason.RETRY:
            make_way = partial(self.retry.make_way, exchange.reply.key, request.message.room)
            await until_stored(self.clock, make_way)
        return exchange

    async def to_skipped(self, skipped: Sequence[SkippedMessage], room: RoomState) -> Exchange:
        message, heard = skipped[0].event.message, []
        traces = [trace for each in skipped for trace in traces_of([each.event], each.decision)]
        place = await self.memory.rooms.place(message.room, message.author.id)
        for each in skipped:
            await self._note_choice(each.call)
            if each.hearers:
                order, chatter = self.clock.tick(), not self._lasts(each, room)
                turn = member_turn(each.event, place, each.hearers, order, chatter=chatter)
                said = each.event.message
                note = said.recording if each.event.listened is None else None
                if said.pictures or note:
                    turn = replace(turn, unseen=said.pictures, unheard=note, account=said.account)
                heard.append(turn)
        return Exchange(traces=tuple(traces), heard=tuple(heard))

    async def to_reaction(self, reaction: Reaction, room: RoomState) -> Exchange:
        event = reaction.skipped.event
        part = reaction_to((event.copy_for(reaction.account) or event).message, reaction.emoji)
        exchange = await self.to_skipped([reaction.skipped], room)
        return replace(exchange, account=reaction.account, parts=(part,))

    async def _take_turn(self, request: TurnRequest) -> TurnResult:
        try:
            return await self.turns.take(request)
        except StoreUnavailable:
            raise
        except Exception as error:  # noqa: BLE001 - one turn never blocks its room
            if not request.chat:
                report(f"{request.character.name}'s turn", error)
            return TurnResult(decision=Decision.failed(error, request.character.id), error=error)

    async def _shared(
        self, request: TurnRequest, call: Call, room: RoomState
    ) -> TurnRequest | None:
        """The request with the other calls that its reply can answer, if there are any."""
        if not (call.others and await self.guards.may_share_a_reply(request)):
            return None
        said = [*request.said]
        for other in call.others:
            theirs = await self.requests.of(other, room)
            if theirs and await self.guards.may_share_a_reply(theirs):
                said += theirs.said
        if len(said) == len(request.said):
            return None
        said = [replace(t, order=self.clock.tick()) for t in sorted(said, key=lambda t: t.received)]
        return replace(request, said=said, pictures=(), quote=None)

    async def _to_several(
        self, request: TurnRequest, result: TurnResult, call: Call
    ) -> Exchange | None:
        """A reply that names some callers leaves the rest for the next. One that names none is
        for them all, and is given their names.
        """
        labels = Labels({character_id(request.character.id): request.character.name})
        names = {id_: labels.of(id_, name) for id_, name in request.callers.items()}
        text, found = result.text, spoken_to(result.text, names.values())
        if not (named := {id_ for id_, name in names.items() if name in found}):
            named = set(names)
            screen = partial(self.screen.passed, supplied=(), banned=())
            shown = [(await screen(name))[0] or tr("Someone") for name in names.values()]
            text = f"{', '.join(shown)}: {text}" if shown[1:] else text
        said = [turn for turn in request.said if turn.speaker_id in named]
        by_id = {line.turn_id: line for line in events_of(call)}
        lines, message = [by_id[turn.id] for turn in said], request.message
        if message.author.id not in named:
            message = (lines[0].copy_for(message.account) or lines[0]).message
        provenance = result.provenance | Provenance(people=tuple(names))
        result = replace(result, text=text, provenance=provenance, said=said)
        return await self._exchange(
            replace(request, message=message, said=said), result, call, lines
        )

    async def _exchange(
        self, request: TurnRequest, result: TurnResult, call: Call, lines: Sequence[Event]
    ) -> Exchange | None:
        """None if what came about meanwhile has outdated the result."""
        exchange = await self._remembering(request, result, lines)
        waiting = {copy.id for line in lines for copy in line.copies}
        revoked = await self.memory.eraser.revoked(exchange.turns, or_unwanted=False)
        if await self.store.present(INBOX, waiting) != waiting:  # as after its author's /forget
            return None
        if revoked:
            keys = {line.id: turn_key(request.place.room, line.turn_id) for line in lines}
            gone = [line for line in lines if request.internal or keys[line.id] in revoked]
            return Exchange.of(gone, Decision.silent(Reason.FORGOTTEN)) if gone else None
        is_playful = exchange.reply and not (result.is_serious or result.action_results)
        if is_playful and await self.guards.is_gentle_with(request):
            return None
        return await self._with_parts(exchange, request, result, call)

    async def _remembering(
        self, request: TurnRequest, result: TurnResult, lines: Sequence[Event]
    ) -> Exchange:
        """The exchange, with all that memory is to keep of it."""
        chat, character = request.chat, request.character
        decision = result.decision.by(character.id)
        if chat and chat.off_the_record:
            return Exchange.of(lines, decision)
        replied, ran = decision.outcome is Outcome.REPLIED, result.action_results
        is_transient = result.is_transient or (request.is_unasked and not (replied or ran))
        said = [
            replace(t, chatter=True) if is_transient else t for t in result.said or request.said
        ]
        text, provenance, mood = result.remembered, result.provenance, decision.mood or "neutral"
        outcomes = outcome_turns(ran, request, said, provenance, self.clock, text) if ran else ()
        reply = reply_turn(character, text, request.place, said, provenance, mood, self.clock)
        if chat and chat.earlier:  # sources that were never stored would seem erased
            reply = replace(reply, draws_on=(), talk_from=0)
        # A message that is sent again has had its effect on the mood.
        is_a_repeat = chat and chat.id and await self.store.present(TURNS, [reply.key])
        keys = tuple(turn.key for turn in (*said, *outcomes, *[reply] * replied))
        return Exchange(
            traces=traces_of(lines, replace(decision, turns=keys)),
            character=character.id,
            heard=() if request.internal else tuple(said),
            outcomes=outcomes,
            reply=reply if replied else None,
            action_log=request.said[0].key if ran else "",
            mood_update=None if is_a_repeat else result.mood_update,
            is_serious=result.is_serious,
        )

    async def _with_parts(
        self, exchange: Exchange, request: TurnRequest, result: TurnResult, call: Call
    ) -> Exchange:
        message, account = request.message, self.accounts[request.message.account]
        text, notice = _addressed(result.text, request), await self._notice(request, exchange)
        is_crowded = call.is_one_of_many or result.decision.limited_until or _is_crowded(request)
        parts = parts_of(
            text if request.chat else "\n\n".join(filter(None, (text, notice))),
            message,
            account.platform.text_limit,
            request.character.persona_in(result.face),
            crowded=bool(is_crowded) and message.room.visibility is not Visibility.DIRECT,
            file=result.picture,
        )
        if ran := result.action_results:
            parts = with_mention(parts, ran, message, account.platform.text_limit)
        if result.voice:
            parts += (spoken_after(parts[-1], message, result.voice),)
        parts += poll_parts(ran, message)
        if result.reaction:
            parts += (reaction_to(message, result.reaction),)
        exchange = replace(exchange, account=account.id, parts=parts)
        if request.chat:
            return replace(exchange, notice=notice, picture_note=result.note, error=result.error)
        return exchange

    async def _notice(self, request: TurnRequest, exchange: Exchange) -> str:
        """The line that says that the characters remember, if it is a caller's first reply."""
        is_chatter = any(turn.chatter for turn in exchange.heard or request.said)
        is_kept = exchange.reply and not (is_chatter or request.message.author.is_bot)
        if not (self.notice and is_kept and request.rules.says_fixed_lines):
            return ""
        first_notice, id_ = self.memory.members.first_notice, request.message.id
        asking = (partial(first_notice, person, id_) for person in request.callers)
        # Giving up here would have the model paid for the same reply again.
        return tr(self.notice) * any([await until_stored(self.clock, ask) for ask in asking])

    def _lasts(self, skipped: SkippedMessage, room: RoomState) -> bool:
        message, chat = skipped.event.message, skipped.event.chat
        is_heard = room.settings.mode.remembers_chatter and not message.author.is_bot
        if chat and chat.from_a_stranger:
            return False
        if skipped.call:
            keepers: Sequence[str] = [skipped.call.character]
        else:
            keepers = skipped.hearers if is_heard and not skipped.event.in_distress else ()
        return any(id_ in self.cast and self.cast[id_].memory.lasting for id_ in keepers)

    async def _note_choice(self, call: Call | None) -> None:
        if call and switches_character(call):
            await self.active_characters.choose(call.event.message, call.character)


def _is_crowded(request: TurnRequest) -> bool:
    since, asker = request.message.at - CROWDED_FOR, request.message.author.id
    return any(t.at > since and not t.answers and t.speaker_id != asker for t in request.window)


def _addressed(text: str, request: TurnRequest) -> str:
    """In a group, a follow-up comes out of the blue, so it must say whom it is for."""
    if not text or request.kind is not Reason.FOLLOW_UP or request.place.owner:
        return text
    name = Labels({}).of(request.message.author.id, request.message.author.name)
    return text if name.casefold() in text.casefold() else f"{name}, {text}"
