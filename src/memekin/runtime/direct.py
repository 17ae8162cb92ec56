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
    """With a user's first reply: the line that tells them that the characters remember.

    Reminders that have fallen due come here too.
    """
    picture: Attachment | None = None
    """A meme that comes with it, as a file's `name` and `data`."""


class DirectLine:
    """Only `from_the_owner` may its users set off the actions that are not for everyone."""

    def __init__(self, pipeline: Pipeline, *, from_the_owner: bool = False) -> None:
        self._from_the_owner = from_the_owner
        self._pipeline = pipeline
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def say(self, character: Character, text: str, person: Person) -> Reply:
        character = self._pipeline.answers.cast.get(character.id, character)
        async with self._locks.setdefault(f"{character.id}\n{person.id}", asyncio.Lock()):
            heard = self._heard(character, text, person)
            reply = await self._answer(character, heard)
            due = await self._errands(character, heard.message.room)
            return replace(reply, notice="\n".join(filter(None, (*due, reply.notice))))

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

    async def _answer(self, character: Character, heard: Heard) -> Reply:
        if not heard.message.text.strip():
            return await self._settled(character, heard, Verdict.silent("the message is empty"))
        if command := parse_command(heard.message.text):
            return await self._command(character, heard, command)
        return await self._turn(character, heard)

    async def _errands(self, character: Character, room: Room) -> list[str]:
        """Nothing can be sent here unasked, so what is due comes with the next reply."""
        errands, texts = self._pipeline.errands, []
        for errand in await errands.overdue() if character.actions else ():
            if errand.message.room.id == room.id:
                _, words, exchange = await errands.run(gather([errands.event_of(errand)], [])[0])
                await self._pipeline.settle(exchange)
                texts.append(words.remembered)
        return texts

    async def _command(self, character: Character, heard: Heard, command: Command) -> Reply:
        actions = self._pipeline.orders.action_commands
        menu = actions.menu_for([character.id])
        request = Request(command, heard.message, heard.events[0].order, [character], menu=menu)
        if command.name in actions.among([character.id]):
            said, exchange = await actions.answer(request, heard, by_owner=self._from_the_owner)
            await self._pipeline.settle(exchange)
            reason = exchange.traces[0].verdict.reason
            return Reply(character.id, said.text, reason, picture=said.file)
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
        cue = replace(
            self._cue(character, heard), reset=rules.reset, privileged=self._from_the_owner
        )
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
