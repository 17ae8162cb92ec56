"""Discord, through discord.py."""

from memekin.platforms.discord.platform import DiscordPlatform

__all__ = ["DiscordPlatform"]
