"""Whom a message calls on, if anybody."""

from dataclasses import dataclass
from enum import StrEnum

from memekin.characters import Cast
from memekin.core.messages import Addressing
from memekin.runtime.accounts import Account
from memekin.runtime.events import Event
from memekin.runtime.marks import Marks
from memekin.runtime.outbox import Outbox
from memekin.runtime.partners import Partners
from memekin.runtime.summons import Summons


class Grounds(StrEnum):
    """From the strongest to the weakest."""

    NAME = "spoken to by name"
    REPLY = "replied to"
    MENTION = "mentioned"
    DIRECT = "a direct message"


@dataclass(frozen=True, slots=True)
class Call:
    character: str
    grounds: Grounds
    event: Event
    """The sighting through whose account the character can answer."""

    @property
    def weakness(self) -> int:
        return list(Grounds).index(self.grounds)

    @property
    def switches_partner(self) -> bool:
        direct = self.event.message.addressing is Addressing.DIRECT
        return direct and self.grounds is not Grounds.DIRECT


class Calls:
    def __init__(self, cast: Cast, partners: Partners, outbox: Outbox, pauses: Marks) -> None:
        self._cast = cast
        self._partners = partners
        self._outbox = outbox
        self.pauses = pauses
        self._known: tuple[int, Summons] | None = None

    async def in_(self, event: Event, account: Account, partner: str | None) -> Call | None:
        """The call in one sighting. `partner` overrides the one that the author has on record."""
        message, present = event.message, account.characters
        for character in self._summons.addressed(message.text):
            if character in present:
                return Call(character, Grounds.NAME, event)
        if message.addressing is Addressing.NONE or not present:
            return None
        if len(present) > 1:
            quoted = await self._outbox.sender_of(message.quote.id) if message.quote else None
            if quoted in present and message.addressing is not Addressing.MENTION:
                return Call(quoted, Grounds.REPLY, event)
            partner = partner or await self._partners.of(message)
            present = tuple([id_ for id_ in present if not await self.pauses.has(id_)]) or present
        character = partner if partner in present else present[0]
        return Call(character, Grounds[message.addressing.name], event)

    @property
    def _summons(self) -> Summons:
        if self._known is None or self._known[0] != self._cast.version:
            cast = self._cast.values()
            names = {name: each.id for each in cast for name in (*each.aliases, each.name, each.id)}
            self._known = self._cast.version, Summons(names)
        return self._known[1]
