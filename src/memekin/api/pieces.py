"""A reply is cleaned and screened whole, so what is streamed is cut from the finished text."""

import re

MOST_PIECES = 200


def pieces_of(text: str) -> list[str]:
    """Words, or runs of them in a long text, that add up to the text."""
    words = re.findall(r"\S+\s*|\s+", text)
    step = len(words) // MOST_PIECES + 1
    return ["".join(words[start : start + step]) for start in range(0, len(words), step)]
