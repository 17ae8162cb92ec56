"""Open a file of any format, told by its content."""

import base64
import binascii
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memekin.characters.formats import archive, png, trees
from memekin.core.errors import FileFaults
from memekin.core.textfile import read_bytes, refusal

MAX_BYTES = 48 * 1024 * 1024

_OTHER_PICTURE = re.compile(rb"\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_GET_THE_ORIGINAL = (
    "Get the original file, since chat apps and editors strip cards out; "
    "or make a character from the picture with `memekin awaken`"
)


@dataclass(frozen=True, slots=True)
class Opened:
    path: Path
    tree: Any
    container: str = ""
    picture: bytes | None = None
    """The PNG that carried the card."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What else the container holds."""


def open_file(path: Path) -> Opened:
    """Raises `FileFaults`."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(png.SIGNATURE):
        return _open_png(data, path)
    if archive.is_archive(data):
        card, files = archive.unpack(data, path)
        return Opened(path, trees.parse(card, path, whole_file=False), "CHARX", files=files)
    if _OTHER_PICTURE.match(data):
        raise refusal(path, None, "this picture has no character card in it", _GET_THE_ORIGINAL)
    return Opened(path, trees.parse(data, path, whole_file=True))


def from_base64(text: bytes) -> bytes:
    """Forgives lost padding and the URL alphabet. What is beyond mending gives nothing."""
    try:
        return base64.urlsafe_b64decode(text.strip() + b"==")
    except binascii.Error:
        return b""


def _open_png(data: bytes, path: Path) -> Opened:
    texts = png.texts(data, path)
    files = {
        keyword.removeprefix(png.ASSET_PREFIX).removeprefix(":"): from_base64(text)
        for keyword, text in texts.items()
        if keyword.startswith(png.ASSET_PREFIX)
    }
    failure = refusal(path, None, "this picture has no character card in it", _GET_THE_ORIGINAL)
    for text in filter(None, map(texts.get, png.CARD_KEYWORDS)):
        card = text if text.lstrip().startswith(b"{") else from_base64(text)
        try:
            return Opened(path, trees.parse(card, path, whole_file=False), "PNG", data, files)
        except FileFaults as error:
            [fault] = error.faults
            problem = f"the card in this picture cannot be read: {fault.problem}"
            failure = refusal(path, None, problem, "Download it again")
    raise failure
