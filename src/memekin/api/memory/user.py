"""What a caller's user may do with their own memory, over REST and over MCP."""

import uuid
from dataclasses import dataclass, replace
from typing import Self

from memekin.api.auth.keys import Caller
from memekin.api.chat.talks import ApiChats
from memekin.api.errors import ApiError, bad_request
from memekin.api.memory.user_fields import Forgotten, RecalledMemories, RecalledMemory, Remembered
from memekin.characters import Cast, Character
from memekin.core.messages import Person
from memekin.memory.audience import Place, RecallContext
from memekin.memory.knowledge.knowledge import CurrentKnowledge
from memekin.memory.memory import Memory
from memekin.memory.recall import Hit
from memekin.memory.turns import Turn
from memekin.runtime.chat import PLAIN, ChatResult
from memekin.runtime.memory_access import recall_for, remember_in
from memekin.runtime.privacy.forgetting import Forgetting
from memekin.runtime.records.events import ChatOptions


@dataclass(frozen=True, slots=True)
class UserMemory:
    """One of a caller's users. Nothing here reaches what their own DMs could not hear."""

    cast: Cast
    forgetting: Forgetting
    knowledge: CurrentKnowledge
    memory: Memory
    talks: ApiChats
    caller: Caller
    user: str | None = None

    @property
    def person(self) -> Person:
        return self.caller.person(self.user)

    def of(self, user: str | None) -> Self:
        return replace(self, user=user)

    async def say(
        self, character: Character, text: str, options: ChatOptions = PLAIN
    ) -> ChatResult:
        return await self.talks.say(self.caller, character, text, self.user, options)

    def character(self, id: str) -> Character:
        return self.caller.character(self.cast, id)

    def place(self, character: Character) -> Place:
        return Place.of(self.talks.room_of(character.id, self.person), self.person.id)

    async def remember(self, character: str, text: str) -> Remembered:
        """Keep words as if the user had said them in their DM. No model is called."""
        hearer, person = self.character(character), self.person
        turn = Turn(
            id=f"local:{uuid.uuid4().hex}",
            speaker=person.name,
            speaker_id=person.id,
            text=text,
            at=self.memory.clock.now(),
        )
        if not await remember_in(self.memory, hearer, self.place(hearer), [turn]):
            message = "This user has opted out of being remembered. /optin in their chat undoes it."
            raise ApiError(409, "opted_out", message)
        return Remembered(id=turn.id)

    async def recall(self, character: str, query: str, limit: int) -> RecalledMemories:
        hearer = self.character(character)
        listener = RecallContext(hearer.id, self.place(hearer), self.person.id, hearer.memory)
        hits = await recall_for(self.memory, self.knowledge, listener, query, limit)
        return RecalledMemories(memories=[_as_recalled(hit) for hit in hits])

    async def forget(self, id: str | None, words: str | None, *, everything: bool) -> Forgotten:
        if (id is not None) + (words is not None) + everything != 1:
            raise bad_request("Give exactly one of `id`, `words` and `everything`.")
        if id is None:
            return Forgotten(erased=await self.forgetting.matching(None, self.person.id, words))
        if not (erased := await self.forgetting.own_turn(self.person.id, id)):
            message = "This user has no such memory. Recall gives their ids."
            raise ApiError(404, "not_found", message, param="id")
        return Forgotten(erased=erased)


def _as_recalled(hit: Hit) -> RecalledMemory:
    id_ = next(iter(hit.turn_ids), None)
    return RecalledMemory(
        id=id_, text=hit.text, speaker=hit.speaker, at=hit.at, outdated=hit.outdated
    )
