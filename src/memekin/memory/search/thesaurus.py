"""Terms that can stand for a word: those of like meaning, and its misspellings."""

import gzip
from functools import cache, lru_cache
from importlib.resources import files
from string import ascii_lowercase

from memekin.memory.words import stem

FILE = "thesaurus.txt.gz"
"""A line for each stem: the stem, then pairs of a related stem and its likeness in hundredths."""

MISSPELT = 0.8
"""How like a word its misspelling is."""
_SHORTEST_MISSPELT, _LONGEST_MISSPELT = 4, 16


@cache
def entries() -> dict[str, str]:
    text = gzip.decompress(files(__package__).joinpath(FILE).read_bytes()).decode()
    return {term: rest for term, _, rest in (line.partition(" ") for line in text.splitlines())}


def is_word(term: str) -> bool:
    return term in entries()


@lru_cache(maxsize=2048)
def related(term: str) -> tuple[tuple[str, float], ...]:
    fields = entries().get(term, "").split()
    return tuple(zip(fields[::2], (int(field) / 100 for field in fields[1::2]), strict=True))


@lru_cache(maxsize=256)
def respellings(word: str) -> tuple[str, ...]:
    """Terms one slip away. Two words that are both in the thesaurus are never confused."""
    term = stem(word)
    if not (word.isascii() and word.isalpha()):
        return ()
    if not _SHORTEST_MISSPELT <= len(word) <= _LONGEST_MISSPELT:
        return ()
    if is_word(term):
        slips = {*_slips(term, ""), *(slip + word[len(term) :] for slip in _slips(term, ""))}
        return tuple(sorted(s for s in slips if len(s) >= _SHORTEST_MISSPELT and not is_word(s)))
    letters = ascii_lowercase if len(word) > _SHORTEST_MISSPELT + 1 else ""
    slips = {*_slips(term, letters), *map(stem, _slips(word, "" if not letters else "aeiou"))}
    return tuple(sorted(slip for slip in slips - {term} if len(slip) >= _SHORTEST_MISSPELT))


def _slips(word: str, letters: str) -> set[str]:
    """With a letter dropped, doubled or swapped, or one of `letters` added or put in its place."""
    slips = set()
    for cut in range(1, len(word)):
        head, letter, tail = word[:cut], word[cut], word[cut + 1 :]
        slips |= {head + tail, head + 2 * letter + tail, head + tail[:1] + letter + tail[1:]}
        slips.update(head + new + end for new in letters for end in (tail, letter + tail))
    return slips - {word}
