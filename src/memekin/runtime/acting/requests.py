"""Which action a message asks for, for a model that is too small to tell. It calls none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from memekin.actions.action import Action
from memekin.core.text import without_quotations
from memekin.memory.words import terms

MOST_CLAUSES = 8

_POLITENESS = re.compile(
    r"(?i)^\W*(?:(?:hey|hi|ok|okay|so|now|and|also|please|pls|just|go|(?:can|could|would|will) "
    r"(?:you|u)|let'?s|i (?:want|need|would like|'d like) you to)\W+)*"
)
_QUESTION_WORDS = frozenset({"what", "how", "who", "when", "where", "which", "why"})


@dataclass(frozen=True, slots=True)
class _Wording:
    """A way of asking for an action."""

    words: tuple[str, ...]
    """Without those that are its arguments."""
    telling: frozenset[str]
    """The terms among them, after the first."""


def asked_for(actions: Sequence[Action], text: str) -> Action | None:
    clauses = re.split(r"(?<=[.,!?])\s+|\n", without_quotations(text))[:MOST_CLAUSES]
    requests = [_POLITENESS.sub("", clause) for clause in clauses]
    scores = {action: max(_score(each, action) for each in requests) for action in actions}
    return max(filter(scores.get, scores), key=scores.__getitem__, default=None)


def _score(request: str, action: Action) -> int:
    """It must open like one of the action's wordings, and then go on like it in some way."""
    words, said = _words(request), set(terms(" ".join(_words(request)[1:])))
    if words and words[0] in _QUESTION_WORDS and not action.options.examples:
        # "What is the weather in Oslo?" is all that anybody says for `get_weather`.
        return len(said.intersection(terms(_spaced(action.name))[-1:]))
    if not (alike := [each for each in _wordings(action) if each.words[:1] == words[:1]]):
        return 0
    if telling := said.intersection(chain(*(each.telling for each in _wordings(action)))):
        return 1 + len(telling)
    if _QUESTION_WORDS.intersection(words[1:3]):  # "remind me why I came"
        return 0
    fields = action.tool.schema.get("properties", {}).values()
    if re.search(r"\d", request) and any(field.get("type") == "integer" for field in fields):
        return 1
    return int(any(each.words[:2] == words[:2] for each in alike if not each.telling))


@lru_cache(maxsize=1024)
def _wordings(action: Action) -> list[_Wording]:
    def wording(text: str, values: Iterator[str]) -> _Wording:
        frame = _POLITENESS.sub("", text)
        for value in values:
            frame = frame.replace(value, " ")
        words = _words(frame)
        return _Wording(words, frozenset(terms(" ".join(words[1:]))))

    first_sentence = re.split(r"(?<=\.)\s|\n", action.tool.description)[0]
    examples = {_spaced(action.name): {}, first_sentence: {}, **(action.options.examples or {})}
    return [
        wording(text, (value for value in arguments.values() if isinstance(value, str)))
        for text, arguments in examples.items()
    ]


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


def _spaced(name: str) -> str:
    return re.sub(r"[_.-]+", " ", name)
