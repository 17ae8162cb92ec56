"""What every reader is given, and what it gives."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from enum import Enum
from pathlib import Path
from typing import Literal, TypeAlias

from memekin.core.errors import Fault, FileFaults
from memekin.core.messages import Person, Room, RoomDetails

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
MALFORMED = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)
"""What reading a message raises if it is not as its program writes them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ReaderOptions:
    zone: tzinfo
    """For times that name none."""
    owner: Person
    accounts: Collection[str] = ()
    """The ids of the cast's accounts on the export's platform."""
    characters: Mapping[str, str] = field(default_factory=dict)
    """The cast's ids, by their case-folded names and ids."""
    character: str | None = None
    chat: str | None = None
    dates: DateOrder | None = None
    """These three are the owner's choices, if any."""

    def iso_time(self, written: str) -> datetime:
        at = datetime.fromisoformat(written.strip())
        return at if at.tzinfo else at.replace(tzinfo=self.zone)


@dataclass(frozen=True, slots=True)
class Chat:
    """The room that lines came from, as far as the export tells."""

    room: Room
    details: RoomDetails
    source: str
    """The chat's id in the export, which its topics share."""
    is_live: bool = True
    """It is a room on a platform that the cast can be in."""
    shares_ids: bool = True
    """Its lines have the ids under which the cast would have heard them."""
    may_be_public: bool = False
    character: str | None = None
    """For the owner's own chat with a character, which that is."""


@dataclass(frozen=True, slots=True)
class Line:
    chat: Chat
    id: str
    author: Person
    text: str
    at: datetime
    quotes: str = ""
    answers: str = ""
    """For a character's line, the id of the owner's before it."""


class LeftOut(Enum):
    """Why a message is not stored. Each value follows a count."""

    WORDLESS = "with no words, such as media and service messages"
    BOT = "by bots, the cast's own among them"
    COMMAND = "with a command"
    OTHER_CHAT = "in chats other than groups, which --chat NAME imports one at a time"
    NOT_CHOSEN = "in other chats"
    DISTRESS = "telling of distress"
    UNWANTED = "by people who opted out or were forgotten"
    ERASED = "erased before, which --even-erased brings back"
    ANSWER = "in answer to a line that was left out"
    TOO_OLD = "older than `memory.keep_days`"


class CutShort(FileFaults):
    """The file ends too soon. All that came before is sound."""


class UnclearDates(FileFaults):
    """`readings` says what the `example` would mean in each order that is possible."""

    def __init__(self, path: Path, line: int, example: str, readings: dict[DateOrder, str]) -> None:
        problem = f"the order of day and month in dates such as {example} cannot be told"
        flags = ", or ".join(f"--dates {order} if that is {day}" for order, day in readings.items())
        super().__init__([Fault(path, line, problem, f"Give {flags}")])
        self.example, self.readings = example, readings


class LineIds:
    """Ids for lines that have none of their own, and which are the same in a later export."""

    def __init__(self) -> None:
        self._seen: Counter[bytes] = Counter()
        self._when: object = None

    def next(self, when: object, *what: str) -> str:
        if when != self._when:
            self._seen.clear()
            self._when = when
        content = ascii([str(when), *(" ".join(each.split()) for each in what)])
        digest = hashlib.blake2b(content.encode(), digest_size=10).digest()
        self._seen[digest] += 1
        return f"import:{digest.hex()}.{self._seen[digest]}"
