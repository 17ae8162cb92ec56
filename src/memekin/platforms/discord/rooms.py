"""Discord's channels, threads and DMs as rooms, and who can read them."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import discord
from cachetools import FIFOCache, LRUCache, TTLCache
from discord.abc import GuildChannel

from memekin.core.clock import Clock
from memekin.core.errors import RetryLater, SendRefused
from memekin.core.messages import Room, RoomDetails, Visibility
from memekin.platforms.common import MALFORMED, label
from memekin.platforms.discord.client import DiscordClient, Json
from memekin.platforms.discord.errors import RequestRefused
from memekin.platforms.discord.ids import RoomAddress, namespaced, snowflake

ChannelOrThread = GuildChannel | discord.Thread
MAX_ARCHIVED_THREADS = 5000
LOOK_UPS_PER_CHECK = 50
PERMISSIONS_TRUSTED_SECONDS = 30
EMOJI_TRUSTED_SECONDS = 600
MOST_KEPT = 2_500


def roles_called(guild: discord.Guild, name_or_id: str) -> list[discord.Role]:
    wanted = name_or_id.casefold().removeprefix("@")
    return [role for role in guild.roles if wanted in (str(role.id), role.name.casefold())]


def everyone_reads(channel: GuildChannel, member_roles: Sequence[str]) -> bool:
    """True if no member is kept from the channel or its history. False when in doubt."""
    guild = channel.guild
    if getattr(channel, "nsfw", False) or guild.get_role(guild.id) is None:
        return False
    # Names are not unique, so one counts only if every role that bears it can read.
    candidates = [[guild.default_role], *(roles_called(guild, name) for name in member_roles)]
    return any(
        roles and all(_every_holder_reads(channel, role) for role in roles) for roles in candidates
    )


def _every_holder_reads(channel: GuildChannel, role: discord.Role) -> bool:
    """Whether those with this role can read, whoever they are and whatever else they hold."""
    reading = discord.Permissions(view_channel=True, read_message_history=True)
    reading.connect = isinstance(channel, discord.VoiceChannel | discord.StageChannel)
    if not channel.permissions_for(role).is_superset(reading):
        return False
    # Among a member's roles an allow beats a deny, but @everyone's allow beats nothing.
    assured = 0 if role.is_default() else channel.overwrites_for(role).pair()[0].value
    for target, overwrite in channel.overwrites.items():
        denied = overwrite.pair()[1].value & reading.value
        if isinstance(target, discord.Role):
            denied = 0 if target.is_default() or target.is_bot_managed() else denied & ~assured
        if denied:
            return False
    return True


@dataclass(frozen=True, slots=True)
class FetchedChannel:
    channel: ChannelOrThread | None = None
    """In a server that holds just enough to work out permissions. None for a DM."""
    emoji: Mapping[str, str] = field(default_factory=dict)
    """The tag for each name that the bot may use."""


async def fetch_channel(client: DiscordClient, channel_id: int) -> FetchedChannel:
    """The library's cache is left to the gateway, which alone can keep it current."""
    data = await client.ask_channel(channel_id)
    if (guild_id := data.get("guild_id")) is None:
        return FetchedChannel()
    inside: Json = {"channels": [data], "emojis": [], "stickers": []}
    if "thread_metadata" in data:
        parent = await client.ask_channel(data["parent_id"])
        inside |= {"channels": [parent], "threads": [data]}
    server = await client.call("GET", "/guilds/{guild_id}", guild_id=guild_id)
    bot = await client.ask_member(guild_id, client.own_id)
    with contextlib.suppress(*MALFORMED):
        guild = discord.Guild(data=server | inside | {"members": [bot]}, state=client._connection)
        if found := guild.get_channel_or_thread(channel_id):
            return FetchedChannel(found, _usable(server.get("emojis", ()), bot))
    raise SendRefused("That is a kind of Discord channel that Memekin does not know")


def _usable(emojis: Iterable[Json], bot: Json) -> dict[str, str]:
    return {
        each["name"]: str(discord.PartialEmoji.from_dict(each))
        for each in emojis
        if each.get("available", True)
        and (not each.get("roles") or {*each["roles"]} & {*bot["roles"]})
    }


def no_wider_than(room: Room, earlier: Room) -> Room:
    """The room for a message said at an unknown moment since `earlier` described it."""
    if earlier.visibility is Visibility.PRIVATE:
        return replace(room, visibility=Visibility.PRIVATE)
    return room


