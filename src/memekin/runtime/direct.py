"""A DM from the owner's own code or terminal. The caller waits, so nothing needs to be queued."""

import asyncio
import uuid
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from memekin.characters import Character
from memekin.core.errors import ModelError
from memekin.core.messages import Addressing, Attachment, Message, Person, Room, Visibility
from memekin.core.text import checked_message
from memekin.memory.audience import Place
from memekin.runtime.calls import Call, Grounds
from memekin.runtime.commands import Command, Request, parse_command
from memekin.runtime.cue import Answer, Cue
from memekin.runtime.exchanges import Exchange, traces_of
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.sightings import Heard, gather
from memekin.runtime.traces import Outcome, Verdict

ACCOUNT = "local"


@dataclass(frozen=True, slots=True)
class Reply:
    character: str
    text: str
    """Empty if the character stayed silent."""
    reason: str
    """Why it answered, or why not."""
    notice: str = ""
    """With a user's first reply: the line that tells them that the characters remember."""
    picture: Attachment | None = None
    """A meme that comes with it, as a file's `name` and `data`."""


class DirectLine:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def say(self, character: Character, text: str, person: Person) -> Reply:
        character = self._pipeline.answers.cast.get(character.id, character)
        async with self._locks.setdefault(f"{character.id}\n{person.id}", asyncio.Lock()):
            heard = self._heard(character, text, person)
            if not heard.message.text.strip():
                return await self._settled(character, heard, Verdict.silent("the message is empty"))
            if command := parse_command(heard.message.text):
                return await self._command(character, heard, command)
            return await self._turn(character, heard)

    def cue_for(self, character: Character, text: str, person: Person) -> Cue:
        """The cue that `say` would give. Nothing is stored."""
        return self._cue(character, self._heard(character, text, person))

    def _heard(self, character: Character, text: str, person: Person) -> Heard:
        message = Message(
            id=f"{ACCOUNT}:{uuid.uuid4().hex}",
            account=ACCOUNT,
            room=Room(f"{ACCOUNT}:dm:{character.id}:{person.id}", Visibility.DIRECT),
            author=person,
            text=checked_message(text),
            at=self._pipeline.clock.now(),
            addressing=Addressing.DIRECT,
        )
        return gather([self._pipeline.inbox.receive(message)], [])[0]

    def _cue(self, character: Character, heard: Heard) -> Cue:
        call = Call(character.id, Grounds.DIRECT, heard.events[0])
        place = Place.of(heard.message.room, heard.message.author.id)
        return self._pipeline.answers.cue(character, call, place, [heard], [(character.id,)])

    async def _command(self, character: Character, heard: Heard, command: Command) -> Reply:
        request = Request(command, heard.message, heard.events[0].order, [character])
        response = command.is_ours and await self._pipeline.orders.commands.answer(request)
        if not response:
            return await self._settled(character, heard, Verdict.silent("not a command of ours"))
        verdict = Verdict(outcome=Outcome.REPLIED, reason=f"the command /{command.name}")
        text = response.file.data.decode() if response.file else response.text
        return await self._settled(character, heard, verdict, text)

    async def _turn(self, character: Character, heard: Heard) -> Reply:
        answers, rules = (
            self._pipeline.answers,
            await self._pipeline.floor.rules.of(heard.message.room),
        )
        cue = replace(self._cue(character, heard), reset=rules.reset)
        try:
            answer = await answers.turns.take(cue)
        except ModelError as error:
            failure = Answer(Verdict.failed(error, character.id))
            await self._pipeline.settle(answers.exchange(cue, [heard], failure))
            raise
        exchange = answers.exchange(cue, [heard], answer)
        await self._pipeline.settle(exchange)
        words, notice = answer.words, await answers.notice_for(cue, exchange)
        text = words.text or words.note
        return Reply(character.id, text, answer.verdict.reason, notice, words.picture)

    async def _settled(
        self, character: Character, heard: Heard, verdict: Verdict, text: str = ""
    ) -> Reply:
        await self._pipeline.settle(Exchange(traces=traces_of([heard], verdict)))
        return Reply(character.id, text, verdict.reason)
