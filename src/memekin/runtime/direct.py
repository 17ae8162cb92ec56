"""A DM from the owner's own code or terminal. The caller waits, so nothing needs to be queued."""

import asyncio
import uuid
from dataclasses import dataclass
from weakref import WeakValueDictionary

from memekin.characters import Character
from memekin.core.errors import ModelError
from memekin.core.messages import Addressing, Message, Person, Room, Visibility
from memekin.core.text import checked_message
from memekin.memory.audience import Place
from memekin.runtime.calls import Grounds
from memekin.runtime.commands import parse_command
from memekin.runtime.exchanges import Exchange, member_turn, reply_turn, traces_of
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.sightings import Heard, gather
from memekin.runtime.traces import Outcome, Verdict
from memekin.runtime.turn import Cue

ACCOUNT = "local"


@dataclass(frozen=True, slots=True)
class Reply:
    character: str
    text: str
    """Empty if the character stayed silent."""
    reason: str
    """Why it answered, or why not."""


class DirectLine:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def say(self, character: Character, text: str, person: Person) -> Reply:
        room = Room(f"{ACCOUNT}:dm:{character.id}:{person.id}", Visibility.DIRECT)
        message = Message(
            id=f"{ACCOUNT}:{uuid.uuid4().hex}",
            account=ACCOUNT,
            room=room,
            author=person,
            text=checked_message(text),
            at=self._pipeline.clock.now(),
            addressing=Addressing.DIRECT,
        )
        async with self._locks.setdefault(room.id, asyncio.Lock()):
            (heard,) = gather([self._pipeline.inbox.receive(message)], [])
            text, exchange = await self._answer(character, heard)
            await self._pipeline.settle(exchange)
        return Reply(character.id, text, exchange.traces[0].verdict.reason)

    async def _answer(self, character: Character, heard: Heard) -> tuple[str, Exchange]:
        message, text = heard.message, ""
        if not message.text.strip():
            verdict = Verdict.silent("the message is empty")
        elif (command := parse_command(message.text)) is None:
            return await self._take_turn(character, heard)
        elif command.is_ours:
            text = await self._pipeline.commands.answer(command, message, [character.id])
            verdict = Verdict(outcome=Outcome.REPLIED, reason=f"the command /{command.name}")
        else:
            verdict = Verdict.silent("not a command of ours")
        return text, Exchange(traces=traces_of([heard], verdict))

    async def _take_turn(self, character: Character, heard: Heard) -> tuple[str, Exchange]:
        message, clock = heard.message, self._pipeline.clock
        place = Place.of(message.room, message.author.id)
        said = (member_turn(heard, place, (character.id,), clock.tick()),)
        cue = Cue(
            character=character,
            place=place,
            message=message,
            said=said,
            reason=Grounds.DIRECT,
            by_owner=True,
        )
        try:
            answer = await self._pipeline.turns.take(cue)
        except ModelError as error:
            verdict = Verdict.failed(error, character.id)
            await self._pipeline.settle(Exchange(traces=traces_of([heard], verdict), heard=said))
            raise
        reply = reply_turn(character, answer.text, place, said, answer.verdict, clock)
        traces = traces_of([heard], answer.verdict)
        return answer.text, Exchange(
            traces=traces, heard=said, reply=reply if answer.text else None
        )
