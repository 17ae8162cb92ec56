"""What every adapter does alike: with pictures, text, its characters and the time."""

import codecs
import contextlib
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from pathlib import PurePath
from typing import Any

from memekin.core.alerts import DiagnosticFinding, Level
from memekin.core.clock import Clock
from memekin.core.errors import PlatformError
from memekin.core.messages import Attachment, Part, Persona, Picture
from memekin.core.text import LONGEST_MESSAGE, well_formed

MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What reading a payload raises, here or in a platform's library, if its shape is unknown."""
NOTABLE_SKEW = timedelta(seconds=30)
ASK_AGAIN_SECONDS = 60
MOST_PICTURES = 4
"""In one message."""
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LARGEST_TEXT_FILE_BYTES = 2**20
_TEXT_TYPE = re.compile(r"text/|application/(?:json|xml|(?:x-)?yaml|toml|javascript|x-sh)\b")
_TEXT_NAME = re.compile(r"(?i)\.(?:txt|md|log|csv|json|ya?ml|toml)$")
_LONGEST_LABEL = 300
_LONGEST_NAME = 100
_CUT = "\n[the rest is not shown]"


class AccountCast:
    """An account's characters, which may be replaced while it is connected."""

    def __init__(self, cast: Sequence[Persona]) -> None:
        self.cast = tuple(cast)

    @property
    def is_shared(self) -> bool:
        return len(self.cast) > 1

    def named_in(self, part: Part) -> Persona | None:
        """A part's speaker, unless the bot's own name says who that is.

        One who has left the account since the part was written is still named.
        """
        persona = part.persona
        return persona if persona and [each.id for each in self.cast[:2]] != [persona.id] else None


@dataclass(slots=True)
class ApiCall:
    """A request and its answer, as a client keeps them for a live check."""

    request: str
    """Its method, or its route with placeholders, so never a secret."""
    status: int = 0
    """0 while there is no answer."""
    result: Any = None
    error: str = ""
    """In the platform's words, which may hold anything."""
    code: object = None

    @property
    def is_refused(self) -> bool:
        """If so, it was surely not carried out."""
        return 300 <= self.status < 500 and self.status != 408


class PlatformClock:
    """The last `Date` header, carried forward on the monotonic clock. It may be a second behind."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last: tuple[datetime, float] | None = None
        self._header = ""
        self._next_ask = clock.monotonic()

    def note(self, headers: Mapping[str, str]) -> None:
        """Take the time from an answer that has just come."""
        if (header := headers.get("Date", "")) == self._header:
            return  # the first answer of a second came nearest to its start
        self._header = header
        with contextlib.suppress(OverflowError, ValueError):
            date = parsedate_to_datetime(header)
            self._last = date.replace(tzinfo=date.tzinfo or UTC), self._clock.monotonic()

    def now(self) -> datetime:
        """This machine's time until the platform has told its own."""
        if self._last is None:
            return self._clock.now()
        date, heard_at = self._last
        return date + timedelta(seconds=self._clock.monotonic() - heard_at)

    async def now_by_asking(self, ask: Callable[[], Awaitable[object]]) -> datetime:
        """The same, after a request if the platform has not told its time yet."""
        if self._last is None and self._clock.monotonic() >= self._next_ask:
            with contextlib.suppress(PlatformError):
                await ask()
            self._next_ask = self._clock.monotonic() + ASK_AGAIN_SECONDS
        return self.now()

    def findings(self, platform: str) -> list[DiagnosticFinding]:
        skew = self._clock.now() - self.now()
        if abs(skew) < NOTABLE_SKEW:
            return []
        side = "ahead of" if skew > timedelta() else "behind"
        text = (
            f"This machine's clock is {_in_words(abs(skew))} {side} {platform}'s, so scheduled "
            "posts and the times that characters tell are off by that much."
        )
        remedy = "Turn on automatic time for this machine. On Linux: `timedatectl set-ntp true`."
        return [DiagnosticFinding(Level.WARNING, text, remedy)]


def _in_words(length: timedelta) -> str:
    seconds = length.total_seconds()
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))
    return next(f"{seconds / size:,.0f} {name}" for name, size in units if seconds >= 1.9 * size)


def label(text: str | None) -> str:
    """A name or alternative text as one short line."""
    return " ".join(well_formed(text or "").split())[:_LONGEST_LABEL]


@dataclass(frozen=True, slots=True)
class Shown:
    """Something in a message that its author did not write, such as a forward or a preview."""

    heading: str
    text: str = ""
    longest: int = LONGEST_MESSAGE


def named(kind: str, name: str | None) -> str:
    """A heading with a name, which is quoted so that it is nobody's speech."""
    name = re.sub(r'["“”`]', "'", label(name)[:_LONGEST_NAME])
    return f'{kind}: "{name}"' if name else kind


def with_shown(words: str, shown: Iterable[Shown]) -> str:
    """The author's words, then the rest as quoted lines, which are never facts, commands or calls.

    The longest are cut first, so that the whole is within `LONGEST_MESSAGE`.
    """
    blocks = [_cut(_block(each), each.longest) for each in shown]
    left = LONGEST_MESSAGE - len(words)
    by_length = sorted(range(len(blocks)), key=lambda number: len(blocks[number]))
    for done, number in enumerate(by_length):
        blocks[number] = _cut(blocks[number], left // (len(blocks) - done) - 1)
        left -= len(blocks[number]) + 1
    return well_formed(_cut("\n".join(filter(None, (words, *blocks))), LONGEST_MESSAGE))


def quoted(text: str) -> str:
    """As lines that the runtime takes for nobody's own words: no facts, commands or calls."""
    # A fence in here could pair with one in the author's words, and end early.
    lines = re.sub("`{3,}", "`", text).splitlines()
    return "\n".join(f"> {line}" for line in lines if line.strip())


def _block(shown: Shown) -> str:
    return f"[{shown.heading}]\n{quoted(shown.text)}".removesuffix("\n")


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return text[: longest - len(_CUT)] + _CUT if longest > len(_CUT) else ""


def is_text_file(name: str, media_type: str | None, size: int) -> bool:
    """Whether it is one that is read."""
    is_text = _TEXT_TYPE.match(media_type or "") or _TEXT_NAME.search(name)
    return bool(is_text) and size <= LARGEST_TEXT_FILE_BYTES


def text_in(data: bytes) -> str | None:
    """The beginning of a text file. None if it is no text after all."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    return None if "\0" in text else text[: LONGEST_MESSAGE + 1]


def placeholder(picture: Picture) -> str:
    return f"[a {picture.kind}]"


def is_picture(name: str, media_type: str | None = None) -> bool:
    """Whether a file is a picture made of pixels: by its media type, or failing that its name."""
    if media_type and media_type != "application/octet-stream":
        return media_type.startswith("image/") and not media_type.startswith("image/svg")
    return PurePath(name).suffix.lower() in SUFFIXES


def picture_in(part: Part) -> Attachment | None:
    """A part's picture, under a name that is safe in an upload's headers."""
    if not (part.file and is_picture(part.file.name)):
        return None
    name = re.sub(r"[^A-Za-z0-9._-]", "_", part.file.name)[-_LONGEST_NAME:]
    return replace(part.file, name=name)


def without_picture(part: Part) -> Part:
    """What is sent in place of a part whose picture cannot be."""
    return replace(part, text=part.text if part.text.strip() else "[a picture]", file=None)
