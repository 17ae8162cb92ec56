"""Reading what the gateway did not deliver."""

import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import discord

from memekin.core.clock import Clock, backoff
from memekin.core.errors import RetryLater, SendRefused
from memekin.core.messages import Message, Room
from memekin.platforms.common import MALFORMED
from memekin.platforms.discord.client import DiscordClient
from memekin.platforms.discord.errors import ErrorCode, RequestRefused
from memekin.platforms.discord.ids import RoomAddress, message_id_in, snowflake
from memekin.platforms.discord.incoming import MessageReader
from memekin.platforms.discord.rooms import DiscordRooms, no_wider_than

log = logging.getLogger(__name__)

T = TypeVar("T")

LOOKS_BACK = timedelta(days=7)
"""For as long as the runtime knows a message, or an edit, for a repeat."""
MOST_PAGES_COMPARED = 10
PAGE = 100
TRIES = 3
LONGEST_WAIT_SECONDS = 10


class RoomFailing(Exception):
    """One room's history keeps failing while the rest of Discord works."""


class HistoryReader:
    def __init__(
        self, client: DiscordClient, rooms: DiscordRooms, reader: MessageReader, clock: Clock
    ) -> None:
        self._client = client
        self._rooms = rooms
        self._reader = reader
        self._clock = clock

    async def missed(
        self, room: Room, after: int | None, before: int | None, remembered: Collection[str] = ()
    ) -> AsyncIterator[list[Message]]:
        """What became of the remembered messages, then all between two ids, oldest first.

        With no `after`, only the former. A room that the bot may not read yields nothing.
        Raises `RoomFailing`, or `RetryLater` if no room can be read.
        """
        try:
            changes, latest = await self._changes(room, remembered)
            if changes:
                yield changes
            if after is None or self._is_quiet(room, after, latest):
                return
            after = max(after, discord.utils.time_snowflake(self._client.time.now() - LOOKS_BACK))
            while page := await self._page(room, after=after, before=before):
                if messages := await self._translate(page, room):
                    yield messages
                if len(page) < PAGE:
                    return
                after = page[-1].id
        except SendRefused as error:
            is_unknown = (
                isinstance(error, RequestRefused) and error.code == ErrorCode.UNKNOWN_CHANNEL
            )
            if is_unknown and self._rooms.is_in_its_server(room):
                yield [self._reader.room_deletion(room)]
            else:
                log.info("Cannot read what was missed in %s. %s", room.id, error)
        except MALFORMED:
            log.exception("Cannot read what was missed in %s", room.id)

    async def _changes(
        self, room: Room, remembered: Collection[str]
    ) -> tuple[list[Message], int | None]:
        """Discord lists no edits or deletions, so pages are compared, from the newest back.

        Also gives the id of the room's latest message, if that was seen.
        """
        unchecked = sorted(filter(None, map(message_id_in, remembered)))
        changes: list[Message] = []
        before = latest = None
        for _ in range(MOST_PAGES_COMPARED):
            if not unchecked:
                break
            shown = {raw.id: raw for raw in await self._page(room, before=before)}
            if not shown and not await self._may_read(room):
                break
            latest, first = latest or max(shown, default=0), min(shown, default=0)
            while unchecked and unchecked[-1] >= first:
                if (raw := shown.get(id_ := unchecked.pop())) is None:
                    changes.append(self._reader.deletion(id_, room))
                elif edit := await self._recent_edit(raw, room):
                    changes.append(edit)
            before = unchecked[-1] + 1 if unchecked else None
        return changes[::-1], latest

    def _is_quiet(self, room: Room, after: int, latest: int | None) -> bool:
        return self._rooms.is_quiet_since(room, after) if latest is None else latest <= after

    async def _may_read(self, room: Room) -> bool:
        """Without Read Message History, Discord answers as if the channel were empty."""
        granted = await self._patiently(partial(self._rooms.ask_granted, room))
        return granted.read_message_history if granted else room.community is None

    async def _recent_edit(self, raw: discord.Message, room: Room) -> Message | None:
        if raw.edited_at is None or self._client.time.now() - raw.edited_at >= LOOKS_BACK:
            return None
        await self._reader.files.load(raw)
        return self._reader.as_edit(raw, room)

    async def _translate(self, page: list[discord.Message], room: Room) -> list[Message]:
        """An edit follows its message, so that the next catch-up finds it to be a repeat."""
        room = no_wider_than(await self._rooms.look_up(room), room)
        await _add_roles([raw for raw in page if self._reader.is_command(raw)])
        messages: list[Message] = []
        for raw in page:
            await self._reader.files.load(raw)
            if said := self._reader.message(raw, room):
                messages += filter(None, (said, await self._recent_edit(raw, room)))
        return messages

    async def _page(
        self, room: Room, *, after: int | None = None, before: int | None = None
    ) -> list[discord.Message]:
        """With `after`, the oldest of those between the two come first. Otherwise the newest."""
        channel = self._client.get_partial_messageable(
            RoomAddress.of(room).target,
            guild_id=snowflake(room.community) if room.community else None,
        )
        ends = {"after": after, "before": before}
        given: dict[str, Any] = {name: discord.Object(id_) for name, id_ in ends.items() if id_}

        async def fetch() -> list[discord.Message]:
            return [raw async for raw in channel.history(limit=PAGE, **given)]

        return await self._patiently(fetch)

    async def _patiently(self, ask: Callable[[], Awaitable[T]]) -> T:
        waits = backoff(0.5, LONGEST_WAIT_SECONDS)
        for tries_left in reversed(range(TRIES)):
            try:
                return await ask()
            except RetryLater as error:
                if tries_left:
                    await self._clock.sleep(min(error.after or next(waits), LONGEST_WAIT_SECONDS))
        await self._client.call("GET", "/users/@me")  # in an outage, this raises
        raise RoomFailing


async def _add_roles(commands: list[discord.Message]) -> None:
    """History leaves out an author's roles, by which a moderator is known."""
    members: dict[int, discord.User | discord.Member] = {}
    for raw in commands:
        if raw.guild and not raw.author.bot and raw.author.id not in members:
            members[raw.author.id] = raw.author
            with contextlib.suppress(RequestRefused, RetryLater):
                members[raw.author.id] = await raw.guild.fetch_member(raw.author.id)
        raw.author = members.get(raw.author.id, raw.author)
