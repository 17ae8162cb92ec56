"""Where a post goes, as owners write it."""

import re
from dataclasses import dataclass
from typing import Self

from memekin.core.errors import Invalid


@dataclass(frozen=True, slots=True)
class Target:
    platform: str
    chat: str = ""
    """A channel's or a thread's id on Discord. On Telegram `ID`, `ID:TOPIC` or `@name`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `Invalid`."""
        if not re.fullmatch(r"x|discord:\d+|telegram:(-?\d+(:\d+)?|@\w+)", text, re.ASCII):
            remedy = "Write `discord:CHANNEL_ID`, `telegram:CHAT_ID` or `x`"
            raise Invalid("is not a place to post", remedy)
        platform, _, chat = text.partition(":")
        return cls(platform, chat)

    def __str__(self) -> str:
        return f"{self.platform}:{self.chat}" if self.chat else self.platform
