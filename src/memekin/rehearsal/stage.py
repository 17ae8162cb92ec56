"""A group with the real pipeline behind it. Nothing happens but when it is told to."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from memekin.app import App
from memekin.app.runtime import Runtime
from memekin.core.clock import FakeClock
from memekin.core.messages import (
    Addressing,
    MemberReaction,
    Message,
    Part,
    Person,
    Persona,
    Quote,
    Room,
    Visibility,
    Vote,
)
from memekin.core.platform import BarePlatform, Host, MemberStatus
from memekin.platforms.x.text import fit
from memekin.runtime.accounts import Account

ROOM = Room("stage:general", Visibility.PUBLIC, community="stage:server")
STEP = timedelta(minutes=5)
"""How often posts and initiative get their chance while the room waits."""


class StagePlatform(BarePlatform):
    """It sends nothing, and hands on what it was given to send."""

    text_limit = 2000
    blind_spots = ""

    def __init__(
        self,
        id: str,
        cast: Sequence[Persona],
        on_send: Callable[[str, Part], None],
        fit: Callable[[str], str] = str,
    ) -> None:
        self.id, self.cast = id, cast
        self._on_send = on_send
        self._fit = fit
        self._numbers = itertools.count()

    async def listen(self, host: Host) -> None:
        host.ready()

    async def send(self, part: Part) -> str:
        id_ = f"{self.id}:{next(self._numbers)}"
        self._on_send(id_, part)
        return id_

    async def room_at(self, chat: str) -> Room:
        platform = self.id.partition(":")[0]
        return Room(f"{platform}:{chat}" if chat else platform, Visibility.PRIVATE)

    async def standing(self, message: Message) -> MemberStatus:
        return MemberStatus(message.by_moderator)

    async def find(self, part: Part, since: datetime) -> str | None:
        return None

    async def delete(self, room: Room, id: str) -> None:
        pass

    def fit(self, text: str) -> str:
        return self._fit(text)


class Stage:
    def __init__(
        self, app: App, clock: FakeClock, on_send: Callable[[Part], None] | None = None
    ) -> None:
        self.app, self.room = app, ROOM
        self.sent: list[Part] = []
        self.last_line: Quote | None = None
        """The last thing that a character said in the group."""
        self._clock = clock
        self._on_send = on_send
        self._numbers = itertools.count()
        accounts = [Account(platform, None, clock) for platform in self._platforms()]
        self.runtime = Runtime(app, accounts)
        for account in accounts:
            account.is_owners = False
            account.went_online()
        self._host = self.runtime.intake(accounts[0])

    async def say(
        self,
        person: Person,
        text: str,
        *,
        addressing: Addressing = Addressing.NONE,
        reply_to: Quote | None = None,
        room: Room = ROOM,
        **more: Any,
    ) -> list[Part]:
        """Returns all that the cast sends before it falls silent. `more` is for the `Message`."""
        message = Message(
            f"stage:line:{next(self._numbers)}",
            self._host.account.id,
            room,
            person,
            text,
            self._clock.now(),
            Addressing.REPLY if reply_to and reply_to.author.is_bot else addressing,
            quote=reply_to,
            **more,
        )
        before = len(self.sent)
        await self._host.accept([message])
        await self.runtime.pipeline.serve(room.id)
        return self.sent[before:]

    async def respond(self, response: MemberReaction | Vote, room: Room) -> list[Part]:
        """The same for a reaction or a vote."""
        before = len(self.sent)
        await self._host.responded(response)
        await self.runtime.pipeline.serve(room.id)
        return self.sent[before:]

    async def wait(self, **duration: float) -> list[Part]:
        """Takes the arguments of `timedelta`, and returns all that the cast sends in that time."""
        before, end = len(self.sent), self._clock.now() + timedelta(**duration)
        while (left := end - self._clock.now()) > timedelta():
            to_the_step = STEP.seconds - self._clock.now().timestamp() % STEP.seconds
            self._clock.advance(seconds=min(left.total_seconds(), to_the_step))
            if to_the_step <= left.total_seconds():
                await self.runtime.posts.tick()
                for room in await self.runtime.initiative.due():
                    await self.runtime.pipeline.serve(room)
            for room in await self.runtime.scheduled_actions.due():
                await self.runtime.pipeline.serve(room)
        return self.sent[before:]

    def _platforms(self) -> Iterator[StagePlatform]:
        """The group's, and then one for each place where somebody posts."""
        cast, settings = self.app.project.cast.values(), self.app.project.settings
        everyone = [each.persona for each in cast]
        yield StagePlatform("stage:bot", everyone, self._note)
        for name in sorted({post.to.platform for each in cast for post in each.posts}):
            links = any(account.platform == name and account.links for account in settings.accounts)
            fits = partial(fit, links=links) if name == "x" else str
            yield StagePlatform(f"{name}:stage", everyone, self._note, fits)

    def _note(self, id: str, part: Part) -> None:
        self.sent.append(part)
        if part.persona and part.text and part.room == ROOM:
            self.last_line = Quote(id, Person("stage:bot", part.persona.name, True), part.text)
        if self._on_send:
            self._on_send(part)
