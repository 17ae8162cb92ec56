"""A text as tokens, and tokens as the hashes that the weights are filed under."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

_TOKEN = re.compile(r"[a-z]{1,24}|[0-9]+|[:;=]-?[()dp/|]|<3|\.\.+|[^\w\s]")
_DRAWN_OUT = re.compile(r"(.)\1\1+")
_PIECE_LENGTHS = (3, 4, 5)
_MOST_TOKENS = 96


def plain(text: str) -> str:
    """In lower case, with no apostrophes and no character more than twice in a row."""
    return _DRAWN_OUT.sub(r"\1\1", text.lower().replace("'", "").replace("’", ""))


def tokens(text: str) -> list[str]:
    """Of a long text, those of its start and its end. Shouting is a token of its own."""
    found = _TOKEN.findall(plain(text))
    if len(found) > _MOST_TOKENS:
        del found[_MOST_TOKENS // 2 : -_MOST_TOKENS // 2]
    return [*found, "SHOUTED"] if text.isupper() else found


def hashed(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


def grams(words: Sequence[str]) -> set[int]:
    """Hashes of the words, of their pieces, and of each pair of neighbours."""
    found = {hashed(f"{first} {second}") for first, second in pairwise(["^", *words, "$"])}
    return found.union(*map(_pieces, words))


@lru_cache(maxsize=4096)
def _pieces(word: str) -> tuple[int, ...]:
    edged = f"<{word}>"
    pieces = (edged[at : at + n] for n in _PIECE_LENGTHS for at in range(len(edged) - n + 1))
    return hashed(f"={word}"), *map(hashed, pieces)
