"""Reading what the gateway did not deliver."""

import contextlib
import logging
from collections.abc import AsyncIterator

import discord

from memekin.core.clock import Clock, backoff
from memekin.core.errors import RetryLater
from memekin.core.messages import Message, Room
from memekin.platforms.discord.api import Api
from memekin.platforms.discord.errors import UNREADABLE, Refused
from memekin.platforms.discord.ids import Address, snowflake
from memekin.platforms.discord.rooms import Rooms, no_wider_than
from memekin.platforms.discord.translate import Translator

log = logging.getLogger(__name__)

NEWEST_PER_ROOM = 200
PAGE = 100
TRIES = 3
LONGEST_WAIT_SECONDS = 10


class History:
    """A room that cannot be read yields nothing. `RetryLater` means that no room can be."""

    def __init__(self, api: Api, rooms: Rooms, translator: Translator, clock: Clock) -> None:
        self._api = api
        self._rooms = rooms
        self._translator = translator
        self._clock = clock

    async def newest(self, room: Room, after: int, before: int | None) -> list[Message]:
        """The latest of the messages between two ids, oldest first."""
        if self._rooms.is_quiet_since(room, after):
            return []
        found = await self._fetch(room, after, before, NEWEST_PER_ROOM, oldest_first=False)
        return await self._translate(found[::-1], room)

    async def between(self, room: Room, after: int, before: int) -> AsyncIterator[list[Message]]:
        """All of the messages between two ids, a page at a time, oldest first."""
        while True:
            found = await self._fetch(room, after, before, PAGE, oldest_first=True)
            if messages := await self._translate(found, room):
                yield messages
            if len(found) < PAGE:
                return
            after = found[-1].id

    async def _translate(self, found: list[discord.Message], room: Room) -> list[Message]:
        if not found:
            return []
        room = no_wider_than(await self._rooms.look_up(room), room)
        await _add_roles([raw for raw in found if self._translator.is_command(raw)])
        return [message for raw in found if (message := self._translator.message(raw, room))]

    async def _fetch(
        self, room: Room, after: int, before: int | None, limit: int, *, oldest_first: bool
    ) -> list[discord.Message]:
        channel = self._api.get_partial_messageable(
            Address.of(room).target, guild_id=snowflake(room.community) if room.community else None
        )
        waits = backoff(0.5, LONGEST_WAIT_SECONDS)
        for tries_left in reversed(range(TRIES)):
            history = channel.history(
                limit=limit,
                after=discord.Object(after),
                before=discord.Object(before) if before else None,
                oldest_first=oldest_first,
            )
            try:
                return [raw async for raw in history]
            except Refused as error:
                log.info("Cannot read what was missed in %s. %s", room.id, error)
                return []
            except UNREADABLE:
                log.exception("Cannot read what was missed in %s", room.id)
                return []
            except RetryLater as error:
                if tries_left:
                    await self._clock.sleep(min(error.after or next(waits), LONGEST_WAIT_SECONDS))
        # This raises in an outage, when giving up on the room would lose its messages for nothing.
        await self._api.call("GET", "/users/@me")
        log.warning("Gave up on what was missed in %s: Discord keeps failing there", room.id)
        return []


async def _add_roles(commands: list[discord.Message]) -> None:
    """History leaves out an author's roles, by which a moderator is known."""
    members: dict[int, discord.User | discord.Member] = {}
    for raw in commands:
        if raw.guild and not raw.author.bot and raw.author.id not in members:
            members[raw.author.id] = raw.author
            with contextlib.suppress(Refused, RetryLater):
                members[raw.author.id] = await raw.guild.fetch_member(raw.author.id)
        raw.author = members.get(raw.author.id, raw.author)
