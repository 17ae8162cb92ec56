"""From a call on the floor to the request for a character's turn."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memekin.characters import Cast
from memekin.core.clock import Clock
from memekin.core.messages import Message, Person, Picture, Quote
from memekin.core.platform import platform_of
from memekin.core.reasons import Reason
from memekin.memory.audience import Place
from memekin.memory.facts.plans import plan_of
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, StoredTurn, character_id, turn_key
from memekin.runtime.accounts import Account
from memekin.runtime.floor.policy import RoomPresence
from memekin.runtime.floor.steps import Call, RoomState
from memekin.runtime.prompt.text import Labels, quoted_within
from memekin.runtime.records.events import Event, InternalEvent, InternalKind
from memekin.runtime.records.exchanges import SENT, Sent, member_turn
from memekin.runtime.records.official_facts import OfficialFacts
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.data import zone_of
from memekin.schedule.zones import zone_named
from memekin.store import Store

MOST_COMPANY = 6
REVIVAL = "The chat has gone quiet. Ask everyone one short, fun question{about}, in your own voice."
FOLLOW_UP = (
    "A while ago {name} told you: {words}\n"
    "That is over now. In your own voice, ask {name} one short question: {question}"
)
HOW_IT_WENT = "how did it go? Ask in the language of those words."
SPOKEN = "They said this aloud, in a voice note. A word or a name may have been misheard."
UNHEARD = "You could not listen to the voice note. If it matters, say so. Do not guess its words."
QUOTED_TOKENS = 60


class ObsoleteEvent(Exception):
    """An internal event has lost its cause."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnRequests:
    accounts: Mapping[str, Account]
    cast: Cast
    clock: Clock
    memory: Memory
    official_facts: OfficialFacts
    presence: RoomPresence
    store: Store
    timezone: str

    async def of(self, call: Call, room: RoomState) -> TurnRequest | None:
        """None if its character has gone. Raises `ObsoleteEvent`. Nothing is stored."""
        message, chat = call.event.message, call.event.chat
        if call.character not in self.cast:
            return None
        account = self.accounts[message.account]
        character = self.cast.beside(call.character, account.characters)
        place = await self.memory.rooms.place(message.room, message.author.id)
        is_chatter = not character.memory.lasting or bool(chat and chat.from_a_stranger)
        said = [
            member_turn(
                line,
                place,
                self.presence.hearers(line, room.settings, character.id),
                self.clock.tick(),
                chatter=is_chatter,
            )
            for line in call.lines
        ]
        request = TurnRequest(
            character=character,
            place=place,
            message=message,
            said=said,
            kind=call.kind,
            reason=call.reason,
            platform=account.platform,
            reset=room.settings.reset,
            pictures=[_pictures_in(line, account.id) for line in call.lines],
            quote=message.quote and await self._by_its_character(message.quote),
            chat=chat,
            by_owner=account.is_owners,
            privileged=chat.privileged if chat else account.is_owners and not call.event.internal,
            words_only=bool(chat and chat.off_the_record) or await self._has_acted(call, said[0]),
        )
        if any(line.listened is not None for line in call.lines):
            request = _after_listening(request, call.lines)
        if call.event.internal:
            request = await self._from_within(request, call.event.internal)
        if company := self._company(request, room):
            request = replace(request, company=company)
        return await self.with_surroundings(request)

    async def with_surroundings(self, request: TurnRequest) -> TurnRequest:
        """With the time, the place and the talk so far."""
        keys, room = {request.reply_key, *(turn.key for turn in request.said)}, request.message.room
        earlier = request.chat.earlier if request.chat else ()
        turns = (*earlier, *await self.memory.latest(request.place))
        own_zone = request.place.owner and await zone_of(self.store, request.place.owner)
        return replace(
            request,
            window=[turn for turn in turns if turn.key not in keys],
            now=self.clock.now().astimezone(own_zone or zone_named(self.timezone)),
            has_set_zone=bool(own_zone),
            room_details=await self.memory.rooms.details_of(room),
            official_facts=await self.official_facts.of(room),
        )

    async def _by_its_character(self, quote: Quote) -> Quote:
        """A platform names the bot as the author, whichever character spoke through it."""
        sent = await self.store.get(SENT, quote.id) if quote.author.is_bot else None
        if sent and (character := self.cast.get(sent.character)):
            author = Person(character_id(character.id), character.name, is_bot=True)
            text = quote.text.removeprefix(f"{character.name}: ")
            if quote.recording and (spoken := await self.store.get(TURNS, sent.turn)):
                text = spoken.text
            return replace(quote, author=author, text=text or await self._posted_on_x(sent))
        return quote

    async def _posted_on_x(self, sent: Sent) -> str:
        """X bills for reading a post, and anybody can see one, so its words come from here."""
        if platform_of(sent.account) != "x":
            return ""
        turn = await self.store.get(TURNS, sent.turn) if sent.turn else None
        return turn.text if turn else sent.text

    async def _has_acted(self, call: Call, said: StoredTurn) -> bool:
        """A message that its sender sends again sets off no action a second time."""
        is_named = call.event.chat and call.event.chat.id
        return bool(is_named and await self.store.present(TURNS, [f"{said.key}/outcome/0"]))

    async def _from_within(self, request: TurnRequest, internal: InternalEvent) -> TurnRequest:
        """Its message is empty. What it answers is in memory, or it is told what to write."""
        request, (empty,) = replace(request, internal=internal), request.said
        if internal.kind is InternalKind.REVIVAL:
            topic = random.Random(request.message.id).choice(request.character.topics or [""])
            task = REVIVAL.format(about=topic and f" about {topic}")
            return replace(request, said=[replace(empty, chatter=False)], task=task)
        stored = await self.store.get_many(TURNS, internal.turns)
        said = [
            replace(stored[key], heard_by=tuple(sorted({*stored[key].heard_by, *empty.heard_by})))
            for key in internal.turns
            if key in stored
        ]
        if not said or said[0].audience not in request.place.audiences:
            raise ObsoleteEvent(Reason.NOT_REMEMBERED)
        # The reply then goes wherever they go, even if they are erased while it is written.
        said[0] = replace(said[0], draws_on=(*said[0].draws_on, *stored))
        if internal.kind is InternalKind.FOLLOW_UP:
            task = await self._following_up(said[0])
            return replace(request, said=[replace(said[0], id=request.message.id)], task=task)
        quote = await self._quoted_by(said[0], request.place)
        return replace(request, said=said, pictures=(), quote=quote)

    async def _quoted_by(self, turn: StoredTurn, place: Place) -> Quote | None:
        """As far as it is remembered."""
        if not turn.quotes:
            return None
        sent = await self.store.get(SENT, turn.quotes)
        quoted = await self.store.get(
            TURNS, sent.turn if sent else turn_key(turn.room, turn.quotes)
        )
        if quoted is None or quoted.audience not in place.audiences:
            return None
        return Quote(turn.quotes, Person(quoted.speaker_id, quoted.speaker), quoted.text)

    async def _following_up(self, told: StoredTurn) -> str:
        if (plan := await plan_of(told, zone_named(self.timezone), self.memory.vectors)) is None:
            raise ObsoleteEvent(Reason.PLAN_EDITED)
        if any(each.opted_out for each in await self.memory.members.accounts_of(told.speaker_id)):
            raise ObsoleteEvent(Reason.OPTED_OUT)
        return FOLLOW_UP.format(
            name=Labels({}).of(told.speaker_id, told.speaker),
            words=quoted_within(told.text, QUOTED_TOKENS),
            question=f"how did the {Labels({}).of('', plan.what)} go?"
            if plan.what
            else HOW_IT_WENT,
        )

    def _company(self, request: TurnRequest, room: RoomState) -> tuple[str, ...]:
        if not (room.activity and room.activity.may_join_in):
            return ()
        ids = (id_ for id_ in request.said[0].heard_by if id_ != request.character.id)
        return tuple(each.name for each in map(self.cast.get, ids) if each)[:MOST_COMPANY]


def _after_listening(request: TurnRequest, lines: Sequence[Event]) -> TurnRequest:
    problem = next((Reason[line.listened] for line in lines if line.listened), None)
    notes = (line.message.recording for line in lines if line.listened == "")
    is_spoken, reason = any(note and note.is_own for note in notes), request.reason
    if problem:
        reason = f"{reason or request.kind.says()}; {problem.says()}"
    return replace(
        request,
        reason=reason,
        is_spoken=is_spoken,
        unheard=problem,
        needs_its_note=all(line.listened and _rests_on_a_note(line.message) for line in lines),
        hints=(*request.hints, *[SPOKEN] * is_spoken, *[UNHEARD] * bool(problem)),
    )


def _rests_on_a_note(message: Message) -> bool:
    if note := message.recording:
        return message.text.strip() == note.label
    return bool(message.quote and message.quote.recording)


def _pictures_in(line: Event, account: str) -> tuple[Picture, ...]:
    """Only the account that saw a picture can fetch it."""
    copy = line.copy_for(account)
    return copy.message.pictures if copy else ()
