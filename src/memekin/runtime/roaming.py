"""One person who writes in more rooms at once than anybody could be talking in."""

from cachetools import LRUCache

from memekin.core.limit_settings import Limits
from memekin.core.messages import Action, Message

ROOMS_PER_REPLY = 5
"""A minute's rooms, for each reply that one person may have in it."""
MOST_PEOPLE = 1_000
ROAMING = "shed: this person wrote in too many rooms in one minute"


class Roaming:
    """It goes by when a message was said, so neither a backlog nor a repeat counts as a flood."""

    def __init__(self, limits: Limits) -> None:
        self._most_rooms = ROOMS_PER_REPLY * limits.replies_per_minute
        self._rooms: LRUCache[tuple[str, int], set[str]] = LRUCache(MOST_PEOPLE)

    def goes_too_far(self, message: Message) -> bool:
        if message.action is not Action.SAID:
            return False
        minute = int(message.at.timestamp()) // 60
        rooms = self._rooms.setdefault((message.author.id, minute), set())
        if len(rooms) < self._most_rooms:
            rooms.add(message.room.id)
        return message.room.id not in rooms
