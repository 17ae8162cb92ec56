"""Who may hear what. Everything that reaches a prompt passes through here first."""

from dataclasses import dataclass
from typing import Self

from memekin.core.messages import Room, Visibility


def direct(person: str) -> str:
    """The audience of a person's DMs."""
    return f"direct:{person}"


def everyone_in(community: str) -> str:
    """The audience of the rooms that every member of a community can read."""
    return f"community:{community}"


def only_in(room: str) -> str:
    """The audience of a private room."""
    return f"room:{room}"


def own_words(person: str) -> str:
    """Not an audience but a shelf: what a person said in groups, which their DMs may hear."""
    return f"own:{person}"


@dataclass(frozen=True, slots=True)
class Place:
    """A room, and who can read it."""

    room: str
    audience: str
    community: str | None = None
    owner: str | None = None
    """The person whose DM this is."""

    @classmethod
    def of(cls, room: Room, speaker: str) -> Self:
        if room.visibility is Visibility.DIRECT:
            return cls(room.id, direct(speaker), owner=speaker)
        if room.visibility is Visibility.PUBLIC and room.community:
            return cls(room.id, everyone_in(room.community), room.community)
        return cls(room.id, only_in(room.id), room.community)

    @property
    def audiences(self) -> tuple[str, ...]:
        """Those whose words may be repeated here."""
        if self.community and self.audience != everyone_in(self.community):
            return self.audience, everyone_in(self.community)
        return (self.audience,)

    @property
    def shelves(self) -> tuple[str, ...]:
        """Where recall may look from here."""
        return (*self.audiences, own_words(self.owner)) if self.owner else self.audiences


@dataclass(frozen=True, slots=True)
class Listener:
    """A character about to speak in a place, in answer to somebody."""

    character: str
    place: Place
    asker: str | None = None
