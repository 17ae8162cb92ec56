"""Memekin inside another program."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from memekin.app import App, Project, open_app
from memekin.core.clock import Clock, microseconds
from memekin.core.errors import MemekinError
from memekin.core.messages import Person
from memekin.core.text import checked_message, well_formed
from memekin.memory.audience import Listener, Place
from memekin.memory.memory import Hit
from memekin.memory.turns import StoredTurn, Turn
from memekin.runtime.direct import DirectLine, Reply


class Memekin:
    """A cast with its memory. Make one with `async with Memekin.open() as app`."""

    def __init__(self, app: App) -> None:
        self.memory = CastMemory(app)
        self._cast = app.project.cast
        self._line = DirectLine(app.pipeline())

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        database: object = None,
        clock: Clock | None = None,
    ) -> AsyncIterator[Self]:
        """Use the settings in `path`, else in `./memekin.yaml`, else the defaults.

        `database` is a PyMongo async or Motor database of your own, which stays open afterwards.
        """
        project = Project.load(None if path is None else Path(path))
        async with open_app(project, database=database, clock=clock) as app:
            yield cls(app)

    @property
    def characters(self) -> tuple[str, ...]:
        """The ids of the cast."""
        return tuple(self._cast)

    async def chat(self, character: str, text: str, *, user: str = "friend") -> Reply:
        """Say something in `user`'s DM with a character. Raises `MemekinError`."""
        return await self._line.say(self._cast.require(character), text, local_person(user))


class CastMemory:
    def __init__(self, app: App) -> None:
        self._cast = app.project.cast
        self._memory = app.memory

    async def remember(self, character: str, turns: Iterable[Turn], *, room: str) -> None:
        """Return once the turns can be recalled. A turn whose id the room has is replaced."""
        hearer, place = self._cast.require(character).id, await self._place(room)
        stored = [_stored(turn, place, hearer) for turn in turns]
        await self._memory.record(_in_order(stored))

    async def recall(
        self, character: str, query: str, *, room: str, limit: int = 10, asker: str | None = None
    ) -> list[Hit]:
        """What a character would recall in a room, by the search that its replies use."""
        if limit < 1:
            raise MemekinError(f"`limit` is {limit}. Ask for at least one hit.")
        asker = asker if asker is None or ":" in asker else local_person(asker).id
        listener = Listener(self._cast.require(character).id, await self._place(room), asker)
        return await self._memory.recall(listener, checked_message(query), limit=limit)

    async def _place(self, room: str) -> Place:
        if not room.strip():
            raise MemekinError("`room` is empty. Give the room a name.")
        room = well_formed(room)
        return await self._memory.rooms.named(room if ":" in room else f"local:room:{room}")


def local_person(name: str) -> Person:
    name = well_formed(name).strip()
    if not name:
        raise MemekinError("The user's name is empty. Give one, so that they can be remembered.")
    return Person(f"local:{name}", name)


def _stored(turn: Turn, place: Place, hearer: str) -> StoredTurn:
    if turn.at.utcoffset() is None:
        raise MemekinError(
            f"The time of turn {turn.id!r} has no time zone. Give one, such as `tzinfo=UTC`."
        )
    return StoredTurn(
        id=well_formed(str(turn.id)),
        room=place.room,
        audience=place.audience,
        heard_by=(hearer,),
        order=microseconds(turn.at),
        at=turn.at,
        speaker_id=well_formed(turn.speaker_id or local_person(turn.speaker).id),
        speaker=well_formed(turn.speaker),
        text=checked_message(turn.text),
    )


def _in_order(turns: list[StoredTurn]) -> list[StoredTurn]:
    """Turns of the same time keep the order in which they were given."""
    ordered: list[StoredTurn] = []
    for turn in sorted(turns, key=lambda turn: turn.order):
        tied = ordered and turn.order <= ordered[-1].order
        ordered.append(replace(turn, order=ordered[-1].order + 1) if tied else turn)
    return ordered
