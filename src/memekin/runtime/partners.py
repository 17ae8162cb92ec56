"""Whom each person is talking to, where several characters share an account."""

from dataclasses import dataclass

from memekin.core.messages import Message
from memekin.store import Filing, Store, Table


@dataclass(frozen=True, slots=True)
class Partner:
    room: str
    person: str
    character: str

    @property
    def id(self) -> str:
        return _id(self.room, self.person)


def _id(room: str, person: str) -> str:
    return f"{room}\n{person}"


PARTNERS = Table("partners", Partner, lambda p: Filing(p.id, tags=[("person", p.person)]))


class Partners:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(self, message: Message) -> str | None:
        """The character that the message's author last chose in its room."""
        partner = await self._store.get(PARTNERS, _id(message.room.id, message.author.id))
        return partner.character if partner else None

    async def choose(self, message: Message, character: str) -> None:
        partner = Partner(message.room.id, message.author.id, character)
        await self._store.write(PARTNERS.put(partner))
