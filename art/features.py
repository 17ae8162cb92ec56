"""Eyes, brows and mouths, which any face can wear in any expression."""

from dataclasses import dataclass

from pen import INK, WHITE, Pen, Point, oval


@dataclass(frozen=True, slots=True)
class Expression:
    lids: float = 0.0
    """How far the eyes are shut, from 0 to 1."""
    gaze: Point = (0.0, 0.0)
    """Where they look, from -1 to 1, rightwards and downwards."""
    brow_lift: float = 0.0
    """From -1, lowered, to 1, raised."""
    brow_slant: float = 0.0
    """From -1, angry, to 1, worried."""
    brow_skew: float = 0.0
    """How much higher the brow on the right is, from -1 to 1."""
    smile: float = 0.0
    """From -1, a frown, to 1."""
    gape: float = 0.0
    """How far the mouth is open, from 0 to 1."""
    pupils: float = 1.0
    """Their size, against the usual."""
    beaming: bool = False
    """Whether the eyes are shut in happy arches."""
    tears: bool = False
    backdrop: str | None = None
    """A colour in place of the face's own background."""


def eyes(
    pen: Pen,
    look: Expression,
    centres: list[Point],
    size: Point,
    lid: str,
    pupil: float = 0.62,
    white: str = WHITE,
) -> None:
    width, height = size
    radius = width * pupil * look.pupils
    for x, y in centres:
        if look.beaming:
            pen.line(f"{x - width * 0.8},{y + 2} {x},{y - 3} {x + width * 0.8},{y + 2}", 2.2)
            continue
        with pen.inside(oval(x, y, width, height), white, 1.1):
            across = x + look.gaze[0] * (width - radius)
            down = y + look.gaze[1] * (height - radius)
            pen.fill(oval(across, down, radius), INK)
            pen.fill(oval(across - radius * 0.3, down - radius * 0.25, radius * 0.3), WHITE)
            if look.lids:
                edge = y + height * (2 * look.lids - 1)
                pen.shape(oval(x, edge - 20, 24, 20), lid, 1.1)
        if look.tears:
            top = y + height
            drop = f"{x},{top}! {x + 2.8},{top + 6} {x},{top + 9} {x - 2.8},{top + 6}"
            pen.shape(drop, "#7fd4ff", 0.8)


def brows(
    pen: Pen, look: Expression, centres: list[Point], reach: float, width: float, colour: str = INK
) -> None:
    for side, (x, y) in zip((-1, 1), centres, strict=True):
        y -= 2.5 * look.brow_lift + 2 * side * look.brow_skew
        drop = 0.45 * reach * look.brow_slant * side
        arch = 0.22 * reach * (look.brow_lift - look.brow_slant * 0.8 + 0.3)
        pen.line(f"{x - reach},{y - drop} {x},{y - arch} {x + reach},{y + drop}", width, colour)


def mouth(pen: Pen, look: Expression, centre: Point, reach: float, muzzle: bool = False) -> None:
    """With `muzzle`, the upper lip is parted in the middle like a dog's."""
    x, y = centre
    corner = y - 0.3 * reach * look.smile
    left, right = f"{x - reach},{corner}!", f"{x + reach},{corner}!"
    half, sag = reach * 0.55, y - 0.07 * reach * look.smile
    lip = f"{x - half},{sag} {x},{y} {x + half},{sag}"
    if muzzle:
        lip = f"{x - half},{y + 0.9} {x},{y - 1.2}! {x + half},{y + 0.9}"
    if look.gape:
        depth = y + 1.5 + reach * 0.75 * look.gape
        low = depth - (depth - corner) * 0.25
        jaw = f"{x + half},{low} {x},{depth} {x - half},{low}"
        with pen.inside(f"{left} {lip} {right} {jaw}", "#5b2028"):
            pen.fill(oval(x, depth, reach * 0.45, (depth - y) * 0.55), "#f5808c")
    pen.line(f"{left} {lip} {right}")
