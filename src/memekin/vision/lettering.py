"""The white, outlined letters of a classic meme, whose outlines fill the gaps between words."""

from difflib import SequenceMatcher
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Mask: TypeAlias = NDArray[np.bool_]

_WHITE = 190
_LEAST_SHARE = 0.12
"""Of a line's box. The holes in dark letters on white come to less."""


def white_letters(strip: Pixels) -> Mask | None:
    """The white shapes that are closed in on all sides, if there are enough to be the letters."""
    white = (strip.min(axis=2) > _WHITE).astype(np.uint8)
    _, shapes = cv2.connectedComponents(white, connectivity=4)
    ground = np.concatenate([[0], shapes[0], shapes[-1], shapes[:, 0], shapes[:, -1]])
    letters = ~np.isin(shapes, ground)
    return letters if letters.mean() >= _LEAST_SHARE else None


def reprinted(letters: Mask) -> Pixels:
    """Black on white, without scraps of ground caught between outlines, and with wider spaces."""
    ink = letters.astype(np.uint8)
    count, labels = cv2.connectedComponents(ink, connectivity=4)
    shapes = labels.astype(np.intp)
    thickness = np.zeros(count)
    np.maximum.at(thickness, shapes, cv2.distanceTransform(ink, cv2.DIST_L2, 3))
    solid = letters & (thickness[shapes] >= 0.5 * np.median(thickness[shapes][letters]))
    inked = np.flatnonzero(solid.any(axis=0))
    gaps = np.diff(inked) - 1
    widths = np.ones(ink.shape[1], int)
    if gaps.any():
        height = int(solid.any(axis=1).sum())
        spaces = gaps >= max(1.8 * float(np.median(gaps[gaps > 0])), 0.18 * height)
        widths[inked[:-1][spaces] + 1] += height // 2
    page = np.where(np.repeat(solid, widths, axis=1), 0, 255).astype(np.uint8)
    return np.dstack([page] * 3)


def respaced(text: str, reprint: str) -> str:
    """The signs that were read in the picture, with the spaces that were read in its reprint."""
    signs, others = "".join(text.split()), "".join(reprint.split())
    match = SequenceMatcher(None, signs.lower(), others.lower(), autojunk=False)
    if match.ratio() < 0.7 or len(signs.lower()) != len(signs):
        return text
    starts, other_starts = _word_starts(text), _word_starts(reprint)
    kept = list(signs)
    for change, first, end, other_first, other_end in match.get_opcodes():
        if end - first == other_end - other_first:
            shift = first - other_first
            starts |= {at + shift for at in other_starts if other_first <= at < other_end}
        elif change == "delete" and other_first in other_starts and signs[first:end] in "-_":
            kept[first] = " "  # It was a scrap of ground between two words.
    spaced = (
        f" {sign}" if at in starts and sign not in ".,!?:;" else sign
        for at, sign in enumerate(kept)
    )
    return " ".join("".join(spaced).split())


def _word_starts(text: str) -> set[int]:
    return set(np.cumsum([len(word) for word in text.split()[:-1]], dtype=int).tolist())