class DiscordRooms:
    def __init__(self, client: DiscordClient, member_roles: Sequence[str]) -> None:
        self._client = client
        self._member_roles = member_roles
        self._archived: FIFOCache[int, discord.Thread | None] = FIFOCache(MAX_ARCHIVED_THREADS)
        """Threads that the library's cache leaves out. None for one that is gone."""

    def describe(self, guild_id: int | None, channel_id: int) -> Room:
        """The room as the cache has it now."""
        if guild_id is None:
            room_id = f"{self._client.account}:{channel_id}"
            return Room(room_id, Visibility.DIRECT, str(channel_id), chats=(str(channel_id),))
        return self._room(guild_id, channel_id, self._find(guild_id, channel_id))

    def locale(self, room: Room) -> str:
        """Its server's. Only an interaction tells a member's own."""
        guild = self._client.server_of(room)
        return guild.preferred_locale.value or "" if guild else ""

    def details(self, room: Room) -> RoomDetails:
        """From the cache alone. A thread has its channel's topic."""
        guild = self._client.server_of(room)
        if guild is None:
            return RoomDetails()
        found = self._cached(room)
        topic = getattr(guild.get_channel(RoomAddress.of(room).channel), "topic", None)
        return RoomDetails(label(found.name if found else ""), label(topic), label(guild.name))

    async def at(self, chat: str) -> Room:
        """The room with this id, as Discord has it now."""
        if not _is_an_id(chat):
            raise SendRefused("That is no Discord channel's id. Copy the channel's link instead")
        if (found := (await fetch_channel(self._client, int(chat))).channel) is None:
            return self.describe(None, int(chat))
        if not isinstance(found, discord.abc.Messageable):
            raise SendRefused(
                "A forum or a category takes no messages. Name a channel, or one post of the forum"
            )
        return self._room(found.guild.id, found.id, found)

    async def dm_with(self, person: str) -> Room:
        """Only a send can tell whether they take DMs."""
        if not _is_an_id(user := person.removeprefix("discord:")):
            raise SendRefused("That is no Discord user's id. /whoami gives a person theirs")
        channel = await self._client.call("POST", "/users/@me/channels", {"recipient_id": user})
        return self.describe(None, int(channel["id"]))

    def is_cached(self, room: Room) -> bool:
        return room.community is None or self._cached(room) is not None

    def is_quiet_since(self, room: Room, message_id: int) -> bool:
        """Whether the cache shows that nothing came after this message."""
        latest = getattr(self._cached(room), "last_message_id", None)
        return latest is not None and latest <= message_id

    def is_in_its_server(self, room: Room) -> bool:
        """Whether the bot is in a room's server, and that is not down."""
        guild = self._client.server_of(room)
        return guild is not None and not guild.unavailable

    def in_view(self, community: str) -> list[tuple[Room, RoomDetails]] | None:
        """The channels that the bot sees and that take messages. None if the cache cannot tell."""
        guild = self._client.get_guild(snowflake(community))
        if guild is None or guild.unavailable or (bot := guild.me) is None:
            return None
        rooms = [
            self._room(guild.id, found.id, found)
            for found in guild.channels
            if isinstance(found, discord.abc.Messageable)
            and found.permissions_for(bot).view_channel
        ]
        return [(room, replace(self.details(room), topic="")) for room in rooms]

    def with_news(self, community: str, after: int) -> Iterator[tuple[Room, int]]:
        """The rooms with a message after this id and the bot's joining, and the later of those."""
        guild = self._client.get_guild(snowflake(community))
        if guild is None or (bot := guild.me) is None:
            return
        if bot.joined_at:
            after = max(after, discord.utils.time_snowflake(bot.joined_at))
        for found in (*guild.channels, *guild.threads):
            latest = getattr(found, "last_message_id", None) or 0
            if latest > after and isinstance(found, discord.abc.Messageable):
                room = self._room(guild.id, found.id, found)
                if (granted := self.granted(room)) and granted.read_message_history:
                    yield room, after

    def granted(self, room: Room) -> discord.Permissions | None:
        """What the bot may do in a server's room, if the cache can tell."""
        if room.community is None:
            return None
        address = RoomAddress.of(room)
        return granted_in(self._find(snowflake(room.community), address.channel), address)

    async def ask_granted(self, room: Room) -> discord.Permissions | None:
        """The same, as Discord has it now. None in a DM."""
        if room.community is None:
            return None
        address = RoomAddress.of(room)
        return granted_in((await fetch_channel(self._client, address.channel)).channel, address)

    async def look_up(self, room: Room) -> Room:
        """The room as it is now, asking Discord about one that the cache lacks."""
        if not self.is_cached(room):
            await self._fetch_thread(RoomAddress.of(room).target)
        return self._present(room)

    async def changed(self, known: Sequence[Room]) -> list[Room]:
        """Those of these rooms whose visibility now differs, as they are now."""
        for room in [room for room in known if self._is_in_doubt(room)][:LOOK_UPS_PER_CHECK]:
            await self._fetch_thread(RoomAddress.of(room).target)
        present = [(room, self._present(room)) for room in known]
        return [now for before, now in present if now.visibility != before.visibility]

    def remember_thread(self, thread_id: int, thread: discord.Thread | None) -> None:
        """Keep a thread that is archived, or None for one that was deleted."""
        self._archived[thread_id] = thread

    def forget_threads(self) -> None:
        self._archived.clear()

    def _room(self, guild_id: int, channel_id: int, found: ChannelOrThread | None) -> Room:
        channel: GuildChannel | None
        if isinstance(found, discord.Thread):
            address, channel = RoomAddress(found.parent_id, found.id), found.parent
            is_public = not found.is_private() and self._is_public(channel)
        else:
            address, channel = RoomAddress(channel_id), found
            is_public = self._is_public(channel)
        nesting = (address.thread, address.channel, channel.category_id if channel else None)
        return Room(
            id=namespaced(channel_id),
            visibility=Visibility.PUBLIC if is_public else Visibility.PRIVATE,
            address=str(address),
            community=namespaced(guild_id),
            chats=tuple(str(chat) for chat in nesting if chat),
            is_a_thread=bool(address.thread),
        )

    def _present(self, room: Room) -> Room:
        if room.community is None or self._is_in_doubt(room):
            return room
        if self._cached(room) is None:
            return replace(room, visibility=Visibility.PRIVATE)
        return self.describe(snowflake(room.community), RoomAddress.of(room).target)

    def _is_in_doubt(self, room: Room) -> bool:
        """Whether it is a thread of a public channel that may be either archived or deleted."""
        address = RoomAddress.of(room)
        if room.community is None or address.thread is None:
            return False
        if address.thread in self._archived or self.is_cached(room):
            return False
        parent = self.describe(snowflake(room.community), address.channel)
        return parent.visibility is Visibility.PUBLIC

    async def _fetch_thread(self, thread_id: int) -> None:
        with contextlib.suppress(RetryLater, discord.InvalidData, *MALFORMED):
            try:
                found = await self._client.fetch_channel(thread_id)
            except RequestRefused:
                found = None
            self.remember_thread(thread_id, found if isinstance(found, discord.Thread) else None)

    def _cached(self, room: Room) -> ChannelOrThread | None:
        if room.community is None:
            return None
        return self._find(snowflake(room.community), RoomAddress.of(room).target)

    def _find(self, guild_id: int, channel_id: int) -> ChannelOrThread | None:
        if (guild := self._client.get_guild(guild_id)) is None:
            return None
        return guild.get_channel_or_thread(channel_id) or self._archived.get(channel_id)

    def _is_public(self, channel: GuildChannel | None) -> bool:
        if channel is None or channel.guild.me is None:
            return False
        is_visible = channel.permissions_for(channel.guild.me).view_channel
        return is_visible and everyone_reads(channel, self._member_roles)


