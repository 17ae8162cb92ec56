"""Slurs, blocked words and a character's banned phrases, however they are disguised.

Context is not read, so a quoted or reclaimed slur counts too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from memekin.core.text import Span
from memekin.safety.normalising import EDGE, NormalisedText, normalised

_LEET = {"a": "4@", "b": "8", "e": "3€", "g": "69", "i": "1!", "l": "1", "o": "0", "s": "5$"}
_LEET |= {"t": "7"}
_LOOSE_LEET = _LEET | {"i": "1!l¡", "g": "69q"}
_GAP = r"[\W_]{0,3}"
_STRETCH = re.compile(r"(.)\1\1\1+")
_JOINTS = re.compile(r"\]\([^()\s]{0,500}\)|\[|_|\.(?<=\w\.)(?=\w)|-(?<=\w-)(?=\w)")
_SINGLE = r"(?:[^\W_]|[@$!](?= ))(?![^\W_])"
_SPELLED = re.compile(rf"(?<![^\W_])(?<!\w'){_SINGLE}(?:[\W_]{{1,3}}?{_SINGLE}){{2,}}+")


def phrases_in(text: NormalisedText, phrases: Sequence[str]) -> list[Span]:
    """A phrase counts as whole words in any case, and may run over several sentences."""
    found = _any_of(tuple(phrases)).finditer(text.text) if phrases else ()
    return [text.span(*each.span()) for each in found]


@lru_cache(maxsize=256)
def _any_of(phrases: tuple[str, ...]) -> re.Pattern[str]:
    forms = {
        normalised(case(phrase)).lower() for phrase in phrases for case in (str.lower, str.upper)
    }
    patterns = [
        r"\s++".join(map(re.escape, form.split())) for form in sorted(forms) if form.strip()
    ]
    return re.compile(f"{EDGE}(?i:{'|'.join(patterns) or '(?!)'}){EDGE}")


class WordList:
    """Whole words or phrases, and their plurals. One that ends in `*` may go on in any way.

    `anywhere` are those that no harmless word holds: they count inside words and across spaces.
    """

    def __init__(
        self, words: Sequence[str], *, anywhere: Iterable[str] = (), innocent: Iterable[str] = ()
    ) -> None:
        self._listed = {word.casefold() for word in words}
        self._whole = _any_whole(words)
        self._anywhere = re.compile("|".join(map(_loosely, anywhere)) or "(?!)")
        self._innocent = re.compile("|".join(map(_innocently, innocent)) or "(?!)")

    def found_in(self, forms: Iterable[str]) -> bool:
        """`forms` are the `readings` of a text."""
        for form in (self._innocent.sub(" ¤¤¤¤ ", form) for form in forms):
            if any(map(self._is_word, self._whole.findall(form) + self._anywhere.findall(form))):
                return True
        return False

    def _is_word(self, found: str) -> bool:
        """Rather than a number, such as 900k or the year in a nickname."""
        return 2 * sum(map(str.isdigit, found)) <= len(found) or found in self._listed


@cache
def slurs() -> WordList:
    lines = Path(__file__).with_name("slurs.txt").read_text(encoding="utf-8").splitlines()
    entries: dict[str, list[str]] = defaultdict(list)
    for kind, _, words in (line.partition(":") for line in lines if not line.startswith("#")):
        entries[kind] += [word.strip() for word in words.split(",")]
    return WordList(entries["whole"], anywhere=entries["anywhere"], innocent=entries["innocent"])


def readings(text: str) -> set[str]:
    """The ways to read a text, since a hidden sign or a dot may join letters or part them."""
    seen = normalised(text).casefold()
    forms = {seen, normalised(text, hidden=" ").casefold(), _JOINTS.sub("", seen)}
    if _SPELLED.search(seen):
        forms.add(_SPELLED.sub(lambda run: _closed_up(run[0]), seen))
    return {_STRETCH.sub(lambda run: run[1] * 3, form) for form in forms}


def _closed_up(run: str) -> str:
    """Also without its first letters, which may be words: "u r a f o o l"."""
    letters = re.sub(r"[^\w@$!]|_", "", run)
    words = len(letters) - len(letters.lstrip("aiur"))
    by_wide_gaps = (re.sub(r"[\W_]", "", word) for word in re.split(r"\W\s", run))
    return " ".join([*by_wide_gaps, *(letters[skip:] for skip in range(min(words, 3) + 1))])


def _any_whole(words: Iterable[str]) -> re.Pattern[str]:
    """Grouped by first letter, so that a long list costs little more than a short one."""
    by_first = defaultdict(set)
    for word in words:
        # A Greek capital and its small letter can look like different Latin letters.
        for form in {
            normalised(cased).casefold().strip() for cased in (word.lower(), word.upper())
        }:
            if form:
                first, *rest = _wholly(form, open_ended=word.endswith("*"))
                by_first[first].add("".join(rest))
    groups = (f"{first}(?:{'|'.join(sorted(rests))})" for first, rests in by_first.items())
    return re.compile(f"{EDGE}(?:{'|'.join(groups) or '(?!)'})(?:[sz$5]{{1,3}})?{EDGE}")


def _wholly(word: str, *, open_ended: bool) -> list[str]:
    """A pattern for each letter. One that starts with a plain set of signs fails fastest."""
    parts = []
    for sign, run in groupby(" ".join(word.split())):
        signs, count = _signs(sign, _LEET), min(len(list(run)), 3)
        if sign == " ":
            parts.append(_GAP)
        elif not sign.isalpha():
            parts.append(re.escape(sign) * count)
        else:  # A doubled letter makes another word, as "good" is to "god".
            parts.append(
                f"{signs}(?:{signs}{{2,4}})?" if count == 1 else f"{signs}{signs}{{{count - 1},4}}"
            )
    if open_ended:
        parts.append(r"[^\W\d]{0,40}")
    elif word.endswith("i"):  # A closing "!" is only that.
        parts.append("(?<!!)")
    return parts


def _loosely(word: str) -> str:
    """In one piece anywhere, or in several pieces that begin and end with it."""
    letters = [f"{_signs(sign, _LOOSE_LEET)}{{1,4}}" for sign in word]
    rest = letters[1:]
    split = rf"(?<![a-z].){_GAP}{_GAP.join(rest)}[sz]?(?![a-z])"
    return f"{word[0]}(?:{''.join(rest)}|{split})"


def _innocently(phrase: str) -> str:
    return _GAP.join(map(re.escape, phrase.split()))


def _signs(letter: str, leet: dict[str, str]) -> str:
    return f"[{letter}{leet[letter]}]" if letter in leet else re.escape(letter)
