"""What a group's messages do not carry: its admins and its description."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache

from memekin.core.errors import PlatformError
from memekin.core.messages import Message
from memekin.core.tasks import Tasks
from memekin.platforms.common import label
from memekin.platforms.telegram.client import Json, TelegramClient
from memekin.platforms.telegram.content import safe_words
from memekin.platforms.telegram.ids import DM, ChatAddress
from memekin.platforms.telegram.moderators import member_of

FRESH_SECONDS = 300
WAIT_SECONDS = 0.3
"""For a group's first look-up. No message waits for a later one."""
_MOST_GROUPS = 5_000
_MOST_AT_ONCE = 20


@dataclass(slots=True)
class _Group:
    admins: frozenset[int] = frozenset()
    topic: str = ""
    due: float = 0


class GroupCache:
    def __init__(self, client: TelegramClient) -> None:
        self._client = client
        self._groups: LRUCache[int, _Group] = LRUCache(_MOST_GROUPS)
        self._asking = Tasks()

    async def look_up(self, messages: Sequence[Message]) -> None:
        """Ask about those of their groups that are new or stale."""
        first = []
        for chat in {_chat_of(message) for message in messages} - {0}:
            is_new = chat not in self._groups
            group = _Group() if is_new else self._groups[chat]
            if group.due <= time.monotonic() and len(self._asking) < _MOST_AT_ONCE:
                group.due, self._groups[chat] = time.monotonic() + FRESH_SECONDS, group
                task = self._asking.start(self._ask(chat, group))
                first += [task] * is_new
        if first:
            await asyncio.wait(first, timeout=WAIT_SECONDS)

    def described(self, message: Message) -> Message:
        """With its room's topic, and `by_moderator` unless it may be a command."""
        if (group := self._groups.get(chat := _chat_of(message))) is None:
            return message
        if group.topic and message.room_details.name:
            details = replace(message.room_details, topic=group.topic)
            message = replace(message, room_details=details)
        writer = member_of(message)
        is_admin = writer and (writer[1] == chat or writer[1] in group.admins)
        is_talk = not message.text.lstrip().startswith("/")
        return replace(message, by_moderator=True) if is_admin and is_talk else message

    async def close(self) -> None:
        await self._asking.cancel()

    async def _ask(self, chat: int, group: _Group) -> None:
        """What cannot be had stays as it was."""
        ask = self._client.bot.ask_about
        with contextlib.suppress(PlatformError), self._client.errors():
            admins = await ask("getChatAdministrators", chat)
            group.admins = frozenset(admin["user"]["id"] for admin in admins)
        with contextlib.suppress(PlatformError), self._client.errors():
            group.topic = label(_topic(await ask("getChat", chat)))


def _chat_of(message: Message) -> int:
    """0 for a DM."""
    address = ChatAddress.of(message.account, message.room)
    return 0 if address.kind == DM else address.chat


def _topic(chat: Json) -> str:
    """A pinned message serves only if it is in the group's or its channel's name, for all topics.

    A topic is kept with the room, where a person's `/forget` would not reach their own words.
    """
    pinned = chat.get("pinned_message", {})
    is_the_groups = pinned.get("sender_chat", {}).get("id") == chat["id"]
    is_official = is_the_groups or pinned.get("is_automatic_forward")
    serves = is_official and not pinned.get("is_topic_message")
    return chat.get("description") or (safe_words(pinned) if serves else "")