def _is_an_id(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) <= 20


def granted_in(channel: ChannelOrThread | None, address: RoomAddress) -> discord.Permissions | None:
    """In a thread, `send_messages` says whether the bot may speak in the thread."""
    if not isinstance(channel, GuildChannel) or (bot := channel.guild.me) is None:
        return None
    granted = channel.permissions_for(bot)
    if address.thread:
        if granted.send_messages_in_threads and not granted.send_messages:
            # The library takes Attach Files away with Send Messages, which a thread does not need.
            granted.attach_files = GuildChannel.permissions_for(channel, bot).attach_files
        granted.send_messages = granted.send_messages_in_threads
    return granted


class FetchedChannelCache:
    """What a process that sends, and does not listen, keeps in place of the gateway's cache.

    A fetch takes three requests, so a plain reply makes one only for a server's emoji.
    """

    def __init__(self, client: DiscordClient, clock: Clock) -> None:
        self._client = client
        self._granted: TTLCache[RoomAddress, discord.Permissions | None] = TTLCache(
            MOST_KEPT, PERMISSIONS_TRUSTED_SECONDS, clock.monotonic
        )
        self._emoji: LRUCache[str, Mapping[str, str]] = LRUCache(MOST_KEPT)
        self._has_emoji_of: TTLCache[str, bool] = TTLCache(
            MOST_KEPT, EMOJI_TRUSTED_SECONDS, clock.monotonic
        )

    def emoji(self, room: Room) -> Mapping[str, str]:
        """From the gateway's cache, or else as they were at the last send to the room's server."""
        if not self._client.has_listened:
            return self._emoji.get(room.community or "", {})
        guild = self._client.server_of(room)
        emojis = guild.emojis if guild and guild.me else ()
        return {each.name: str(each) for each in emojis if each.is_usable()}

    async def granted(
        self, room: Room, *, matters: bool, afresh: bool
    ) -> discord.Permissions | None:
        """None in a DM, and may be None where it does not matter."""
        if room.community is None or (room.community in self._has_emoji_of and not matters):
            return None
        address = RoomAddress.of(room)
        if afresh or (granted := self._granted.get(address)) is None:
            try:
                found = await fetch_channel(self._client, address.channel)
            except SendRefused:
                if matters:
                    raise
                return None
            self._granted[address] = granted = granted_in(found.channel, address)
            self._emoji[room.community], self._has_emoji_of[room.community] = found.emoji, True
        return granted
