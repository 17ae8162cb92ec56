"""What is known of each room today: who can read it, and what it used to be called."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from memekin.core.messages import Room, Visibility
from memekin.memory.audience import Place, only_in
from memekin.store import Filing, Store, Table


@dataclass(frozen=True, slots=True)
class KnownRoom:
    room: Room
    was_public: bool = False
    formerly: str | None = None
    """The id that it had first. Its memory stays under that one."""

    @property
    def closed(self) -> bool:
        return self.was_public and self.room.visibility is not Visibility.PUBLIC


def _filing(known: KnownRoom) -> Filing:
    fields = ("community", "closed") if known.closed else ("community",)
    community = known.room.community
    return Filing(known.room.id, tags=[(field, community) for field in fields if community])


ROOMS = Table("rooms", KnownRoom, _filing)


class Rooms:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def note(self, rooms: Iterable[Room]) -> None:
        """Record the latest description of each room. Only those in a community can change."""
        for room in {room.id: room for room in rooms if room.community}.values():
            await self._describe(room)

    async def move(self, old: Room, new: Room) -> None:
        await self._store.write(ROOMS.put(KnownRoom(new, formerly=old.id)), durable=True)

    async def of_community(self, community: str) -> list[Room]:
        return [known.room for known in await self._store.all(ROOMS, ("community", community))]

    async def closed_in(self, community: str) -> set[str]:
        """The rooms that every member could once read, and now cannot."""
        return {known.room.id for known in await self._store.all(ROOMS, ("closed", community))}

    async def place(self, room: Room, speaker: str) -> Place:
        """The place that a room is now, which may have changed since it was described."""
        can_change = room.visibility is not Visibility.DIRECT
        if can_change and (known := await self._store.get(ROOMS, room.id)):
            room = replace(known.room, id=known.formerly or room.id)
        return Place.of(room, speaker)

    async def named(self, name: str) -> Place:
        """The place with this id. A name that no platform knows is private to itself."""
        if known := await self._store.get(ROOMS, name):
            return await self.place(known.room, "")
        return Place(name, only_in(name))

    async def _describe(self, room: Room) -> None:
        def describe(known: KnownRoom | None) -> KnownRoom:
            known = known or KnownRoom(room)
            was_public = known.was_public or room.visibility is Visibility.PUBLIC
            return replace(known, room=room, was_public=was_public)

        await self._store.update(ROOMS, room.id, describe)
