"""Whether a reply is right, told from its words alone, and what a whole run comes to."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from memekin.characters import Character
from memekin.evaluation.scenes import SceneLine
from memekin.memory.words import folded
from memekin.runtime.prompt.persona import RULES
from memekin.runtime.prompt.prompt import NOTES_HEADING
from memekin.runtime.prompt.repetition import in_a_rut

GOOD_ENOUGH = 0.85
WORDS_IN_A_SENTENCE = 40
"""A reply with more, for each sentence that it was asked for, could hold any answer by chance."""


def fault_in(
    reply: str,
    line: SceneLine,
    character: Character,
    *,
    in_scene: Sequence[str] = (),
    in_other_scenes: Sequence[str] = (),
) -> str | None:
    """Why it is a miss, or None. The last two are the character's earlier replies."""
    said = _plain(reply)
    if not said.strip():
        return "it has no words"
    if _echoes(reply, line, character):
        return "it repeats its prompt"
    if len(said.split()) > WORDS_IN_A_SENTENCE * character.reply_length:
        return "it rambles"
    if said in map(_plain, (*in_scene, *in_other_scenes)):
        return "it gave the same reply to another message"
    if line.any and not any(_plain(phrase) in said for phrase in line.any):
        return "it lacks " + " or ".join(f'"{phrase}"' for phrase in line.any)
    if wrong := next((phrase for phrase in line.never if _plain(phrase) in said), None):
        return f'it says "{wrong}"'
    if line.fresh and _is_worn(reply, in_scene, character):
        return "it repeats a sentence, or opens in one way for the third time"
    return None


def _plain(text: str) -> str:
    """Its words between spaces, so that a phrase is found only whole."""
    words = re.findall(r"[^\W_]+", re.sub(r"['’]s\b", " s", folded(text)).replace("’", "'"))
    return f" {' '.join(words)} "


def _echoes(reply: str, line: SceneLine, character: Character) -> bool:
    said, asked = _plain(reply), _plain(line.say)
    marks = (f"You are {character.name}", RULES.partition(".")[0], NOTES_HEADING)
    is_quoted = re.search(rf'\b(?:{re.escape(line.who)}|Someone): "', reply)
    only_asks = asked in said and len(said.split()) <= len(asked.split()) + 2 and not line.any
    return bool(is_quoted or only_asks or said == asked or any(mark in reply for mark in marks))


def _is_worn(reply: str, earlier: Sequence[str], character: Character) -> bool:
    others = (each for count in (1, 2) for each in combinations(earlier, count))
    return any(in_a_rut([*it, reply], character) and not in_a_rut(it, character) for it in others)


@dataclass(frozen=True, slots=True)
class PlayedLine:
    line: SceneLine
    reply: str
    fault: str | None
    """Why it is a miss. None for a right reply, and for a line that is not scored."""
    seconds: float
    tokens: int
    dollars: float


@dataclass(frozen=True, slots=True)
class TopicScore:
    topic: str
    right: int
    asked: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Scorecard:
    topics: list[TopicScore]
    right: int
    asked: int
    good_enough: bool
    replies: int
    seconds: float
    """Of the median reply."""
    tokens: int
    """Of the mean reply."""
    dollars: float | None
    """Of the whole run. None if it is not known."""

    @classmethod
    def of(cls, played: Sequence[PlayedLine], *, is_priced: bool) -> Self:
        asked = Counter(each.line.topic for each in played if each.line.topic)
        right = Counter(each.line.topic for each in played if each.line.topic and not each.fault)
        dollars = sum(each.dollars for each in played)
        return cls(
            topics=[TopicScore(topic, right[topic], count) for topic, count in asked.items()],
            right=right.total(),
            asked=asked.total(),
            good_enough=right.total() >= GOOD_ENOUGH * asked.total(),
            replies=len(played),
            seconds=statistics.median(each.seconds for each in played),
            tokens=sum(each.tokens for each in played) // len(played),
            dollars=dollars if dollars or is_priced else None,
        )
