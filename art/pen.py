"""A pen for flat cartoons, on a square that is 100 units wide."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from PIL import Image, ImageChops, ImageDraw

Point = tuple[float, float]

INK = "#2b1d1a"
WHITE = "#ffffff"
LINE = 1.4
SIZE = 512
_OVERSAMPLE = 4  # Pillow does not smooth edges, so the picture is drawn large and reduced
_SCALE = SIZE * _OVERSAMPLE / 100


def curve(text: str, closed: bool = True) -> list[Point]:
    """A smooth curve through points written `x,y x,y`. A point that ends in `!` is a corner."""
    knots = []
    for word in text.split():
        x, y = map(float, word.rstrip("!").split(","))
        knots.append((complex(x, y), word.endswith("!")))

    def knot(index: int) -> tuple[complex, bool]:
        return knots[index % len(knots) if closed else min(max(index, 0), len(knots) - 1)]

    def pull(index: int) -> complex:
        return 0 if knot(index)[1] else (knot(index + 1)[0] - knot(index - 1)[0]) / 6

    points = []
    for index in range(len(knots) if closed else len(knots) - 1):
        a, d = knot(index)[0], knot(index + 1)[0]
        b, c = a + pull(index), d - pull(index + 1)
        for t in (step / 24 for step in range(25)):
            at = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
            points.append((at.real, at.imag))
    return points


def oval(x: float, y: float, width: float, height: float | None = None) -> list[Point]:
    """An ellipse, by its centre and its radii."""
    turns = (math.tau * step / 96 for step in range(96))
    return [(x + width * math.cos(t), y + (height or width) * math.sin(t)) for t in turns]


def _outline(shape: str | Sequence[Point], closed: bool) -> list[Point]:
    points = curve(shape, closed) if isinstance(shape, str) else shape
    return [(x * _SCALE, y * _SCALE) for x, y in points]


class Pen:
    def __init__(self, background: str) -> None:
        self._image = Image.new("RGBA", (SIZE * _OVERSAMPLE,) * 2, background)

    def fill(self, shape: str | Sequence[Point], colour: str) -> None:
        ImageDraw.Draw(self._image).polygon(_outline(shape, closed=True), colour)

    def line(self, path: str | Sequence[Point], width: float = LINE, colour: str = INK) -> None:
        draw, points = ImageDraw.Draw(self._image), _outline(path, closed=False)
        draw.line(points, colour, round(width * _SCALE))
        for point in points:
            draw.circle(point, width * _SCALE / 2 - 0.5, colour)

    def shape(self, shape: str | Sequence[Point], colour: str, width: float = LINE) -> None:
        """Fill a shape and ink its edge."""
        points = curve(shape) if isinstance(shape, str) else shape
        self.fill(points, colour)
        self.line([*points, points[0]], width)

    @contextmanager
    def inside(
        self, shape: str | Sequence[Point], colour: str, width: float = LINE
    ) -> Iterator[None]:
        """Like `shape`, with whatever is drawn meanwhile cut to fit it."""
        points = curve(shape) if isinstance(shape, str) else shape
        below, self._image = self._image, Image.new("RGBA", self._image.size, colour)
        yield
        mask = Image.new("1", below.size)
        ImageDraw.Draw(mask).polygon(_outline(points, closed=True), 1)
        self._image = ImageChops.composite(self._image, below, mask)
        self.line([*points, points[0]], width)

    def picture(self) -> Image.Image:
        small = self._image.convert("RGB").reduce(_OVERSAMPLE)
        return small.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
