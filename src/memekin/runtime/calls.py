"""Whom a message calls on, if anybody."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from memekin.characters import Cast
from memekin.core.messages import Addressing, Message
from memekin.runtime.events import Event
from memekin.runtime.marks import Marks
from memekin.runtime.outbox import Outbox
from memekin.runtime.partners import Partners
from memekin.runtime.summons import Summons
from memekin.store import Lookup


class Grounds(StrEnum):
    """From the strongest to the weakest."""

    NAME = "spoken to by name"
    REPLY = "replied to"
    MENTION = "mentioned"
    DIRECT = "a direct message"
    GOING_ON = "this person was just talking with it"
    JOINING = "joined in"


@dataclass(frozen=True, slots=True)
class Call:
    character: str
    grounds: Grounds
    event: Event
    """The sighting through whose account the character can answer."""
    detail: str = ""

    @property
    def reason(self) -> str:
        return f"{self.grounds}: {self.detail}" if self.detail else self.grounds

    @property
    def is_unasked(self) -> bool:
        return self.grounds in (Grounds.GOING_ON, Grounds.JOINING)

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
        self._pauses = pauses
        self._known: tuple[int, Summons] | None = None

    def lookups(self, message: Message) -> list[Lookup]:
        return [] if message.addressing is Addressing.NONE else self._partners.lookups(message)

    async def in_(self, event: Event, present: Sequence[str], partner: str | None) -> Call | None:
        """The call in one sighting. `partner` overrides the one that the author has on record."""
        message = event.message
        for character in self.summons.addressed(message.text):
            if character in present:
                return Call(character, Grounds.NAME, event)
        if message.addressing is Addressing.NONE or not present:
            return None
        if len(present) > 1:
            quoted = await self._outbox.sender_of(message.quote.id) if message.quote else None
            if quoted and quoted in present and message.addressing is not Addressing.MENTION:
                return Call(quoted, Grounds.REPLY, event)
            partner = partner or await self._partners.of(message)
            if partner is None and message.addressing is not Addressing.DIRECT:
                partner = await self._partners.just_now(message)
            present = [partner, *present] if partner and partner in present else present
            for id_ in present:
                if not await self._pauses.has(id_):
                    return Call(id_, Grounds[message.addressing.name], event)
        return Call(present[0], Grounds[message.addressing.name], event)

    @property
    def summons(self) -> Summons:
        if self._known is None or self._known[0] != self._cast.version:
            cast = self._cast.values()
            names = {name: each.id for each in cast for name in (*each.aliases, each.name, each.id)}
            self._known = self._cast.version, Summons(names)
        return self._known[1]
