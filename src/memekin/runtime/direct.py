"""A DM from the owner's own code or terminal, or through the API."""

import asyncio
import hashlib
from dataclasses import replace
from weakref import WeakValueDictionary

from memekin.characters import Character
from memekin.core.messages import Person, Room, Visibility
from memekin.memory.audience import Place
from memekin.runtime.calls import Call, Grounds
from memekin.runtime.clerk import API, LOCAL, Clerk, Reply, Said
from memekin.runtime.cue import Cue
from memekin.runtime.pipeline import Pipeline
from memekin.runtime.sightings import Heard

__all__ = ["DirectLine", "Reply", "dm_of", "nameless"]


class DirectLine:
    """Only `from_the_owner` may its users set off the actions that are not for everyone."""

    def __init__(
        self, pipeline: Pipeline, account: str = LOCAL, *, from_the_owner: bool = False
    ) -> None:
        self._clerk = Clerk(pipeline, account, from_the_owner)
        self._pipeline = pipeline
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def say(self, character: Character, text: str, person: Person) -> Reply:
        return (await self.talk(character, text, person)).reply

    async def talk(self, character: Character, text: str, person: Person) -> Said:
        """As `say`, with the trace."""
        character, clerk = self._pipeline.answers.cast.get(character.id, character), self._clerk
        async with self._locks.setdefault(f"{character.id}\n{person.id}", asyncio.Lock()):
            heard = self._heard(character, text, person)
            said = await clerk.aside(heard, [character]) or await self._turn(character, heard)
            return await clerk.with_errands(said, heard, [character])

    def cue_for(self, character: Character, text: str, person: Person) -> Cue:
        """The cue that `say` would give. Nothing is stored."""
        return self._cue(character, self._heard(character, text, person))

    def _heard(self, character: Character, text: str, person: Person) -> Heard:
        return self._clerk.heard(dm_of(self._clerk.account, character.id, person), text, person)

    def _cue(self, character: Character, heard: Heard) -> Cue:
        call = Call(character.id, Grounds.DIRECT, heard.events[0])
        place = Place.of(heard.message.room, heard.message.author.id)
        return self._pipeline.answers.cue(character, call, place, [heard], [(character.id,)])

    async def _turn(self, character: Character, heard: Heard) -> Said:
        rules = await self._pipeline.floor.rules.of(heard.message.room)
        cue = replace(self._cue(character, heard), reset=rules.reset)
        return await self._clerk.told(cue, *await self._clerk.take(cue, heard))


def dm_of(account: str, character: str, person: Person) -> Room:
    whose = nameless(person) if account == API else person.id
    return Room(f"{account}:dm:{character}:{whose}", Visibility.DIRECT)


def nameless(person: Person) -> str:
    """For a room's id, which is shown to those who may not know what a key calls its users."""
    return hashlib.blake2b(person.id.encode(), digest_size=16).hexdigest()
