"""Draw the bundled cast's pictures: `python art/draw.py [FOLDER]`."""

import sys
from pathlib import Path

import faces
from features import Expression

USUAL = {
    faces.doge: Expression(gaze=(1, 0), brow_lift=0.7, brow_slant=0.5, smile=0.8, gape=0.75),
    faces.stonks: Expression(lids=0.4, gaze=(0.2, 0.2), brow_lift=0.3, brow_skew=0.9, smile=0.6),
    faces.philosoraptor: Expression(gaze=(0.6, -0.6), brow_skew=0.6, brow_slant=0.3),
    faces.thisisfine: Expression(brow_lift=0.3, brow_slant=0.6, smile=1),
    faces.wojak: Expression(lids=0.26, gaze=(-0.2, 0.3), brow_slant=1, smile=-0.6),
}
# An avatar is too small for brows alone to show a mood, so each has its own backdrop too.
MOODS = {
    "joy": Expression(brow_lift=1, smile=1, gape=1, beaming=True, backdrop="#ffe14d"),
    "anger": Expression(
        lids=0.35, brow_lift=-1, brow_slant=-1, smile=-1, gape=0.3, backdrop="#d81e1e"
    ),
    "sadness": Expression(
        lids=0.3, gaze=(0, 0.8), brow_slant=1, smile=-1, tears=True, backdrop="#33415e"
    ),
    "fear": Expression(
        pupils=0.45, brow_lift=0.8, brow_slant=1, smile=-1, gape=0.5, backdrop="#5b3a8c"
    ),
    "surprise": Expression(pupils=0.6, brow_lift=1, smile=-0.3, gape=1, backdrop="#4fe0d0"),
}


def main(folder: Path) -> None:
    (folder / "moods").mkdir(parents=True, exist_ok=True)
    for face, look in USUAL.items():
        face(look).picture().save(folder / f"{face.__name__}.png", optimize=True)
        for mood, felt in MOODS.items():
            picture = face(felt).picture()
            picture.save(folder / "moods" / f"{face.__name__}-{mood}.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "characters")
