"""Text as terms that can be matched."""

import re
import unicodedata
from functools import lru_cache

import regex
import Stemmer

from memekin.memory.search.lexicon import PARTICLES, PLAIN_FORMS, STOP_WORDS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TOKEN = regex.compile(
    rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{Emoji_Presentation}})",
    regex.VERSION1,
)
_ASCII_TOKEN = re.compile(r"[a-z0-9]+")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_PARTICLE = re.compile("|".join(sorted(PARTICLES, key=lambda word: (-len(word), word))))
_MEANS_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_NEGATION = re.compile(r"\b(?:won|don)['’]t\b")
_DRAWN_OUT = re.compile(r"([a-z])\1\1+")
_LONGEST_WORD = 40


def terms(text: str) -> list[str]:
    """Stems of the words that carry meaning. Scripts without spaces give letters and pairs."""
    return [stem(word) for word in words(text)]


def words(text: str) -> list[str]:
    """The same before stemming."""
    text = _NEGATION.sub("", folded(text))
    if text.isascii():
        return [w[:_LONGEST_WORD] for w in _ASCII_TOKEN.findall(text) if w not in STOP_WORDS]
    found: list[str] = []
    for run, word in _TOKEN.findall(text):
        if run:
            for piece in _PARTICLE.split(run):
                found += _MEANS_ALONE.findall(piece)
                found += (piece[i : i + 2] for i in range(len(piece) - 1))
        elif word not in STOP_WORDS:
            found.append(word[:_LONGEST_WORD])
    return found


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(_IS_UNSPACED.match(word))


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    word = _DRAWN_OUT.sub(r"\1", word)
    # A stemmer must not be shared between threads, and making one costs under a microsecond.
    return str(Stemmer.Stemmer("english", 0).stemWord(PLAIN_FORMS.get(word, word)))
