"""A stand-in for Telegram's Bot API."""

from memekin.testing.telegram.server import TelegramServer
from memekin.testing.telegram.world import Bot, Chat, Post, Request, Topic, User

__all__ = ["Bot", "Chat", "Post", "Request", "TelegramServer", "Topic", "User"]
