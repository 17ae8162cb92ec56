"""A picture's main colours, by the names that anybody would give them."""

import colorsys
from collections import Counter

import numpy as np
from PIL import Image

_MOST_COLOURS = 4
_LEAST_SHARE = 0.06
_HUES_BELOW = {15: "red", 42: "orange", 68: "yellow", 165: "green", 190: "teal", 255: "blue"} | {
    295: "purple",
    340: "pink",
    361: "red",
}


def main_colours(frame: Image.Image) -> tuple[str, ...]:
    """Commonest first. What is transparent has no colour."""
    sample = np.asarray(frame.resize((40, 40), Image.Resampling.NEAREST)).reshape(-1, 4)
    names = Counter(_name(*pixel) for pixel in (sample[sample[:, 3] > 127, :3] / 255).tolist())
    least = _LEAST_SHARE * names.total()
    return tuple(name for name, count in names.most_common(_MOST_COLOURS) if count >= least)


def _name(red: float, green: float, blue: float) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    if value < 0.18:
        return "black"
    if saturation < 0.15 or saturation * value < 0.1:
        return "white" if value > 0.85 else "grey"
    name = next(name for limit, name in _HUES_BELOW.items() if hue * 360 < limit)
    if name in ("orange", "yellow") and value < 0.6:
        return "brown"
    if name in ("orange", "yellow") and saturation < 0.35:
        return "beige"
    return "pink" if name == "red" and saturation < 0.45 and value > 0.7 else name
