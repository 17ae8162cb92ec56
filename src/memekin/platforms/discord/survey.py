"""Learning about a channel from requests alone, for when the gateway's cache cannot tell."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import discord
from discord.abc import GuildChannel

from memekin.core.errors import SendRefused
from memekin.platforms.discord.api import Api, Json
from memekin.platforms.discord.errors import UNREADABLE

Place = GuildChannel | discord.Thread


@dataclass(frozen=True, slots=True)
class Survey:
    place: Place | None = None
    """In a server that holds just enough to work out permissions. None for a DM."""
    emoji: Mapping[str, str] = field(default_factory=dict)
    """The tag for each name that the bot may use."""


async def survey(api: Api, channel_id: int) -> Survey:
    """The library's cache is left to the gateway, which alone can keep it current."""
    data = await api.call("GET", "/channels/{channel_id}", channel_id=channel_id)
    if (guild_id := data.get("guild_id")) is None:
        return Survey()
    inside: Json = {"channels": [data], "emojis": [], "stickers": []}
    if "thread_metadata" in data:
        parent = await api.call("GET", "/channels/{channel_id}", channel_id=data["parent_id"])
        inside |= {"channels": [parent], "threads": [data]}
    server = await api.call("GET", "/guilds/{guild_id}", guild_id=guild_id)
    member = "/guilds/{guild_id}/members/{user_id}"
    bot = await api.call("GET", member, guild_id=guild_id, user_id=api.own_id)
    with contextlib.suppress(*UNREADABLE):
        guild = discord.Guild(data=server | inside | {"members": [bot]}, state=api._connection)
        if place := guild.get_channel_or_thread(channel_id):
            return Survey(place, _usable(server.get("emojis", ()), bot))
    raise SendRefused("That is a kind of Discord channel that Memekin does not know")


def _usable(emojis: Iterable[Json], bot: Json) -> dict[str, str]:
    return {
        each["name"]: str(discord.PartialEmoji.from_dict(each))
        for each in emojis
        if each.get("available", True)
        and (not each.get("roles") or {*each["roles"]} & {*bot["roles"]})
    }
