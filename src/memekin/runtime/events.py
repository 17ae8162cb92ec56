"""What the inbox holds."""

from dataclasses import dataclass
from datetime import datetime

from memekin.core.messages import Message


@dataclass(frozen=True, slots=True)
class Event:
    message: Message
    received: datetime
    order: int

    @property
    def id(self) -> str:
        return f"{self.message.account}\n{self.message.id}"
