"""All that is known of a character before any model is asked."""

import json
import re
import unicodedata
from dataclasses import dataclass

import regex

from memekin.characters.file import MAX_NAME
from memekin.core.errors import MemekinError
from memekin.vision.sight import Sight

LONGEST_ABOUT = 2_000
_LONGEST_FOUND_NAME = 32
_DEVICE_WORDS = re.compile(
    r"(?i)im(g|ages?)|dsc\w?|pxl|photo|pic(ture)?|screen|shot|screenshot|download|unknown|unnamed"
    r"|untitled|file|meme|copy|final|whatsapp|wa|tenor|giphy|at|[ap]m"
)


@dataclass(frozen=True, slots=True)
class Seed:
    name: str
    about: str = ""
    sight: Sight | None = None

    @property
    def caption(self) -> str:
        return inert(self.sight.caption) if self.sight else ""

    @property
    def motto(self) -> str:
        """The caption as it would be typed: a character that is shown capitals shouts."""
        text = re.sub(r"(?<!°)\b[^\W\d]+\b", lambda word: _calm(word[0]), self.caption)
        return text[:1].upper() + text[1:]

    def as_data(self, longest: int = LONGEST_ABOUT) -> str:
        """For a prompt, each text on one line between quotes that it cannot close."""
        facts = {"Name": self.name, "About": self.about, "Caption": self.motto}
        return "\n".join(
            f"{key}: {json.dumps(text[:longest], ensure_ascii=False)}"
            for key, text in facts.items()
            if text
        )


def inert(text: str) -> str:
    """On one line, with nothing that a character's file would take for a macro."""
    text = " ".join(regex.sub(r"[\p{Cc}\p{Cs}\ufeff\ufffe\uffff]", " ", text).split())
    return re.sub(r"([{}])\1+", r"\1", unicodedata.normalize("NFC", text))


def checked_name(name: str) -> str:
    name = inert(name)
    if not regex.search(r"[\p{L}\p{N}\p{S}\p{P}]", name) or len(name) > MAX_NAME:
        raise MemekinError(f"A name needs 1 to {MAX_NAME} characters that can be seen. Retype it.")
    return name


def checked_about(about: str) -> str:
    if len(about) > LONGEST_ABOUT:
        raise MemekinError(
            f"--about is over the limit of {LONGEST_ABOUT:,} characters. "
            "Shorten it, and add the rest to the character's file afterwards."
        )
    return inert(about)


def name_from(stem: str, sight: Sight) -> str:
    """The file's name, unless a camera or a site gave it; else the caption's first words."""
    parts = regex.findall(r"[\p{L}\p{N}\p{M}]+", inert(stem))
    chosen = [
        part
        for part in parts
        if not (_DEVICE_WORDS.fullmatch(part) or regex.search(r"\d.|^\d|\p{Ll}\p{Lu}{2}", part))
    ]
    words = chosen or regex.findall(r"\w[\w'’]*", sight.caption)[:3] or [*sight.colours[:1], "meme"]
    return " ".join(word.capitalize() for word in words[:4])[:_LONGEST_FOUND_NAME].strip()


def _calm(word: str) -> str:
    return word.lower() if word.isupper() and word != "I" else word
