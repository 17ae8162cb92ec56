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


def main(folder: Path) -> None:
    for face, look in USUAL.items():
        face(look).picture().save(folder / f"{face.__name__}.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "characters")
