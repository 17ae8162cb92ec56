"""Who may moderate the cast in a room, and which roles a member has."""

import contextlib
import logging
from collections.abc import Collection, Sequence

import discord
from cachetools import TTLCache

from memekin.core.errors import PlatformError
from memekin.core.messages import Message, Room
from memekin.core.platform import MemberStatus
from memekin.platforms.common import MALFORMED
from memekin.platforms.discord.client import DiscordClient
from memekin.platforms.discord.ids import RoomAddress, snowflake
from memekin.platforms.discord.rooms import fetch_channel, roles_called

TRUSTED_SECONDS = 30
MOST_FOUND = 1000
_MOST_KEPT = 2_000

log = logging.getLogger(__name__)


class ModeratorCheck:
    def __init__(self, roles: Sequence[str]) -> None:
        self._roles = roles

    def gave(self, interaction: discord.Interaction) -> bool:
        return self._includes(interaction.user, interaction.permissions)

    def wrote(self, raw: discord.Message) -> bool:
        """False when in doubt: unlike an interaction, a message leaves the sums to the cache."""
        return isinstance(raw.author, discord.Member) and self.has(raw.author, raw.channel.id)

    def has(self, author: discord.Member, channel_id: int) -> bool:
        granted = discord.Permissions.none()
        if channel := author.guild.get_channel_or_thread(channel_id):
            # It raises for a thread whose channel is not in the cache.
            with contextlib.suppress(discord.ClientException):
                granted = channel.permissions_for(author)
        return self._includes(author, granted)

    def _includes(self, user: discord.User | discord.Member, granted: discord.Permissions) -> bool:
        if not isinstance(user, discord.Member):
            return False
        if granted.manage_messages or granted.administrator or user.id == user.guild.owner_id:
            return True
        return any(
            role in user.roles for name in self._roles for role in roles_called(user.guild, name)
        )


class MemberRoles:
    def __init__(self, client: DiscordClient, moderators: ModeratorCheck) -> None:
        self._client = client
        self._moderators = moderators
        self._known: TTLCache[tuple[int, int], MemberStatus] = TTLCache(_MOST_KEPT, TRUSTED_SECONDS)

    async def of(self, message: Message) -> MemberStatus:
        if message.room.community is None or message.author.is_bot:
            return MemberStatus()
        # A thread has its channel's permissions, and the channel is the surer to be in the cache.
        key = (RoomAddress.of(message.room).channel, snowflake(message.author.id))
        if (standing := self._known.get(key)) is None:
            try:
                self._known[key] = standing = await self._look_up(*key)
            except (PlatformError, *MALFORMED) as error:
                log.warning("Somebody's roles in %s are unknown. %s", message.room.id, error)
                standing = MemberStatus()
        # Any other message's mark serves the prompt, and grants nothing.
        was_checked = message.by_moderator and message.text.startswith("/")
        return MemberStatus(standing.moderates or was_checked, standing.roles)

    async def names_in(self, room: Room, starts: Collection[str]) -> set[str]:
        """Unlike listing the members, searching them needs no privileged intent."""
        if room.community is None:
            return set()
        route, guild, names = "/guilds/{guild_id}/members/search", snowflake(room.community), set()
        for start in starts:
            query = {"query": start, "limit": MOST_FOUND}
            for found in await self._client.call("GET", route, query=query, guild_id=guild):
                user = found["user"]
                names |= {found.get("nick"), user.get("global_name"), user["username"]}
        return names - {None}

    async def _look_up(self, channel_id: int, user: int) -> MemberStatus:
        channel = (
            self._client.get_channel(channel_id)
            or (await fetch_channel(self._client, channel_id)).channel
        )
        if not isinstance(channel, discord.abc.GuildChannel):
            return MemberStatus()
        data = await self._client.ask_member(channel.guild.id, user)
        member = discord.Member(data=data, guild=channel.guild, state=self._client._connection)
        held = [role for role in member.roles if not role.is_default()]
        roles = frozenset(each for role in held for each in (str(role.id), role.name.lower()))
        return MemberStatus(self._moderators.has(member, channel_id), roles)
