"""What a message's author is in a server, asked of Discord only when somebody wants to know."""

import logging

import discord
from cachetools import TTLCache

from memekin.core.errors import PlatformError
from memekin.core.messages import Message
from memekin.core.platform import Standing
from memekin.platforms.discord.api import Api
from memekin.platforms.discord.errors import UNREADABLE
from memekin.platforms.discord.ids import Address, snowflake
from memekin.platforms.discord.moderators import Moderators
from memekin.platforms.discord.survey import survey

log = logging.getLogger(__name__)

TRUSTED_SECONDS = 30
_MOST_KEPT = 2_000


class Standings:
    """Listing a server's members takes a privileged intent, but asking for one of them does not."""

    def __init__(self, api: Api, moderators: Moderators) -> None:
        self._api = api
        self._moderators = moderators
        self._known: TTLCache[tuple[int, int], Standing] = TTLCache(_MOST_KEPT, TRUSTED_SECONDS)

    async def of(self, message: Message) -> Standing:
        if message.room.community is None or message.author.is_bot:
            return Standing()
        # A thread has its channel's permissions, and the channel is the surer to be in the cache.
        seat = (Address.of(message.room).channel, snowflake(message.author.id))
        if (standing := self._known.get(seat)) is None:
            try:
                self._known[seat] = standing = await self._look_up(*seat)
            except (PlatformError, *UNREADABLE) as error:
                log.warning("Somebody's roles in %s are unknown. %s", message.room.id, error)
                standing = Standing()
        return Standing(standing.moderates or message.by_moderator, standing.roles)

    async def _look_up(self, channel_id: int, user: int) -> Standing:
        channel = self._api.get_channel(channel_id) or (await survey(self._api, channel_id)).place
        if not isinstance(channel, discord.abc.GuildChannel):
            return Standing()
        route = "/guilds/{guild_id}/members/{user_id}"
        data = await self._api.call("GET", route, guild_id=channel.guild.id, user_id=user)
        member = discord.Member(data=data, guild=channel.guild, state=self._api._connection)
        held = [role for role in member.roles if not role.is_default()]
        roles = frozenset(each for role in held for each in (str(role.id), role.name.lower()))
        return Standing(self._moderators.has(member, channel_id), roles)
