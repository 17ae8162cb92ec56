"""Discord's channels, threads and DMs as rooms."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import discord
from discord.abc import GuildChannel

from memekin.core.errors import RetryLater
from memekin.core.messages import Room, Visibility
from memekin.platforms.discord.api import Api
from memekin.platforms.discord.audience import everyone_reads
from memekin.platforms.discord.errors import UNREADABLE, Refused
from memekin.platforms.discord.ids import Address, namespaced, snowflake

MAX_ARCHIVED_THREADS = 5000
LOOK_UPS_PER_CHECK = 50


def no_wider_than(room: Room, earlier: Room) -> Room:
    """The room for a message said at an unknown moment since `earlier` described it."""
    if earlier.visibility is Visibility.PRIVATE:
        return replace(room, visibility=Visibility.PRIVATE)
    return room


class Rooms:
    def __init__(self, api: Api, member_roles: Sequence[str]) -> None:
        self._api = api
        self._member_roles = member_roles
        self._archived: dict[int, discord.Thread | None] = {}
        """Threads that the library's cache leaves out. None for one that is gone."""

    def describe(self, guild_id: int | None, channel_id: int) -> Room:
        """The room as the cache has it now."""
        if guild_id is None:
            room_id = f"{self._api.account}:{channel_id}"
            return Room(room_id, Visibility.DIRECT, str(channel_id), chats=(str(channel_id),))
        found = self._find(guild_id, channel_id)
        channel: GuildChannel | None
        if isinstance(found, discord.Thread):
            address, channel = Address(found.parent_id, found.id), found.parent
            is_public = not found.is_private() and self._is_public(channel)
        else:
            address, channel = Address(channel_id), found
            is_public = self._is_public(channel)
        nesting = (address.thread, address.channel, channel.category_id if channel else None)
        return Room(
            id=namespaced(channel_id),
            visibility=Visibility.PUBLIC if is_public else Visibility.PRIVATE,
            address=str(address),
            community=namespaced(guild_id),
            chats=tuple(str(chat) for chat in nesting if chat),
        )

    def is_cached(self, room: Room) -> bool:
        return room.community is None or self._cached(room) is not None

    def is_quiet_since(self, room: Room, message_id: int) -> bool:
        """Whether the cache shows that nothing came after this message."""
        latest = getattr(self._cached(room), "last_message_id", None)
        return latest is not None and latest <= message_id

    def allows_webhook(self, room: Room) -> bool:
        """False if the bot may not manage webhooks here, or is muted, which a webhook ignores."""
        if room.community is None:
            return False
        if (granted := self._granted(room)) is None:
            return True
        is_thread = Address.of(room).thread is not None
        speaks = granted.send_messages_in_threads if is_thread else granted.send_messages
        return speaks and granted.manage_webhooks

    def allows_files(self, room: Room) -> bool:
        """False if the bot may not attach files here, which a webhook would ignore too."""
        granted = self._granted(room)
        return granted is None or granted.attach_files

    async def look_up(self, room: Room) -> Room:
        """The room as it is now, asking Discord about one that the cache lacks."""
        if not self.is_cached(room):
            await self._fetch_thread(Address.of(room).target)
        return self._present(room)

    async def changed(self, known: Sequence[Room]) -> list[Room]:
        """Those of these rooms whose visibility now differs, as they are now."""
        for room in [room for room in known if self._is_in_doubt(room)][:LOOK_UPS_PER_CHECK]:
            await self._fetch_thread(Address.of(room).target)
        present = [(room, self._present(room)) for room in known]
        return [now for before, now in present if now.visibility != before.visibility]

    def remember_thread(self, thread_id: int, thread: discord.Thread | None) -> None:
        """Keep a thread that is archived, or None for one that was deleted."""
        self._archived[thread_id] = thread
        if len(self._archived) > MAX_ARCHIVED_THREADS:
            del self._archived[next(iter(self._archived))]

    def forget_threads(self) -> None:
        self._archived.clear()

    def _granted(self, room: Room) -> discord.Permissions | None:
        """What the bot may do in a server's room, if the cache can tell."""
        if room.community is None:
            return None
        address = Address.of(room)
        channel = self._find(snowflake(room.community), address.channel)
        if not isinstance(channel, GuildChannel) or channel.guild.me is None:
            return None
        granted = channel.permissions_for(channel.guild.me)
        if address.thread and granted.send_messages_in_threads and not granted.send_messages:
            # The library takes Attach Files away with Send Messages, which a thread does not need.
            granted.attach_files = GuildChannel.permissions_for(
                channel, channel.guild.me
            ).attach_files
        return granted

    def _present(self, room: Room) -> Room:
        if room.community is None or self._is_in_doubt(room):
            return room
        if self._cached(room) is None:
            return replace(room, visibility=Visibility.PRIVATE)
        return self.describe(snowflake(room.community), Address.of(room).target)

    def _is_in_doubt(self, room: Room) -> bool:
        """Whether it is a thread of a public channel that may be either archived or deleted."""
        address = Address.of(room)
        if room.community is None or address.thread is None:
            return False
        if address.thread in self._archived or self.is_cached(room):
            return False
        parent = self.describe(snowflake(room.community), address.channel)
        return parent.visibility is Visibility.PUBLIC

    async def _fetch_thread(self, thread_id: int) -> None:
        with contextlib.suppress(RetryLater, discord.InvalidData, *UNREADABLE):
            try:
                found = await self._api.fetch_channel(thread_id)
            except Refused:
                found = None
            self.remember_thread(thread_id, found if isinstance(found, discord.Thread) else None)

    def _cached(self, room: Room) -> GuildChannel | discord.Thread | None:
        if room.community is None:
            return None
        return self._find(snowflake(room.community), Address.of(room).target)

    def _find(self, guild_id: int, channel_id: int) -> GuildChannel | discord.Thread | None:
        if (guild := self._api.get_guild(guild_id)) is None:
            return None
        return guild.get_channel_or_thread(channel_id) or self._archived.get(channel_id)

    def _is_public(self, channel: GuildChannel | None) -> bool:
        if channel is None or channel.guild.me is None:
            return False
        is_visible = channel.permissions_for(channel.guild.me).view_channel
        return is_visible and everyone_reads(channel, self._member_roles)
