"""Paint a caption out of a picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from memekin.vision.captions import Line

_WORKING_SIDE = 256


def erased(frame: Image.Image, lines: Sequence[Line]) -> Image.Image:
    """Each line's whole box is filled from its surroundings, since letters' shapes would show."""
    mask = Image.new("L", frame.size)
    pen = ImageDraw.Draw(mask)
    for line in lines:
        margin = round(line.height * (0.3 if line.white else 0.08))
        pen.polygon(line.corners, fill=255)
        pen.line([*line.corners, *line.corners[:2]], fill=255, width=margin, joint="curve")
    small = frame.copy()
    small.thumbnail((_WORKING_SIDE, _WORKING_SIDE), Image.Resampling.BOX)
    holes = np.asarray(mask.resize(small.size, Image.Resampling.BOX))
    filled = cv2.inpaint(np.asarray(small), holes, 3, cv2.INPAINT_TELEA)
    patch = Image.fromarray(filled).resize(frame.size, Image.Resampling.BICUBIC)
    return Image.composite(patch, frame, mask.filter(ImageFilter.GaussianBlur(1)))
