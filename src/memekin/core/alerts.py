"""How any part of the program gets the owner's attention."""

from typing import Protocol


class Alert(Protocol):
    def __call__(self, topic: str, text: str) -> None:
        """Log `text`, and send it to the owner unless they have lately heard of its topic.

        It returns at once, and is called on the event loop. The text holds no member's words.
        """
