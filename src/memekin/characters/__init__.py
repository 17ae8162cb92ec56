"""Characters, their files, and the cast that they make up."""

from memekin.characters.cast import Cast, bundled_folder, load_cast
from memekin.characters.character import Character, ExampleLine, Lines, Style
from memekin.characters.file import load_character
from memekin.characters.formats import id_of

__all__ = [
    "Cast",
    "Character",
    "ExampleLine",
    "Lines",
    "Style",
    "bundled_folder",
    "id_of",
    "load_cast",
    "load_character",
]
