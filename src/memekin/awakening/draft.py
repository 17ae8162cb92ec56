"""The parts of a character that somebody has to write, and what makes a line usable."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields

from memekin.awakening.seed import inert

LONGEST_LINE = 300
_MOST_LINES = 6
_LONGEST_TERM = 40
_OUT_OF_CHARACTER = re.compile(
    r"(?i)\b(as an ai|language model|(ai|virtual|helpful) assistant|assist you|smollm)\b"
    r"|\bi (can['’]?t|cannot) (help|assist|fulfil+) (with )?th|^(name|about|caption):|https?://"
)


@dataclass(frozen=True, slots=True)
class Draft:
    """What is empty has not been written."""

    bio: tuple[str, ...] = ()
    style: tuple[str, ...] = ()
    adjectives: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    temperament: str = ""
    greeting: str = ""
    dialogue: tuple[tuple[str, str], ...] = ()
    """A member's words, and the character's answer."""
    posts: tuple[str, ...] = ()

    def missing(self) -> list[str]:
        return [part.name for part in fields(self) if not getattr(self, part.name)]

    def filled_from(self, other: "Draft") -> "Draft":
        parts = (part.name for part in fields(self))
        return Draft(**{part: getattr(self, part) or getattr(other, part) for part in parts})


def usable_line(value: object) -> str:
    """A model's text made fit for a character's file, or "" if it is not."""
    if not isinstance(value, str):
        return ""
    text = inert(value)
    fit = any(map(str.isalpha, text)) and len(text) <= LONGEST_LINE
    return text if fit and not _OUT_OF_CHARACTER.search(text) else ""


def usable_lines(values: Iterable[object]) -> tuple[str, ...]:
    lines = {line.casefold(): line for line in map(usable_line, values) if line}
    return tuple(lines.values())[:_MOST_LINES]


def usable_terms(values: Iterable[object], most_words: int) -> tuple[str, ...]:
    terms = (value.strip(" .\"'*") for value in values if isinstance(value, str))
    return usable_lines(
        term for term in terms if len(term.split()) <= most_words and len(term) <= _LONGEST_TERM
    )
