"""Commands: their menus, and whom one names."""

import logging
import re
from collections.abc import Iterable

import telegram
from cachetools import TTLCache
from telegram import MessageEntity
from telegram.constants import BotCommandLimit

from memekin.core.errors import PlatformError
from memekin.core.platform import CommandSpec
from memekin.platforms.telegram.client import Client

log = logging.getLogger(__name__)

_NAME = re.compile(r"[a-z0-9_]{1,32}")
_COMMAND = re.compile(r"\s*/\w+(\s|$)")
_MOST_COMMANDS = 100
_MOST_USERNAMES = 10_000
# A username can pass to somebody else.
_USERNAME_SECONDS = 24 * 3600


def is_command(text: str) -> bool:
    """Not one that names another bot."""
    return _COMMAND.match(text) is not None


class Menus:
    """One for everybody, and a longer one that a group's admins see in its place."""

    def __init__(self, account: str, client: Client) -> None:
        self._account = account
        self._client = client
        self._shown: tuple[CommandSpec, ...] | None = None

    async def show(self, commands: tuple[CommandSpec, ...]) -> None:
        """Commands work without a menu, so nothing waits for this or fails with it."""
        if commands == self._shown:
            return
        bot, admins = self._client.bot, telegram.BotCommandScopeAllChatAdministrators()
        try:
            with self._client.errors():
                await bot.set_my_commands(_menu(c for c in commands if not c.for_moderators))
                await bot.set_my_commands(_menu(commands), scope=admins)
        except PlatformError:
            log.info("%s could not set its command menu. Typed commands still work.", self._account)
        else:
            self._shown = commands


class Usernames:
    """Who was lately seen under which username in each chat. The Bot API cannot look one up."""

    def __init__(self) -> None:
        self._seen: TTLCache[tuple[int, str], telegram.User] = TTLCache(
            _MOST_USERNAMES, _USERNAME_SECONDS
        )

    def note(self, message: telegram.Message) -> None:
        for each in (message.reply_to_message, message):
            if each and not each.sender_chat and (user := each.from_user) and user.username:
                self._seen[message.chat.id, f"@{user.username}".lower()] = user

    def first_named(self, message: telegram.Message) -> tuple[str, telegram.User] | None:
        """A message's first mention, spelt `@name`, and whom it means, if that is known."""
        kinds: list[str | None] = [MessageEntity.MENTION, MessageEntity.TEXT_MENTION]
        mentions = message.parse_entities(kinds) or message.parse_caption_entities(kinds)
        if not mentions:
            return None
        first = min(mentions, key=lambda entity: entity.offset)
        if first.user:
            return f"@{mentions[first]}", first.user
        user = self._seen.get((message.chat.id, mentions[first].lower()))
        return (mentions[first], user) if user else None


def _menu(commands: Iterable[CommandSpec]) -> list[tuple[str, str]]:
    return [
        (command.name, command.description[: BotCommandLimit.MAX_DESCRIPTION] or command.name)
        for command in commands
        if command.listed and _NAME.fullmatch(command.name)
    ][:_MOST_COMMANDS]
