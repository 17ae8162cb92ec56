"""A picture's frames and the text on each, with or without the `vision` extra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from memekin.vision.captions import Line, caption_of, without_scenery
from memekin.vision.decoding import decode, flattened
from memekin.vision.errors import CannotRead

_NO_EXTRA = (
    "No caption was read, because OCR is not installed or does not load. "
    'In the clone, run `pip install ".[vision]"`.'
)
_ILLEGIBLE = (
    "Some text is blurred, or in a script that OCR does not know. A model that can see may read it."
)


@dataclass(frozen=True, slots=True)
class Study:
    first: Image.Image
    """The first frame, with its transparency."""
    frames: Sequence[Image.Image]
    pages: Sequence[Sequence[Line]]
    """The lines of each frame that was read."""
    unseen: Sequence[str]

    @property
    def caption(self) -> str | None:
        return caption_of(self.pages, self.frames[0].size) if self.pages else None

    def fullest(self) -> Image.Image:
        """The frame with most text, or else one from the middle."""
        letters = self._letters()
        if any(letters):
            return self.frames[letters.index(max(letters))]
        return self.frames[len(self.frames) // 2]

    def blank(self) -> Image.Image:
        """The frame with least text, and that painted out. An empty title card is passed over."""
        letters = self._letters()
        drawn = [at for at in range(len(letters)) if self.frames[at].convert("L").entropy() > 1]
        chosen = min(drawn, key=letters.__getitem__, default=0)
        if not (letters and letters[chosen]):
            return self.frames[chosen]
        from memekin.vision.erasing import erased

        return erased(self.frames[chosen], self.pages[chosen])

    def _letters(self) -> list[int]:
        return [sum(len(line.text) + 1 for line in lines) for lines in self.pages]


def study(data: bytes) -> Study:
    decoded = decode(data)
    frames = _distinct([flattened(frame) for frame in decoded.frames])
    unseen = [] if decoded.whole else ["Only the start of the animation was seen. Shorten it."]
    pages: list[list[Line]] = []
    try:
        from memekin.vision.ocr import read_frames

        pages, whole = read_frames(frames)
        if not whole:
            unseen.append("There was too much text to read it all. Crop the picture.")
        if any(not line.text for page in pages for line in page):
            unseen.append(_ILLEGIBLE)
    except ImportError:
        unseen.append(_NO_EXTRA)
    except CannotRead as error:
        unseen.append(f"No caption was read, because {error}.")
    return Study(decoded.frames[0], frames, [without_scenery(page) for page in pages], unseen)


def _distinct(frames: Sequence[Image.Image]) -> list[Image.Image]:
    """Without frames that differ from an earlier one by no more than noise."""
    kept, seen = [], list[np.ndarray]()
    for frame in frames:
        grey = np.asarray(frame.convert("L").resize((96, 96), Image.Resampling.BOX), int)
        if all(np.abs(grey - other).max() > 32 for other in seen):
            kept.append(frame)
            seen.append(grey)
    return kept
