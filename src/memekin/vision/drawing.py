"""Put outlined captions at the top and the bottom of a picture."""

from collections.abc import Sequence
from typing import Literal

import regex
from PIL import Image, ImageDraw, ImageOps

from memekin.vision.errors import CannotDraw
from memekin.vision.fonts import Sign, signs_of
from memekin.vision.wrapping import LEADING, Fit, Row, ems, fit, halves, runs

SIDE = 768
_NARROWEST = 480
_MARGIN = 14
_BAND = 0.19
"""The share of the height, at either edge, that text may cover. Faces are between the two."""
_SIZES = range(84, 39, -4)
_ONE_ROW_EMS = 12
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"


def captioned(picture: Image.Image, lines: Sequence[str]) -> Image.Image:
    """Text that is too long for its band makes the picture taller. Raises `CannotDraw`."""
    picture = _sized(picture)
    band = round(picture.height * _BAND)
    width = picture.width - 3 * _MARGIN
    top, bottom = (fit(signs, width, band, _SIZES) for signs in _top_and_bottom(lines))
    above, below = (max(0, text.height - band) for text in (top, bottom))
    canvas = ImageOps.expand(picture, (0, above, 0, below), fill="#202020")
    _write(canvas, top, _MARGIN // 2)
    _write(canvas, bottom, canvas.height - _MARGIN // 2 - bottom.height)
    return canvas


def _sized(picture: Image.Image) -> Image.Image:
    scale = SIDE / max(picture.size)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    sized = picture.resize((width, height), Image.Resampling.LANCZOS)
    return ImageOps.expand(sized, (max(0, _NARROWEST - width) // 2, 0), fill="#202020")


def _top_and_bottom(lines: Sequence[str]) -> tuple[Row, Row]:
    texts = [text for line in lines for text in line.splitlines() if signs_of(text)]
    if not texts:
        raise CannotDraw("The caption has nothing in it that can be drawn. Give it some words.")
    first = signs_of(texts[0])
    if len(texts) > 1:
        return first, signs_of(" ".join(texts[1:]))
    return halves(first) if ems(first) > _ONE_ROW_EMS else ((), first)


def _write(canvas: Image.Image, text: Fit, top: int) -> None:
    letters = "".join(sign.text for row in text.rows for sign in row if sign.text[0].isalpha())
    backwards = bool(regex.match(_RIGHT_TO_LEFT, letters))
    for number, row in enumerate(text.rows):
        strip = _strip(row, text.size, backwards=backwards)
        if strip.width > canvas.width:  # Shaped text can be wider than the sum of its signs.
            strip = strip.resize((canvas.width, strip.height))
        middle = top + round((number + 0.5) * text.size * LEADING)
        canvas.paste(strip, ((canvas.width - strip.width) // 2, middle - text.size), strip)


def _strip(row: Row, size: int, *, backwards: bool) -> Image.Image:
    """One row on a clear ground, two sizes high, with the capitals in the middle."""
    direction: Literal["rtl"] | None = "rtl" if backwards else None
    pieces = _in_visual_order(runs(row), backwards=backwards)
    widths = [
        run.face.at(size).getlength(run.text, direction=direction) * size / run.face.at(size).size
        for run in pieces
    ]
    outline = max(2, size // 14)
    strip = Image.new("RGBA", (round(sum(widths)) + 4 * outline, 2 * size))
    pen = ImageDraw.Draw(strip)
    for fill in ("black", "white"):
        x = 2.0 * outline
        for run, width in zip(pieces, widths, strict=True):
            if not run.face.bitmap_size:
                font = run.face.at(size)
                stroke = (fill == "black") * outline + (not run.face.is_bold)
                place = (x, 1.36 * size)
                pen.text(
                    place, run.text, fill, font, "ls", direction=direction, stroke_width=stroke
                )
            elif fill == "white":
                strip.alpha_composite(_emoji(run, size), (round(x), round(0.4 * size)))
            x += width
    return strip


def _in_visual_order(pieces: Sequence[Sign], *, backwards: bool) -> list[Sign]:
    """From the left. Words that run against the row's direction keep their own order."""
    placed: list[Sign] = []
    against = None
    for run in pieces:
        if any(map(str.isalpha, run.text)):
            if bool(regex.search(_RIGHT_TO_LEFT, run.text)) == backwards:
                against = None
            elif against is None:
                against = len(placed)
        placed.insert(len(placed) if against is None else against, run)
    return placed[::-1] if backwards else placed


def _emoji(run: Sign, size: int) -> Image.Image:
    font = run.face.at(size)
    tile = Image.new("RGBA", (round(font.getlength(run.text)) + 1, round(1.3 * font.size)))
    ImageDraw.Draw(tile).text((0, 0), run.text, "white", font, embedded_color=True)
    return ImageOps.scale(tile, size / font.size)
