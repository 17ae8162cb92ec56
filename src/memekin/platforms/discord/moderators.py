"""Who may moderate the cast in a room."""

import contextlib
from collections.abc import Sequence

import discord

from memekin.platforms.discord.audience import roles_called


class Moderators:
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
