"""A short text by which a picture is known again, although it was resized or saved anew."""

from __future__ import annotations

import re
import zlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import Image

_FORM = re.compile(r"([0-9a-f]{64})-([0-9a-f]{6})-(?:(\d{1,5})-([0-9a-f]{64})|unread)")
_LOOK_ALIKES = str.maketrans("01l5", "oiis")
_BITS_WITH_CAPTION = 40
_BITS_WITHOUT = 10
"""With no caption to compare, the hash alone must tell two uses of a template apart."""
_SHADES = 12
_LETTERS_FOR_A_SLIP = 30


def signature_of(picture: Image.Image, caption: str | None) -> str:
    """`caption` is None if it could not be read."""
    tone = picture.reduce(picture.size).tobytes().hex()
    return f"{_perceptual_hash(picture)}-{tone}-{'unread' if caption is None else _digest(caption)}"


def same_picture(a: str, b: str) -> bool:
    """Whether two signatures are of one picture under one caption."""
    one, other = _FORM.fullmatch(a), _FORM.fullmatch(b)
    if not (one and other):
        return False
    tones = zip(bytes.fromhex(one[2]), bytes.fromhex(other[2]), strict=True)
    if any(abs(x - y) > _SHADES for x, y in tones):
        return False
    bits = (int(one[1], 16) ^ int(other[1], 16)).bit_count()
    if not (one[3] and other[3]) or one[3] == other[3] == "0":
        return bits <= _BITS_WITHOUT
    letters = min(int(one[3]), int(other[3]))
    slips = 0 if letters < _LETTERS_FOR_A_SLIP else 1 + letters // 150
    changes = ((int(x, 16) - int(y, 16)) % 16 for x, y in zip(one[4], other[4], strict=True))
    # One misread letter takes two pairs away and adds two.
    return bits <= _BITS_WITH_CAPTION and sum(min(n, 16 - n) for n in changes) <= 4 * slips


def _perceptual_hash(picture: Image.Image) -> str:
    """One bit for each of the 256 lowest frequencies of a cosine transform."""
    import numpy as np
    from PIL import Image

    grey = np.asarray(picture.convert("L").resize((64, 64), Image.Resampling.LANCZOS), float)
    waves = np.cos(np.outer(np.arange(16), np.arange(64) + 0.5) * np.pi / 64)
    # In a flat or symmetrical picture most are zero, and noise must not decide those bits.
    return np.packbits(waves @ grey @ waves.T > 100).tobytes().hex()


def _digest(caption: str) -> str:
    """Counts of hashed letter pairs: a misread letter changes little, and no word shows."""
    letters = re.sub(r"[\W_]", "", caption.casefold()).translate(_LOOK_ALIKES)
    padded, counts = f" {letters} ", [0] * 64
    for at in range(len(padded) - 1):
        counts[zlib.crc32(padded[at : at + 2].encode()) % 64] += 1
    return f"{len(letters)}-" + "".join(f"{count % 16:x}" for count in counts)
