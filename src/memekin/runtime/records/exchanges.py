"""Some messages and what came of them, as one record, so that a crash cannot leave half of it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import Field, InstanceOf

from memekin.characters import Character
from memekin.core.clock import Clock, microseconds
from memekin.core.messages import Action, Attachment, Button, Message, Part, Persona, VoiceNote
from memekin.core.platform import LONGEST_CAPTION
from memekin.core.reasons import Reason
from memekin.core.traits import Emotion
from memekin.emotion.mood import MoodUpdate
from memekin.memory.audience import Place
from memekin.memory.turns import StoredTurn, character_id
from memekin.runtime.records.action_log import Provenance
from memekin.runtime.records.events import Event
from memekin.runtime.records.room_state import ActiveCharacter, RoomActivity, ScheduledEvent
from memekin.runtime.records.splitting import split
from memekin.runtime.records.traces import Decision, Outcome, Trace
from memekin.store import IndexKeys, Table
from memekin.store.tables import stored_as

SENDERS_KEPT_FOR = timedelta(days=90)


@dataclass(frozen=True, slots=True, kw_only=True)
class SideEffects:
    """What an exchange leaves for the turns after it."""

    activity: Annotated[RoomActivity | None, stored_as("pulse")] = None
    active_character: Annotated[ActiveCharacter | None, stored_as("talk")] = None
    asking: ActiveCharacter | None = None
    next: Event | None = None
    later: ScheduledEvent | None = None
    obsolete: Annotated[tuple[str, ...], stored_as("moot")] = ()
    """The scheduled events that have lost their cause."""
    hook_calls: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Exchange:
    traces: tuple[Trace, ...]
    character: str = ""
    """Whose turn it was, if it came to one."""
    heard: tuple[StoredTurn, ...] = ()
    outcomes: tuple[StoredTurn, ...] = ()
    reply: StoredTurn | None = None
    mood_update: Annotated[MoodUpdate | None, stored_as("stirring")] = None
    is_serious: Annotated[bool, stored_as("in_earnest")] = False
    """The reply is no joke, and no other character is to make one of it."""
    side_effects: Annotated[SideEffects, stored_as("sequel")] = SideEffects()
    action_log: Annotated[str, stored_as("journal")] = ""
    scheduled_action: Annotated[str, stored_as("errand")] = ""
    """These two are the ids of records that are done with once it is settled."""
    account: str = ""
    parts: tuple[Part, ...] = ()
    sent: tuple[str, ...] = ()
    """The platform's id for each part that is done with; empty where it never gave one."""

    # A sender who waits for the answer is given these apart from its text.
    notice: str = ""
    picture_note: str = ""
    error: Annotated[InstanceOf[Exception] | None, Field(exclude=True)] = None

    @classmethod
    def of(cls, events: Iterable[Event], decision: Decision) -> Self:
        """One in which nothing is said or remembered."""
        return cls(traces=traces_of(events, decision))

    @property
    def id(self) -> str:
        return self.traces[0].event

    @property
    def turns(self) -> tuple[StoredTurn, ...]:
        reply = self.reply
        if reply and self.sent:
            reply = replace(reply, sent_as=tuple(filter(None, self.sent)))
        return (*self.heard, *self.outcomes, *filter(None, [reply]))

    def without_names(self) -> Self:
        return replace(self, traces=tuple(replace(trace, name="") for trace in self.traces))

    def undelivered(self, cause: str) -> Self:
        """A reply of which nobody saw a word is not remembered."""

        def failed(decision: Decision) -> Decision:
            kind = Reason.NOT_DELIVERED
            return replace(
                decision, outcome=Outcome.FAILED, kind=kind, reason=kind.says(cause=cause)
            )

        effects = self.side_effects
        return replace(
            self,
            traces=tuple(replace(t, decision=failed(t.decision)) for t in self.traces),
            reply=self.reply if self.sent else None,
            side_effects=SideEffects(
                activity=effects.activity, obsolete=effects.obsolete, hook_calls=effects.hook_calls
            ),
        )


@dataclass(frozen=True, slots=True)
class Sent:
    """Which character a platform's message came from."""

    id: str
    character: str
    turn: str
    at: datetime
    account: str = ""
    room: str = ""
    event: str = ""
    """The id of the trace that has its reason."""
    text: str = ""
    """Of a scheduled post that has no turn."""


