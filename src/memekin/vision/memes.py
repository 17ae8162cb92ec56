"""A character's own picture under a new caption."""

import threading
from collections.abc import Sequence
from pathlib import Path

from memekin.core.messages import Attachment
from memekin.core.textfile import read_bytes
from memekin.vision.errors import CannotDraw

LONGEST_CAPTION = 300
MAX_BYTES = 1_000_000

# The fonts are cached, and FreeType lets only one thread use a font.
_pen = threading.Lock()


def draw_meme(picture: Path, lines: Sequence[str]) -> Attachment:
    """A JPEG with one line at the top and one at the bottom; a long single line is split.

    Blocks. Raises `CannotDraw` for the words, and another `MemekinError` for the picture.
    """
    from memekin.vision import decoding, drawing

    if sum(map(len, lines)) > LONGEST_CAPTION:
        raise CannotDraw(
            f"The caption is over the limit of {LONGEST_CAPTION} characters. Shorten it."
        )
    [frame] = decoding.decode(read_bytes(picture, decoding.MAX_BYTES), frames=1).frames
    with _pen:
        meme = drawing.captioned(decoding.flattened(frame), lines)
    files = (decoding.as_jpeg(meme, 2 * drawing.SIDE, quality) for quality in (90, 60, 20))
    return Attachment("meme.jpg", next(file for file in files if len(file) < MAX_BYTES))
