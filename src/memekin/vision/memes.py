"""The memes that a character sends: from the owner's folder, or its own picture captioned."""

import asyncio
import logging
import os
import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import regex

from memekin.characters.picture import media_type_of
from memekin.core.clock import Clock
from memekin.core.errors import CannotDraw, FileFaults, MemekinError
from memekin.core.messages import Attachment
from memekin.core.textfile import read_bytes
from memekin.languages import tr

MAX_BYTES = 8 * 1024 * 1024
MAX_MEMES = 500
LONGEST_NAME = 40
FRESH_SECONDS = 3
_MOST_ENTRIES = 5_000
_SUFFIX = r"(?i)\.(png|jpe?g|jfif|gif|webp)$"
LONGEST_CAPTION = 300
MAX_DRAWN_BYTES = 1_000_000
# The fonts are cached, and FreeType lets only one thread use a font.
_drawing_lock = threading.Lock()

log = logging.getLogger(__name__)


class MemeFolder:
    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        self._path = path
        self._clock = clock or Clock()
        self._files: dict[str, Path] = {}
        self._fresh_until = self._clock.monotonic()
        self._listing = asyncio.Lock()

    async def names(self) -> Sequence[str]:
        """Lower-case words from the files' names, in order, and fit for a prompt."""
        return tuple(await self._current())

    async def picture(self, name: str) -> Attachment | None:
        """The meme of that name, whatever its case and separators. None if there is none."""
        files = await self._current()
        wanted = _name(regex.sub(_SUFFIX, "", name[:500].strip()))
        alike = (known for known in files if known.replace(" ", "") == wanted.replace(" ", ""))
        found = wanted if wanted in files else next(alike, None)
        return await asyncio.to_thread(_load, found, files[found]) if found else None

    async def _current(self) -> dict[str, Path]:
        async with self._listing:
            if (now := self._clock.monotonic()) >= self._fresh_until:
                self._files = await asyncio.to_thread(_list, self._path)
                self._fresh_until = now + FRESH_SECONDS
        return self._files


def _name(stem: str) -> str:
    words = regex.findall(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*", unicodedata.normalize("NFKC", stem))
    return " ".join(words).lower()[:LONGEST_NAME].strip()


def _list(folder: Path) -> dict[str, Path]:
    try:
        with os.scandir(folder) as entries:
            paths = sorted(Path(entry.path) for entry in islice(entries, _MOST_ENTRIES))
    except OSError as error:
        _warn(folder, 0, f"{error.strerror}. Check the path.")
        return {}
    files: dict[str, Path] = {}
    for path in paths:
        named = regex.search(_SUFFIX, path.name) and not path.name.startswith(".")
        if named and (name := _name(path.stem)) and len(files) < MAX_MEMES and _is_usable(path):
            files.setdefault(name, path)
    return dict(sorted(files.items()))


def _is_usable(path: Path) -> bool:
    try:
        # A link could lead to any picture on the machine.
        if not (path.is_file() and path.resolve().is_relative_to(path.parent.resolve())):
            return False
        stat = path.stat()
        return _looks_right(path, stat.st_size, stat.st_mtime_ns)
    except OSError:
        return False


@lru_cache(maxsize=2 * MAX_MEMES)
def _looks_right(path: Path, size: int, version: int) -> bool:
    with path.open("rb") as file:
        if size <= MAX_BYTES and media_type_of(file.read(12)):
            return True
    _warn(path, version, f"It must be a PNG, JPEG, GIF or WebP of at most {MAX_BYTES >> 20} MB.")
    return False


def _load(name: str, path: Path) -> Attachment | None:
    from memekin.vision.decoding import decode

    try:
        if not _is_usable(path):
            return None
        data = read_bytes(path, MAX_BYTES)
        return Attachment(name.replace(" ", "-") + decode(data, frames=2).suffix, data)
    except MemekinError as error:
        _warn(path, 0, error.faults[0].problem if isinstance(error, FileFaults) else str(error))
        return None


@lru_cache(maxsize=MAX_MEMES)
def _warn(path: Path, version: int, reason: str) -> None:
    """Once for each version of a file."""
    log.warning("No meme can be sent from %s: %s", path, reason)


def draw_meme(picture: Path, lines: Sequence[str]) -> Attachment:
    """A JPEG with one line at the top and one at the bottom; a long single line is split.

    Blocks. Raises `CannotDraw` for the words, and another `MemekinError` for the picture.
    """
    from memekin.vision import decoding, drawing

    if sum(map(len, lines)) > LONGEST_CAPTION:
        raise CannotDraw(
            tr(
                "The caption is over the limit of {most} characters. Shorten it.",
                most=LONGEST_CAPTION,
            )
        )
    [frame] = decoding.decode(read_bytes(picture, decoding.MAX_BYTES), frames=1).frames
    with _drawing_lock:
        meme = drawing.captioned(decoding.flattened(frame), lines)
    files = (decoding.as_jpeg(meme, 2 * drawing.SIDE, quality) for quality in (90, 60, 20))
    return Attachment("meme.jpg", next(file for file in files if len(file) < MAX_DRAWN_BYTES))
