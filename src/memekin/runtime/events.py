"""What the inbox holds."""

from dataclasses import dataclass
from datetime import datetime

from memekin.core.messages import Action, Message


@dataclass(frozen=True, slots=True)
class Event:
    message: Message
    received: datetime
    order: int

    @property
    def id(self) -> str:
        message = self.message
        said = f"{message.account}\n{message.id}"
        # An edit may restore earlier words, so it is never a repeat.
        return said if message.action is Action.SAID else f"{said}\n{self.order}"
