"""What a character is."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from memekin.core.messages import Persona
from memekin.core.sources import Source
from memekin.core.styles import DEFAULT_STYLE, MemoryStyle


@dataclass(frozen=True, slots=True)
class Style:
    """Directions for how to write: always, in conversation, and in posts."""

    all: tuple[str, ...] = ()
    chat: tuple[str, ...] = ()
    post: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Lines:
    """What a character says when the model cannot be asked."""

    unavailable: str = "I can't think straight just now. Try me again in a little while."
    limited: str = "I need a break from talking."


@dataclass(frozen=True, slots=True)
class ExampleLine:
    text: str
    by_character: bool


@dataclass(frozen=True, slots=True)
class Character:
    id: str
    name: str
    aliases: tuple[str, ...] = ()
    """Other names that it answers to."""
    system: str = ""
    bio: tuple[str, ...] = ()
    lore: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    adjectives: tuple[str, ...] = ()
    style: Style = Style()
    message_examples: tuple[tuple[ExampleLine, ...], ...] = ()
    """Conversations, each with at least one line by the character."""
    post_examples: tuple[str, ...] = ()
    knowledge: tuple[Source, ...] = ()
    picture: Path | None = None
    lines: Lines = Lines()
    memory: MemoryStyle = DEFAULT_STYLE

    @property
    def persona(self) -> Persona:
        return Persona(self.id, self.name, self.picture)


def name_key(name: str) -> str:
    """What two spellings of one name have in common, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
