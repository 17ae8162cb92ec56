"""Text as terms that can be matched."""

import unicodedata
from functools import lru_cache

import regex
import Stemmer

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TOKEN = regex.compile(
    rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{Emoji_Presentation}})",
    regex.VERSION1,
)
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")

_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by
    can could d did didn do does doesn doing don for from had has have having he her here hers him
    his how i if im in into is isn it its just ll m me mine my of on or our ours re s she should so
    some such t than that the their theirs them then there these they this those to too u ur us ve
    very was wasn we were what whats when where which while who whom whose why will with would you
    your yours""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Stems of the words that carry meaning. Scripts without spaces give letters and pairs."""
    found: list[str] = []
    for run, word in _TOKEN.findall(_folded(text)):
        if run:
            found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        elif word not in _STOP_WORDS:
            found.append(_stem(word))
    return found


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer must not be shared between threads, and making one costs under a microsecond.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))
