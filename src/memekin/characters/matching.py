"""Seek a lorebook's keys in a text: as whole words, or as patterns that cannot stall."""

import math
import re
import time
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import regex

MAX_PATTERN = 300
MAX_PATTERNS = 500
MAX_UNROLLED = 5_000
"""A pattern's length, times each of its repeat counts plus one."""
MAX_WORK = 20_000_000
"""In characters compared, after which one search finds no more phrases."""
PATTERN_SECONDS = 0.025
"""A pattern that takes longer is given up for good."""
SEARCH_SECONDS = 0.05
"""When one search's patterns have taken this long, it tries no more of them."""

_SPLITTING_COST = 100
_SLASHED = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
# Compiling copies a group once for each repeat that it needs, and no timeout covers that.
_REPEAT = re.compile(r"\{(\d+)|\)\+")
# What JavaScript's patterns lack: recursion, and flags that would hide a count from `_REPEAT`.
_UNUSUAL = re.compile(r"\(\?(?![:=!<]|P<|[ims]+[:)])")


@cache
def _word() -> regex.Pattern[str]:
    """A word, or else one sign. In a script with no spaces, each letter counts as a word."""
    scripts = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibt")
    unspaced = "".join(rf"\p{{Script_Extensions={script}}}" for script in scripts)
    return regex.compile(rf"(?V1)[\w--[_{unspaced}]]+|\S")


def _words(text: str, cased: bool) -> list[str]:
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("\ufe0f", "")
    return _word().findall(text if cased else text.casefold())


def is_pattern(key: str) -> bool:
    return bool(_SLASHED.fullmatch(key))


@dataclass(frozen=True, slots=True)
class Phrase:
    first: str
    spaced: str
    cased: bool


@dataclass(slots=True, eq=False)
class Pattern:
    compiled: regex.Pattern[str] | None
    """None if it is invalid, past a limit, or was once too slow."""


Key = Phrase | Pattern


@dataclass(slots=True)
class KeyMaker:
    """Prepares the keys of one book."""

    patterns: dict[str, Pattern] = field(default_factory=dict)

    def keys(self, written: Iterable[str], cased: bool) -> tuple[Key, ...]:
        return tuple(self._key(key.strip(), cased) for key in written if key.strip())

    def _key(self, key: str, cased: bool) -> Key:
        if not (found := _SLASHED.fullmatch(key)):
            words = _words(key, cased) or [""]
            return Phrase(words[0], f" {' '.join(words)} ", cased)
        if key not in self.patterns:
            allowed = len(self.patterns) < MAX_PATTERNS
            self.patterns[key] = Pattern(_compiled(found[1], found[2]) if allowed else None)
        return self.patterns[key]


def _compiled(source: str, flags: str) -> regex.Pattern[str] | None:
    if len(source) > MAX_PATTERN or _UNUSUAL.search(source):
        return None
    copies = math.prod(int(count or 1) + 1 for count in _REPEAT.findall(source))
    if len(source) * copies > MAX_UNROLLED:
        return None
    try:
        chosen = sum(flag for letter, flag in _FLAGS.items() if letter in flags)
        return regex.compile(source, chosen, cache_pattern=False)
    except (regex.error, ValueError, LookupError, OverflowError, RecursionError):
        return None


@dataclass(slots=True)
class Search:
    """One look through some texts, within an allowance of time and of work."""

    seconds: float = SEARCH_SECONDS
    work: int = MAX_WORK
    _split: dict[tuple[str, bool], tuple[set[str], str]] = field(default_factory=dict)

    def finds(self, key: Key, texts: Iterable[str]) -> bool:
        for text in texts:
            if self._holds(key, text) if isinstance(key, Phrase) else self._matches(key, text):
                return True
        return False

    def _holds(self, phrase: Phrase, text: str) -> bool:
        if self.work <= 0:
            return False
        if not (split := self._split.get((text, phrase.cased))):
            self.work -= len(text) * _SPLITTING_COST
            words = _words(text, phrase.cased)
            split = self._split[text, phrase.cased] = set(words), f" {' '.join(words)} "
        present, spaced = split
        if phrase.first not in present:
            return False
        self.work -= len(spaced)
        return phrase.spaced in spaced

    def _matches(self, pattern: Pattern, text: str) -> bool:
        if not pattern.compiled or self.seconds <= 0:
            return False
        start = time.thread_time()
        try:
            return bool(pattern.compiled.search(text, concurrent=False, timeout=PATTERN_SECONDS))
        except (TimeoutError, MemoryError):
            pattern.compiled = None
            return False
        finally:
            self.seconds -= time.thread_time() - start
