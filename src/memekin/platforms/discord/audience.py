"""Whether every member of a server can read a channel."""

from collections.abc import Sequence

import discord
from discord.abc import GuildChannel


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
