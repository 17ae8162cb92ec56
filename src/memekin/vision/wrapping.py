"""Break a caption into rows, at the largest size at which it fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TypeAlias

import regex

from memekin.vision.fonts import Sign

Row: TypeAlias = Sequence[Sign]

LEADING = 1.1
_MEASURED_AT = 64
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}。、]"
_NEVER_FIRST = r"[\p{Pe}\p{Pf}\p{Po}ー]"


@dataclass(frozen=True, slots=True)
class Fit:
    rows: Sequence[Row]
    size: int

    @property
    def height(self) -> int:
        return round(len(self.rows) * self.size * LEADING)


def fit(signs: Row, width: int, height: int, sizes: range) -> Fit:
    """At the last of `sizes` it takes the height that it needs, and breaks words if it must."""
    words = _words(signs)
    for size in sizes:
        if all(ems(word) * size <= width for word in words):
            found = Fit(_even_rows(words, width / size), size)
            if found.height <= height:
                return found
    room = width / sizes[-1]
    pieces = [
        piece for word in words for piece in ([word] if ems(word) <= room else [[s] for s in word])
    ]
    return Fit(_even_rows(pieces, room), sizes[-1])


def halves(signs: Row) -> tuple[Row, Row]:
    """Cut near the middle, and after a clause if one ends there."""
    words = _words(signs)

    def cost(cut: int) -> float:
        before = _joined(words[:cut])
        pause = regex.match(r"[.,!?:;…。、！？]", before[-1].text)
        return abs(ems(before) / ems(signs) - 0.5) - (0.3 if pause else 0)

    cut = min(range(1, len(words)), key=cost, default=0)
    return _joined(words[:cut]), _joined(words[cut:])


def ems(signs: Row) -> float:
    """The width, in units of the font's size."""
    return sum(map(_sign_ems, signs))


def runs(row: Row) -> list[Sign]:
    """Neighbours in one font joined, so that they are kerned and shaped together."""
    joined = []
    for face, signs in groupby(row, key=lambda sign: sign.face):
        joined.append(Sign("".join(sign.text for sign in signs), face))
    return joined


@lru_cache(maxsize=4096)
def _sign_ems(sign: Sign) -> float:
    font = sign.face.at(_MEASURED_AT)
    return font.getlength(sign.text) / font.size


def _words(signs: Row) -> list[Row]:
    """The stretches that a row should not end inside, each with the space after it."""
    words: list[list[Sign]] = []
    for sign in signs:
        last = words[-1][-1].text if words else " "
        unspaced = regex.match(_UNSPACED, last) or regex.match(_UNSPACED, sign.text)
        if last == " " or (unspaced and not regex.match(rf" |{_NEVER_FIRST}", sign.text)):
            words.append([])
        words[-1].append(sign)
    return list(words)


def _even_rows(words: Sequence[Row], room: float) -> list[Row]:
    """As few rows as will do, of about one length, so that no word is left alone on the last."""
    rows = _rows(words, room)
    while len(rows) > 1 and room > 1 and len(tighter := _rows(words, room * 0.93)) == len(rows):
        rows, room = tighter, room * 0.93
    return [_joined(row) for row in rows]


def _rows(words: Sequence[Row], room: float) -> list[list[Row]]:
    rows: list[list[Row]] = []
    used = 0.0
    for word in words:
        if not rows or used + ems(_joined([word])) > room:
            rows.append([])
            used = 0
        rows[-1].append(word)
        used += ems(word)
    return rows


def _joined(words: Sequence[Row]) -> Row:
    signs = [sign for word in words for sign in word]
    return signs[:-1] if signs and signs[-1].text == " " else signs
