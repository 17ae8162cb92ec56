"""Who may moderate a chat."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from cachetools import TTLCache
from telegram.constants import ChatMemberStatus

from memekin.core.errors import PlatformError, SendRefused
from memekin.core.messages import Action, Message
from memekin.platforms.telegram.client import TelegramClient
from memekin.platforms.telegram.commands import is_command
from memekin.platforms.telegram.content import name_of
from memekin.platforms.telegram.ids import DM, ChatAddress

log = logging.getLogger(__name__)

TRUSTED_SECONDS = 30
_MOST_KEPT = 2_000
_IN_CHARGE = (ChatMemberStatus.OWNER, ChatMemberStatus.ADMINISTRATOR)

_ChatMember = tuple[int, int]
"""A chat, and who wrote in it: a user or, as a negative id, a chat."""


class ModeratorCheck:
    def __init__(self, client: TelegramClient) -> None:
        self._client = client
        self._known: TTLCache[_ChatMember, bool] = TTLCache(_MOST_KEPT, TRUSTED_SECONDS)

    async def marked(self, messages: Sequence[Message]) -> list[Message]:
        """The messages, with `by_moderator` set on the commands of admins."""
        writers = [member_of(message) if _is_a_command(message) else None for message in messages]
        asking = list({writer for writer in writers if writer})
        answers = await asyncio.gather(*map(self._moderates, asking))
        admins = {writer for writer, moderates in zip(asking, answers, strict=True) if moderates}
        return [
            replace(message, by_moderator=True) if writer in admins else message
            for message, writer in zip(messages, writers, strict=True)
        ]

    async def wrote(self, message: Message) -> bool:
        writer = member_of(message)
        # On ordinary talk, `by_moderator` may be minutes old.
        is_checked = message.by_moderator and _is_a_command(message)
        return is_checked or (writer is not None and await self._moderates(writer))

    async def names_in(self, chat: int) -> set[str]:
        """The admins', since a bot cannot list the other members."""
        with self._client.errors(refusal=SendRefused):
            admins = await self._client.bot.ask_about("getChatAdministrators", chat)
        users = [admin["user"] for admin in admins]
        return {name for user in users for name in (name_of(user), user.get("username")) if name}

    async def _moderates(self, writer: _ChatMember) -> bool:
        chat, author = writer
        if author < 0:
            # Only an admin can write as the group. Anybody can write as a channel of their own.
            return author == chat
        if (known := self._known.get(writer)) is not None:
            return known
        try:
            self._known[writer] = found = await self._look_up(chat, author)
        except PlatformError as error:
            log.warning("A message in telegram:%d counts as a member's. %s", chat, error)
            return False
        return found

    async def _look_up(self, chat: int, user: int) -> bool:
        ask = self._client.bot.ask_about
        try:
            with self._client.errors(refusal=SendRefused):
                member = await ask("getChatMember", chat, user_id=user)
                return member["status"] in _IN_CHARGE
        except SendRefused:
            # Telegram promises that answer only to a bot that is an admin itself.
            with self._client.errors(refusal=SendRefused):
                admins = await ask("getChatAdministrators", chat)
                return any(admin["user"]["id"] == user for admin in admins)


def _is_a_command(message: Message) -> bool:
    return message.action is Action.SAID and is_command(message.text)


def member_of(message: Message) -> _ChatMember | None:
    """None unless it is a person's message in a group."""
    if message.author.is_bot:
        return None
    address = ChatAddress.of(message.account, message.room)
    author = message.author.id.removeprefix("telegram:").partition("#")[0]
    return None if address.kind == DM else (address.chat, int(author))
