"""How Telegram's ids are written in Memekin's ids and addresses."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from memekin.core.messages import Room, Visibility

DM, BASIC_GROUP, SUPERGROUP, CHANNEL = "private", "group", "supergroup", "channel"


def account_id(token: str) -> str:
    if bot_id := re.fullmatch(r"([0-9]+):.+", token):
        return f"telegram:{bot_id[1]}"
    return f"telegram:{hashlib.sha256(token.encode()).hexdigest()[:16]}"


def poll_id(number: str) -> str:
    return f"telegram:poll:{number}"


@dataclass(frozen=True, slots=True)
class ChatAddress:
    """A chat, or a topic in one, as one account sees it."""

    account: str
    kind: str
    """Telegram's type of the chat."""
    chat: int
    topic: int | None = None

    @classmethod
    def of(cls, account: str, room: Room) -> Self:
        kind, chat, topic = room.address.split(":")
        return cls(account, kind, int(chat), int(topic) if topic else None)

    @classmethod
    def of_chat(cls, account: str, chat: Mapping[str, Any], topic: int | None = None) -> Self:
        """From Telegram's own description of the chat."""
        return cls(account, str(chat["type"]), int(chat["id"]), topic)

    @property
    def room(self) -> Room:
        chat = f"{self.account}:dm:{self.chat}" if self.kind == DM else f"telegram:{self.chat}"
        return Room(
            id=f"{chat}:{self.topic}" if self.topic else chat,
            visibility=Visibility.DIRECT if self.kind == DM else Visibility.PRIVATE,
            address=f"{self.kind}:{self.chat}:{self.topic or ''}",
            chats=(str(self.chat),),
            is_a_thread=bool(self.topic),
        )

    def holding(self, message_id: str) -> "ChatAddress":
        """Itself, or its supergroup if a send to this basic group was followed there."""
        shared = re.fullmatch(r"telegram:(-[0-9]+)/[0-9]+", message_id)
        if shared and self.kind == BASIC_GROUP:
            return ChatAddress(self.account, SUPERGROUP, int(shared[1]))
        return self

    def message_id(self, number: int) -> str:
        return f"{self._numbering}/{number}"

    def number_of(self, message_id: str) -> int | None:
        """Telegram's number for a message, unless it would mean another message here.

        It would if another account saw it in a basic group, or if the group was since upgraded.
        """
        numbering, _, number = message_id.rpartition("/")
        return int(number) if numbering == self._numbering else None

    def link_to(self, message_id: str) -> str:
        """Only a supergroup's and a channel's messages have links. They open for its members."""
        if self.kind not in (SUPERGROUP, CHANNEL) or not (number := self.number_of(message_id)):
            return ""
        topic = f"{self.topic}/" if self.topic else ""
        return f"https://t.me/c/{-self.chat - 10**12}/{topic}{number}"

    @property
    def _numbering(self) -> str:
        """Only in a supergroup or a channel do all accounts see the same message numbers."""
        is_shared = self.kind in (SUPERGROUP, CHANNEL)
        return f"telegram:{self.chat}" if is_shared else f"{self.account}:{self.chat}"
