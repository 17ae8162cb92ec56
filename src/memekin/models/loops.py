"""Finding where a model fell into repeating itself."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST_PHRASE_TOKENS = 100
_SHORTEST_LOOP_CHARACTERS = 30
_SENTENCE_ENDS = frozenset(".!?…。！？\n")
_TOKENS = re.compile(r"```.*?```|\w+|\S|\n", re.DOTALL)
_SHORT_TOKENS = re.compile(r"\w{1,24}|\S|\n")  # So that "hahaha…" repeats too.
_RUN = re.compile(rb"\x01{2,}")


@dataclass(frozen=True, slots=True)
class _Repeat:
    """Tokens from `start` to `end` that repeat with a period."""

    start: int
    end: int
    period: int

    @property
    def times(self) -> int:
        return (self.end - self.start) // self.period


def cut_endless_loop(text: str) -> tuple[str, bool]:
    """For a text that the cap stopped: it up to one round of a final loop, and if it had one."""
    tokens = list(_SHORT_TOKENS.finditer(text))[:-1]  # The cap may have split the last one.
    words = [token[0].lower() for token in tokens]
    loops = [
        repeat
        for repeat in _repeats(words)
        if repeat.end == len(words)
        and repeat.times >= (2 if repeat.period >= 8 else 3)
        and len(text) - tokens[repeat.start].start() >= _SHORTEST_LOOP_CHARACTERS
    ]
    if not loops:
        return text, False
    loop = min(loops, key=lambda repeat: (repeat.start, repeat.period))
    last = loop.start + loop.period - 1
    # A round can begin in the middle of a sentence: let that sentence end.
    last = next((i for i in range(last, last + loop.period) if words[i] in _SENTENCE_ENDS), last)
    return text[: tokens[last].end()], True


def collapse_loops(text: str) -> str:
    """Keep one round of each phrase that is repeated past all sense.

    A model that stopped by itself may mean a repeated word, letter or emoji, so those stay.
    """
    if len(text) < 2 * _SHORTEST_LOOP_CHARACTERS:
        return text
    tokens = list(_TOKENS.finditer(text))
    words = [token[0].lower() for token in tokens]
    cuts = []
    for repeat in _repeats(words):
        if repeat.times < (3 if repeat.period >= 8 else 5):
            continue
        phrase = words[repeat.start : repeat.start + repeat.period]
        length = tokens[repeat.end - 1].end() - tokens[repeat.start].start()
        if length >= 2 * _SHORTEST_LOOP_CHARACTERS and _is_phrase(phrase):
            first, last = (repeat.start + n * repeat.period - 1 for n in (1, repeat.times))
            cuts.append((tokens[first].end(), tokens[last].end()))
    kept, position = [], 0
    for start, end in sorted(cuts):
        if start >= position:
            kept.append(text[position:start])
            position = end
    return "".join(kept) + text[position:]


def _is_phrase(words: list[str]) -> bool:
    distinct = {word for word in words if word.isalpha()}
    # Scripts without spaces make one token of a whole clause.
    return len(distinct) > 1 or any(len(word) > 3 and min(word) >= "\u0e00" for word in distinct)


def _repeats(words: list[str]) -> Iterator[_Repeat]:
    """Every stretch that comes at least twice in a row. One pass for each length of phrase."""
    for period in range(1, min(_LONGEST_PHRASE_TOKENS, len(words) // 2) + 1):
        same = bytes(map(operator.eq, words, words[period:]))
        if b"\x01" * period not in same:
            continue
        for run in _RUN.finditer(same):
            if run.end() - run.start() >= period:
                yield _Repeat(run.start(), run.end() + period, period)
