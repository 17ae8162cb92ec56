"""Which font draws which sign: the bundled one, else one of the system's that has it."""

import os
import sys
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

import regex
from PIL import ImageFont, features

from memekin.vision.errors import CannotDraw

_MOST_FONTS = 1_500
_BITMAP_SIZES = (109, 160)
"""The only sizes at which Noto's and Apple's emoji load."""
_NEEDS_SHAPING = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\u0900-\u0dff\u0f00-\u109f\u1780-\u17ff]"
_EMOJI = r"[\p{Emoji_Presentation}\ufe0f\u20e3]"
_UNSEEN = r"\p{Default_Ignorable_Code_Point}"


@dataclass(frozen=True, slots=True)
class Face:
    path: Path
    bitmap_size: int | None = None
    """Set for colour emoji, which are drawn at this size and then scaled."""

    @property
    def is_bold(self) -> bool:
        return bool(regex.search("(?i)bold|bd$", self.path.stem))

    def at(self, size: int) -> ImageFont.FreeTypeFont:
        return _font(self.path, self.bitmap_size or size)


@dataclass(frozen=True, slots=True)
class Sign:
    """What a reader takes for one character."""

    text: str
    face: Face


BUNDLED = Face(Path(__file__).parent / "font" / "RobotoCondensed-Bold.ttf")


def signs_of(text: str) -> list[Sign]:
    """In capitals, without emoji that no font has. Raises `CannotDraw` for any other such sign."""
    if regex.search(_NEEDS_SHAPING, text) and not features.check("raqm"):
        raise CannotDraw("This script cannot be laid out without FriBiDi. Install `libfribidi`.")
    signs: list[Sign] = []
    for cluster in regex.findall(r"\X", unicodedata.normalize("NFC", text)):
        if cluster.isspace():
            if signs and signs[-1].text != " ":
                signs.append(Sign(" ", BUNDLED))
        elif _visible(cluster) and (sign := _sign(cluster)):
            signs.append(sign)
    return signs[:-1] if signs and signs[-1].text == " " else signs


def _sign(cluster: str) -> Sign | None:
    if regex.search(_EMOJI, cluster):
        face = _face_for(_visible(cluster), emoji=True)
        return Sign(cluster if face.bitmap_size else _visible(cluster), face) if face else None
    for text in (cluster.upper(), unicodedata.normalize("NFKC", cluster).upper()):
        if _covers(BUNDLED, _visible(text)):
            return Sign(_visible(text), BUNDLED)
    if face := _face_for(_visible(cluster), emoji=False):
        return Sign(cluster if features.check("raqm") else _visible(cluster), face)
    if regex.match(r"[\p{So}\p{Extended_Pictographic}\p{Co}]", cluster):
        return None
    script = unicodedata.name(cluster[0], "unknown").split()[0]
    raise CannotDraw(
        f"No font on this machine has the caption's {script} characters. "
        "Install one that does, such as Noto, and restart."
    )


def _visible(text: str) -> str:
    return regex.sub(rf"{_UNSEEN}|[\p{{Cc}}\p{{Cs}}]", "", text)


@lru_cache(maxsize=4096)
def _face_for(text: str, *, emoji: bool) -> Face | None:
    faces = sorted(system_faces(), key=lambda face: bool(face.bitmap_size) != emoji)
    return next((face for face in faces if _covers(face, text)), None)


def _covers(face: Face, text: str) -> bool:
    """A font that lacks a character draws what it draws for one that does not exist."""
    try:
        font = _probe(face)
        missing = _shape(font, "\U0010ffff")
        return all((shape := _shape(font, sign)) != missing and any(shape) for sign in text)
    except (OSError, ValueError):
        return False


def _shape(font: ImageFont.FreeTypeFont, sign: str) -> bytes:
    return bytes(font.getmask(sign, "L"))


@lru_cache(maxsize=16)
def _probe(face: Face) -> ImageFont.FreeTypeFont:
    return ImageFont.FreeTypeFont(
        face.path, face.bitmap_size or 24, layout_engine=ImageFont.Layout.BASIC
    )


@lru_cache(maxsize=64)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.FreeTypeFont(path, size)


@cache
def system_faces() -> tuple[Face, ...]:
    """Those most like the bundled font first."""
    files = (
        path
        for folder in _font_folders()
        for path in folder.rglob("*")
        # The fonts of last resort have a box for everything.
        if path.suffix.lower() in (".ttf", ".otf", ".ttc") and "lastresort" not in path.stem.lower()
    )
    return tuple(
        map(_face_in, sorted(islice(files, 4 * _MOST_FONTS), key=_unlikeness)[:_MOST_FONTS])
    )


def _face_in(path: Path) -> Face:
    if "emoji" in path.stem.lower():
        for size in _BITMAP_SIZES:
            if _covers(Face(path, size), "😀"):
                return Face(path, size)
    return Face(path)


def _unlikeness(path: Path) -> tuple[bool, bool, bool, str]:
    name = path.stem.lower()
    odd = bool(regex.search("italic|oblique|mono|math|light|thin", name))
    return odd, "serif" in name, not Face(path).is_bold, name


def _font_folders() -> list[Path]:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (`Path.home` raises if there is none)
    if sys.platform == "win32":
        windows = Path(os.environ.get("WINDIR", "C:/Windows"))
        return [windows / "Fonts", home / "AppData/Local/Microsoft/Windows/Fonts"]
    if sys.platform == "darwin":
        return [Path("/System/Library/Fonts"), Path("/Library/Fonts"), home / "Library/Fonts"]
    own = os.environ.get("XDG_DATA_HOME") or home / ".local/share"
    shared = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    return [home / ".fonts", *(Path(folder, "fonts") for folder in (own, *shared) if folder)]