def _index_keys(exchange: Exchange) -> IndexKeys:
    first = exchange.traces[0]
    people = {
        *(trace.person for trace in exchange.traces),
        *(exchange.reply.people if exchange.reply else ()),
    }
    tags = [("room", first.room), *(("person", person) for person in people)]
    return IndexKeys(exchange.id, first.order, tags)


OUTBOX = Table("outbox", Exchange, _index_keys)
SENT = Table(
    "sent",
    Sent,
    lambda s: IndexKeys(s.id, microseconds(s.at), [("room", s.room)], s.at + SENDERS_KEPT_FOR),
)


def traces_of(events: Iterable[Event], decision: Decision) -> tuple[Trace, ...]:
    """Chatter's have no name, since members are told that it goes after six hours."""
    return tuple(
        Trace.of(copy, decision, each.turn_id, _name_in(each) if decision.called else "")
        for each in events
        for copy in each.copies
    )


def _name_in(event: Event) -> str:
    """Only of a member who said something on a platform. A command leaves no name behind."""
    message = event.message
    is_said = message.action is Action.SAID and not (event.chat or event.internal or message.joined)
    is_a_command = message.from_a_menu or message.text.lstrip().startswith("/")
    return message.author.name if is_said and not (is_a_command or message.author.is_bot) else ""


def member_turn(
    event: Event, place: Place, hearers: tuple[str, ...], order: int, *, chatter: bool = False
) -> StoredTurn:
    message = event.message
    then = Place.of(replace(message.room, id=place.room), message.author.id)
    return StoredTurn(
        id=event.turn_id,
        room=place.room,
        audience=then.audience,
        heard_by=hearers,
        order=order,
        at=message.at,
        speaker_id=message.author.id,
        speaker=message.author.name,
        text=message.text,
        quotes=message.quote.id if message.quote else "",
        quoted_speaker=message.quote.author.id if message.quote else "",
        by_moderator=message.by_moderator,
        in_distress=event.in_distress,
        by_bot=message.author.is_bot,
        chatter=chatter,
        received=event.order,
        in_history=not message.from_a_menu,
    )


def reply_turn(
    character: Character,
    text: str,
    place: Place,
    said: Sequence[StoredTurn],
    provenance: Provenance,
    mood: Emotion,
    clock: Clock,
) -> StoredTurn:
    reply = StoredTurn(
        id=f"{said[0].id}/reply",
        room=place.room,
        audience=place.audience,
        heard_by=said[0].heard_by,
        order=clock.tick(),
        at=clock.now(),
        speaker_id=character_id(character.id),
        speaker=character.name,
        text=text,
        by_bot=True,
        answers=tuple(turn.key for turn in said),
        emotions=(mood,),
        draws_on=tuple(dict.fromkeys((*provenance.sources, *said[0].sources))),
        people=tuple(
            sorted({*(turn.speaker_id for turn in said), *said[0].people, *provenance.people})
        ),
        chatter=said[0].chatter,
    )
    return provenance.noted_on(reply, said)


def parts_of(
    text: str,
    message: Message,
    limit: int,
    persona: Persona | None,
    *,
    crowded: bool = False,
    file: Attachment | None = None,
    buttons: tuple[Button, ...] = (),
) -> tuple[Part, ...]:
    """A file goes with the last piece of text, or after it if that is too long for a caption.

    An internal event's empty message is not on the platform, so no part answers it.
    """
    pieces = list(split(text, limit))
    if file and (not pieces or len(split(pieces[-1], LONGEST_CAPTION)) > 1):
        pieces.append("")
    return tuple(
        Part(
            nonce=_nonce(message, number),
            room=message.room,
            text=piece,
            persona=persona,
            answers=message if message.text and (number == 0 or persona is None) else None,
            crowded=crowded,
            file=file if number == len(pieces) - 1 else None,
            buttons=buttons if number == len(pieces) - 1 else (),
        )
        for number, piece in enumerate(pieces)
    )


def reaction_to(message: Message, emoji: str) -> Part:
    return Part(_nonce(message, -1), message.room, "", answers=message, reaction=emoji)


def spoken_after(last: Part, message: Message, voice: VoiceNote) -> Part:
    return Part(_nonce(message, -2), message.room, "", last.persona, voice=voice)


def _nonce(message: Message, number: int) -> str:
    return hashlib.blake2b(f"{message.id}\n{number}".encode(), digest_size=12).hexdigest()
