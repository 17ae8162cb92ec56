"""Telegram, through python-telegram-bot. Importing this package loads that library."""

from memekin.platforms.telegram.adapter import TelegramPlatform

__all__ = ["TelegramPlatform"]
