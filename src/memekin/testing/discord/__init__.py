"""A stand-in for Discord's REST API and gateway."""

from memekin.testing.discord.server import DiscordServer
from memekin.testing.discord.world import (
    Bot,
    Channel,
    Emoji,
    Guild,
    Interaction,
    Permission,
    Post,
    Request,
    Role,
    User,
    Webhook,
)

__all__ = [
    "Bot",
    "Channel",
    "DiscordServer",
    "Emoji",
    "Guild",
    "Interaction",
    "Permission",
    "Post",
    "Request",
    "Role",
    "User",
    "Webhook",
]
