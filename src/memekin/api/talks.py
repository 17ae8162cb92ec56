"""Conversations through the API: whose they are, and seeing each turn to its end."""

import asyncio
import math
from collections import Counter
from collections.abc import Coroutine
from typing import Any, TypeVar

from memekin.api.caller import Caller
from memekin.api.errors import Refused
from memekin.app import App
from memekin.characters import Character
from memekin.core.messages import Person, Room
from memekin.runtime.clerk import API, LOCAL, Said
from memekin.runtime.direct import PLAIN, DirectLine, Particulars, dm_of
from memekin.runtime.pipeline import Pipeline

__all__ = ["Said", "Talks"]

T = TypeVar("T")

MOST_WAITING, MOST_WAITING_IN_ALL = 5, 500


class Talks:
    """A key's users are members. Only the owner, at the console, is privileged."""

    def __init__(self, app: App, pipeline: Pipeline, owner: Person) -> None:
        self._app, self._owner = app, owner
        self._lines = {
            LOCAL: DirectLine(pipeline, from_the_owner=True),
            API: DirectLine(pipeline, API),
        }
        self._waiting: Counter[str] = Counter()

    async def say(
        self,
        caller: Caller,
        character: Character,
        text: str,
        user: str | None,
        given: Particulars = PLAIN,
    ) -> Said:
        """A DM. Raises `ModelError`, or `Refused` if a limit stands in the way."""
        person = caller.person(user)
        turn = self._lines[self._account_of(person)].talk(character, text, person, given)
        return self._unless_limited(await asyncio.shield(self._begin(person, turn)))

    def room_of(self, character: str, person: Person) -> Room:
        """The person's DM with a character."""
        return dm_of(self._account_of(person), character, person)

    def _account_of(self, person: Person) -> str:
        return LOCAL if person.id == self._owner.id else API

    def _begin(self, person: Person, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """It runs to its end, whether or not the client stays."""
        if self._waiting[person.id] >= MOST_WAITING or self._waiting.total() >= MOST_WAITING_IN_ALL:
            work.close()
            message = "Too many messages are waiting for their replies. Send this one after them."
            raise Refused(429, "rate_limit_exceeded", message, headers={"Retry-After": "2"})

        def leave(_: object) -> None:
            self._waiting -= Counter([person.id])

        self._waiting[person.id] += 1
        task = self._app.tasks.start(work)
        task.add_done_callback(leave)
        return task

    def _unless_limited(self, said: Said) -> Said:
        if (until := said.verdict.limited_until) is None:
            return said
        seconds = max(math.ceil((until - self._app.clock.now()).total_seconds()), 1)
        message = f"No reply: {said.verdict.reason}. Try again in {seconds:,} s."
        raise Refused(429, "rate_limit_exceeded", message, headers={"Retry-After": str(seconds)})
