"""A PNG file's chunks, where a card rides."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from memekin.core.errors import FileFaults
from memekin.core.textfile import refusal

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CARD_KEYWORDS = ("ccv3", "chara")
"""The first that holds a card wins."""
ASSET_PREFIX = "chara-ext-asset_"
MAX_CHUNKS = 50_000
MAX_EXPANDED = 16 * 1024 * 1024

_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_PIXELS = b"IHDR PLTE tRNS gAMA cHRM sRGB acTL fcTL fdAT IDAT IEND".split()


def has_card(path: Path) -> bool:
    """Looks at the chunks' heads alone, so a plain picture costs next to nothing."""
    try:
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE:
                return False
            for _ in range(MAX_CHUNKS):
                length, kind, start = struct.unpack(">I4s4s", file.read(12))
                if kind in _TEXTS and start.lower() in (b"ccv3", b"char"):
                    return True
                file.seek(length, 1)
    except (OSError, struct.error):
        pass
    return False


def texts(data: bytes, path: Path) -> dict[str, bytes]:
    """The cards and assets by keyword. Of two with one keyword, the later is the edit."""
    found, room = {}, MAX_EXPANDED
    for kind, body in _chunks(data, path):
        if kind not in _TEXTS:
            continue
        word, _, text = body.partition(b"\0")
        keyword = word.decode("latin-1")
        keyword = keyword.lower() if keyword.lower() in CARD_KEYWORDS else keyword
        if keyword not in CARD_KEYWORDS and not keyword.startswith(ASSET_PREFIX):
            continue
        packed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
        if kind != b"tEXt":
            text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
        if packed:
            text = _expanded(text, room, path)
            room -= len(text)
        found[keyword] = text
    return found


def rebuilt(data: bytes, path: Path, added: Iterable[tuple[str, bytes]] = ()) -> bytes:
    """The same pixels with no text or metadata but what is added."""
    *chunks, end = [chunk for chunk in _chunks(data, path) if chunk[0] in _PIXELS]
    chunks += [(b"tEXt", keyword.encode() + b"\0" + text) for keyword, text in added]
    return SIGNATURE + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in [*chunks, (end[0], b"")]
    )


def _chunks(data: bytes, path: Path) -> Iterator[tuple[bytes, bytes]]:
    at = len(SIGNATURE)
    for _ in range(MAX_CHUNKS):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            break
        kind = data[at + 4 : at + 8]
        yield kind, data[at + 8 : end]
        if kind == b"IEND":
            return
        at = end + 4
    raise _damaged(path)


def _expanded(packed: bytes, room: int, path: Path) -> bytes:
    try:
        text = zlib.decompressobj().decompress(packed, room + 1)
    except zlib.error:
        raise _damaged(path) from None
    if len(text) > room:
        problem = f"the card expands past the limit of {MAX_EXPANDED >> 20} MB"
        raise refusal(path, None, problem, "Ask its maker for a smaller one")
    return text


def _damaged(path: Path) -> FileFaults:
    return refusal(path, None, "the PNG is damaged or cut short", "Download it again")
