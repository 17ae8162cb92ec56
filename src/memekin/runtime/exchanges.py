"""Some messages and what came of them, as one record, so that a crash cannot leave half of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from memekin.characters import Character
from memekin.core.clock import Clock
from memekin.core.messages import Attachment, Button, Message, Part, Persona
from memekin.core.platform import LONGEST_CAPTION
from memekin.core.temperaments import Emotion
from memekin.emotion.moods import Stirring
from memekin.memory.audience import Place
from memekin.memory.turns import StoredTurn, character_id
from memekin.runtime.prompt import Basis
from memekin.runtime.sightings import Heard
from memekin.runtime.splitting import split
from memekin.runtime.traces import Outcome, Trace, Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Exchange:
    traces: tuple[Trace, ...]
    heard: tuple[StoredTurn, ...] = ()
    reply: StoredTurn | None = None
    stirring: Stirring | None = None
    account: str = ""
    parts: tuple[Part, ...] = ()
    sent: tuple[str, ...] = ()
    """The platform's id for each part that is done with; empty where it never gave one."""

    @property
    def id(self) -> str:
        return self.traces[0].event

    @property
    def turns(self) -> tuple[StoredTurn, ...]:
        return (*self.heard, self.reply) if self.reply else self.heard

    def undelivered(self, reason: str) -> Self:
        """A reply of which nobody saw a word is not remembered."""
        traces = tuple(
            replace(t, verdict=replace(t.verdict, outcome=Outcome.FAILED, reason=reason))
            for t in self.traces
        )
        return replace(self, traces=traces, reply=self.reply if self.sent else None)


def traces_of(lines: Sequence[Heard], verdict: Verdict) -> tuple[Trace, ...]:
    return tuple(Trace.of(event, verdict, line.id) for line in lines for event in line.events)


def member_turn(
    heard: Heard, place: Place, hearers: tuple[str, ...], order: int, *, chatter: bool = False
) -> StoredTurn:
    message = heard.message
    then = Place.of(replace(message.room, id=place.room), message.author.id)
    return StoredTurn(
        id=heard.id,
        room=place.room,
        audience=then.audience,
        heard_by=hearers,
        order=order,
        at=message.at,
        speaker_id=message.author.id,
        speaker=message.author.name,
        text=message.text,
        by_bot=message.author.is_bot,
        chatter=chatter,
        received=heard.events[0].order,
    )


def reply_turn(
    character: Character,
    text: str,
    place: Place,
    said: Sequence[StoredTurn],
    basis: Basis,
    mood: Emotion,
    clock: Clock,
) -> StoredTurn:
    return StoredTurn(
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
        draws_on=basis.sources,
        people=tuple(sorted({said[0].speaker_id, *basis.people})),
        chatter=said[0].chatter,
    )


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
    """A file goes with the last piece of text, or after it if that is too long for a caption."""
    pieces = list(split(text, limit))
    if file and (not pieces or len(split(pieces[-1], LONGEST_CAPTION)) > 1):
        pieces.append("")
    return tuple(
        Part(
            nonce=hashlib.blake2b(f"{message.id}\n{number}".encode(), digest_size=12).hexdigest(),
            room=message.room,
            text=piece,
            persona=persona,
            answers=message if number == 0 or persona is None else None,
            crowded=crowded,
            file=file if number == len(pieces) - 1 else None,
            buttons=buttons if number == len(pieces) - 1 else (),
        )
        for number, piece in enumerate(pieces)
    )
