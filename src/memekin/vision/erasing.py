"""Paint a caption out of a picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from memekin.vision.captions import Line

_WORKING_SIDE = 256


def erased(frame: Image.Image, lines: Sequence[Line]) -> Image.Image:
    """Each line's whole box is painted over, since the letters' shapes would show."""
    frame = frame.copy()
    mask = Image.new("L", frame.size)
    pen = ImageDraw.Draw(mask)
    for line in lines:
        if not line.white and (paper := _paper(frame, line)):
            ImageDraw.Draw(frame).polygon(line.corners, fill=paper)
            continue
        margin = round(0.3 * line.height)
        pen.polygon(line.corners, fill=255)
        pen.line([*line.corners, *line.corners[:2]], fill=255, width=margin, joint="curve")
        if line.middle > frame.height - line.height:  # A sliver of border would bleed upwards.
            pen.rectangle((line.left - margin, line.middle, line.right + margin, frame.height), 255)
    return _filled_from_around(frame, mask)


def _paper(frame: Image.Image, line: Line) -> tuple[int, ...] | None:
    """The colour behind a line, if it is one flat colour."""
    box = Image.new("1", frame.size)
    ImageDraw.Draw(box).polygon(line.corners, fill=1)
    pixels = np.asarray(frame)[np.asarray(box)]
    if not pixels.size:
        return None
    usual = np.median(pixels, axis=0)
    flat = (np.abs(pixels - usual).max(axis=1) < 12).mean() > 0.5
    return tuple(map(int, usual)) if flat else None


def _filled_from_around(frame: Image.Image, mask: Image.Image) -> Image.Image:
    small = frame.copy()
    small.thumbnail((_WORKING_SIDE, _WORKING_SIDE), Image.Resampling.BOX)
    holes = np.asarray(mask.resize(small.size, Image.Resampling.BOX))
    filled = cv2.inpaint(np.asarray(small), holes, 3, cv2.INPAINT_TELEA)
    patch = Image.fromarray(filled).resize(frame.size, Image.Resampling.BICUBIC)
    return Image.composite(patch, frame, mask.filter(ImageFilter.GaussianBlur(1)))
