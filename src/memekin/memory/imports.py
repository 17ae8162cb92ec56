"""Turns that come from outside: from a program, or from a file."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, field_validator

from memekin.core.clock import microseconds
from memekin.core.errors import Fault, FileFaults, MemekinError
from memekin.core.messages import Person
from memekin.core.temperaments import EMOTIONS
from memekin.core.text import LONGEST_MESSAGE, checked_message, well_formed
from memekin.core.textfile import read_text
from memekin.memory.audience import Place
from memekin.memory.turns import StoredTurn, Turn, character_id

LARGEST_FILE_BYTES = 512 * 2**20
MOST_FAULTS = 20

_EPOCH = r"\d{10}(\d{3})?(\.\d*)?"
"""Seconds or milliseconds, from September 2001 on."""
_REMEDIES = {
    "at": "Give a time with its zone, such as 2026-05-08T13:56:00Z",
    "text": f"Give text of at most {LONGEST_MESSAGE:,} characters",
}


def local_person(name: str) -> Person:
    name = well_formed(name).strip()
    if not name:
        raise MemekinError("The user's name is empty. Give one, so that they can be remembered.")
    return Person(f"local:{name}", name)


def person_id(name_or_id: str) -> str:
    return name_or_id if ":" in name_or_id else local_person(name_or_id).id


def room_id(name_or_id: str) -> str:
    if not name_or_id.strip():
        raise MemekinError("`room` is empty. Give the room a name.")
    name = well_formed(name_or_id)
    return name if ":" in name else f"local:room:{name}"


def stored_turn(turn: Turn, place: Place, hearer: str, received: int) -> StoredTurn:
    if turn.at.utcoffset() is None:
        raise MemekinError(
            f"The time of turn {turn.id!r} has no time zone. Give one, such as `tzinfo=UTC`."
        )
    speaker_id = well_formed(
        person_id(turn.speaker_id) if turn.speaker_id else local_person(turn.speaker).id
    )
    return StoredTurn(
        id=well_formed(str(turn.id)),
        room=place.room,
        audience=place.audience,
        heard_by=(hearer,),
        order=microseconds(turn.at),
        received=received,
        at=turn.at,
        speaker_id=speaker_id,
        speaker=well_formed(turn.speaker),
        text=checked_message(turn.text),
        by_bot=speaker_id.startswith(character_id("")),
    )


def in_order(turns: Iterable[StoredTurn]) -> list[StoredTurn]:
    """Turns of the same time keep the order in which they were given."""
    ordered: list[StoredTurn] = []
    for turn in sorted(turns, key=lambda turn: turn.order):
        tied = ordered and turn.order <= ordered[-1].order
        ordered.append(replace(turn, order=ordered[-1].order + 1) if tied else turn)
    return ordered


class Line(BaseModel):
    """One turn in a file. Keys that other tools add are passed over."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    speaker: str = Field(pattern=r"\S")
    text: str = Field(max_length=LONGEST_MESSAGE)
    at: AwareDatetime
    id: str | None = None
    speaker_id: str | None = None
    room: str | None = Field(None, pattern=r"\S")
    audience: str | None = Field(None, pattern=r"^(direct|room|community):")
    heard_by: tuple[str, ...] = ()
    order: int | None = Field(None, gt=-(2**62), lt=2**62)
    answers: tuple[str, ...] = ()
    draws_on: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    emotions: tuple[str, ...] = ()

    @field_validator("at", mode="before")
    @classmethod
    def _is_no_bare_date(cls, at: object) -> object:
        """As seconds since 1970, 20260508 would be a day in that year."""
        if re.fullmatch(r"-?[\d.]+", str(at).strip()) and not re.fullmatch(_EPOCH, str(at).strip()):
            raise ValueError
        return at

    def turn(self) -> Turn:
        """Without an id it gets one from its content, so that importing twice stores it once."""
        who, words = map(_canonical, (self.speaker_id or self.speaker, self.text))
        content = json.dumps([who, self.at.timestamp(), words])
        id_ = self.id or hashlib.blake2b(content.encode(), digest_size=12).hexdigest()
        return Turn(
            id=id_, speaker=self.speaker, text=self.text, at=self.at, speaker_id=self.speaker_id
        )

    def restored(self, turn: StoredTurn) -> StoredTurn:
        """With what only Memekin's own export says of a turn."""
        return replace(
            turn,
            audience=self.audience or turn.audience,
            heard_by=self.heard_by or turn.heard_by,
            order=self.order or turn.order,
            answers=self.answers,
            draws_on=self.draws_on,
            people=self.people,
            emotions=tuple(name for name in self.emotions if name in EMOTIONS),
        )


def read_lines(path: Path) -> list[tuple[int, Line]]:
    """The turns in a file of JSON lines, each with its line's number. Raises `FileFaults`."""
    lines, faults = [], []
    for number, entry in _entries(read_text(path, LARGEST_FILE_BYTES)):
        try:
            lines.append((number, Line.model_validate(entry)))
        except ValidationError as error:
            faults.append(Fault(path, number, *_explained(error)))
            if len(faults) == MOST_FAULTS:
                break
    if faults:
        raise FileFaults(faults)
    return lines


def _entries(text: str) -> Iterator[tuple[int, Any]]:
    """An array, or objects spread over several lines, read the same as one object to a line."""
    decoder, position, number = json.JSONDecoder(strict=False), 0, 1
    while True:
        while position < len(text) and text[position] in " \t\r\n\ufeff\xa0\x1a[],":
            number += text[position] == "\n"
            position += 1
        if position == len(text):
            return
        try:
            entry, end = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            yield number, None
            return
        yield (
            number,
            {k: _mended(v) for k, v in entry.items()} if isinstance(entry, dict) else entry,
        )
        number += text.count("\n", position, end)
        position = end


def _canonical(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _mended(value: object) -> object:
    return well_formed(value) if isinstance(value, str) else value


def _explained(error: ValidationError) -> tuple[str, str]:
    first = error.errors()[0]
    if not first["loc"]:
        return "this is not a JSON object", 'Write {"speaker": …, "text": …, "at": …} on each line'
    key = str(first["loc"][0])
    problem = "is missing" if first["type"] == "missing" else "cannot be used"
    return f"`{key}` {problem}", _REMEDIES.get(key, "Give it as text that is not empty")
