"""Memekin inside another program."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from memekin.app import App, Project, open_app
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.core.text import checked_message
from memekin.emotion.detector import EmotionReading
from memekin.memory.audience import RecallContext
from memekin.memory.imports import local_person, person_id, room_id
from memekin.memory.recall import Hit
from memekin.memory.turns import Turn
from memekin.runtime.chat import Reply, SyncChat
from memekin.runtime.memory_access import recall_for, remember_in

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever


class Memekin:
    """A cast with its memory. Make one with `async with Memekin.open() as app`.

    `app.memory` has `remember`, `recall` and `as_retriever`, and `app.emotion` has `detect`. None
    of them needs a chat model. `help(app.memory)` and `help(app.emotion)` describe them.
    """

    def __init__(self, app: App) -> None:
        self.memory = CastMemory(app)
        self.emotion = Emotions(app)
        self._app = app
        self._chat: SyncChat | None = None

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
        `clock` may be a `memekin.testing.FakeClock`.
        """
        project = Project.load(None if path is None else Path(path))
        async with open_app(project, database=database, clock=clock) as app:
            yield cls(app)

    @property
    def characters(self) -> tuple[str, ...]:
        """The ids of the cast."""
        return tuple(self._app.project.cast)

    async def chat(self, character: str, text: str, *, user: str = "friend") -> Reply:
        """Say something in `user`'s DM with a character. Raises `MemekinError`.

        Members' commands, such as `/forget`, work too. The first call starts background summaries.
        """
        if self._chat is None:  # a program that only remembers and recalls never calls the model
            from memekin.app.runtime import Runtime

            self._chat = Runtime(self._app).chat
            self._app.start_periodic_tasks()
        speaker = self._app.project.cast.require(character)
        return (await self._chat.dm(speaker, text, local_person(user))).reply


class Emotions:
    def __init__(self, app: App) -> None:
        self._app = app

    async def detect(self, text: str) -> EmotionReading:
        """The emotions in a text, read on this machine. It needs no chat model.

        The result has `labels`, a set of those that it shows, and `scores` for all seven: anger,
        disgust, fear, joy, neutral, sadness and surprise.
        """
        text = checked_message(text)
        return self._app.detector.read(text, await self._app.memory.vectors.plain(text))


class CastMemory:
    """The characters' memory.

    A plain `room` name is a private room of its own. A name with a colon is a room's id, as
    `memekin why` shows it.
    """

    def __init__(self, app: App) -> None:
        self._knowledge = app.knowledge
        self._cast = app.project.cast
        self._memory = app.memory

    async def remember(self, character: str, turns: Iterable[Turn], *, room: str) -> None:
        """Return once the turns can be recalled. A turn whose id the room has is replaced.

        Nothing is stored of people who opted out, or from before a person was forgotten.
        """
        hearer, place = self._cast.require(character), await self._memory.rooms.named(room_id(room))
        await remember_in(self._memory, hearer, place, turns)

    async def recall(
        self, character: str, query: str, *, room: str, limit: int = 10, asker: str | None = None
    ) -> list[Hit]:
        """What a character would recall in a room, by the search that its replies use.

        `asker` is who "I" and "my" mean in the query: a user's name or a person's id.
        """
        if limit < 1:
            raise MemekinError(f"`limit` is {limit}. Ask for at least one hit.")
        hearer, place = self._cast.require(character), await self._memory.rooms.named(room_id(room))
        listener = RecallContext(hearer.id, place, asker and person_id(asker), hearer.memory)
        return await recall_for(self._memory, self._knowledge, listener, query, limit)

    def as_retriever(
        self, character: str, *, room: str, limit: int = 10, asker: str | None = None
    ) -> "BaseRetriever":
        """`recall` as a LangChain retriever, for as long as Memekin is open."""
        from memekin.retriever import MemoryRetriever

        hearer = self._cast.require(character).id
        recall = partial(self.recall, hearer, room=room, limit=limit, asker=asker)
        return MemoryRetriever(recall=recall, loop=asyncio.get_running_loop())
