"""The sentences that hold one of a character's banned phrases."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache

from memekin.safety.plain import EDGE, Plain, Span, plain

_SENTENCE_END = re.compile(r"""[.!?…]["”'’)*_~]{0,4} +|[。！？]+|\n""")


def sentences_with(phrases: Sequence[str], text: Plain) -> list[Span]:
    """A phrase counts as whole words in any case, and may run over several sentences."""
    if not phrases:
        return []
    spans = [text.span(*found.span()) for found in _any_of(tuple(phrases)).finditer(text.text)]
    if not spans:
        return []
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(text.written)), len(text.written)]
    sentences = {
        (edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)])
        for start, end in spans
    }
    return [_keeping_the_break(text.written, *sentence) for sentence in sentences]


def _keeping_the_break(text: str, start: int, end: int) -> Span:
    shares_its_line = start > 0 and text[start - 1] != "\n"
    return start, end - (shares_its_line and text[end - 1] == "\n")


@lru_cache(maxsize=256)
def _any_of(phrases: tuple[str, ...]) -> re.Pattern[str]:
    forms = {plain(case(phrase)).lower() for phrase in phrases for case in (str.lower, str.upper)}
    patterns = [
        r"\s++".join(map(re.escape, form.split())) for form in sorted(forms) if form.strip()
    ]
    return re.compile(f"{EDGE}(?i:{'|'.join(patterns) or '(?!)'}){EDGE}")
