"""What the form of a turn tells, whatever it is about."""

import re
from collections.abc import Iterable
from enum import IntEnum

from memekin.memory.search.lexicon import SMALL_TALK


class Cue(IntEnum):
    """Each is a bit's position."""

    ASKS = 0
    ONLY_ASKS = 1
    FIRST_PERSON = 2
    TIME = 3
    NAME = 4
    NUMBER = 5
    CHANGE = 6
    BOT = 7
    """Said by a bot."""
    TO_CAST = 8
    """It calls a character, or one has answered it."""
    UNEMBEDDED = 9
    SMALL_TALK = 10


FIRST_PERSON = re.compile(
    r"\b(?:i|im|ive|my|me|mine|myself|we|our)\b|[我私僕俺]|わたし", re.IGNORECASE
)
_PATTERNS = {
    Cue.FIRST_PERSON: FIRST_PERSON,
    Cue.TIME: re.compile(
        r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next) \w+|weeks?|weekend"
        r"|months?|years?|(?:mon|tues|wednes|thurs|fri|satur|sun)day|the other day)\b"
        r"|[昨今明][天日年]|[上下][周个]|[先来][週月]|去年"
    ),
    Cue.NUMBER: re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b"),
    Cue.CHANGE: re.compile(
        r"\b(?:now|nowadays|these days|any ?more|no longer|moved?|switched|changed|quit|new|sold"
        r"|actually|instead|started|stopped|renamed|update|broke up|gave up|postponed)\b"
        r"|现在|現在|搬|换|改|不再|辞|引っ越|変え|変わ|転職|やめ|今は"
    ),
}
_NOISE = re.compile(r"a?(?:h[aeiu]){2,}h?|w+|[^\w]+|[哈呵嘿笑]+")
_DOUBLED = re.compile(r"(.)\1+")
_NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][a-z]")
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_QUESTION = re.compile(
    r"[?？]|^\W*(?:(?:what|where|when|who|how)(?:'?s| is| are| was| do| does| did| am)\b"
    r"|(?:do|did|can) (?:you|u|i)\b|remind me (?:wh|how))|(?:[吗嗎]|[でま]すか|っけ)\W*$"
    r"|什么|哪[里儿]"
)
_TELLS = re.compile(r"^\W*(?:\w+ )?(?:i|i'?m|i'?ve|my|we)\b.{10,}[,;]")


def is_small_talk(word: str) -> bool:
    return (
        word in SMALL_TALK
        or bool(_NOISE.fullmatch(word))
        or _DOUBLED.sub(r"\1", word) in SMALL_TALK
    )


def asks_something(text: str) -> bool:
    return any(map(_QUESTION.search, _SENTENCE.findall(text.lower())))


def cues_of(text: str, words: Iterable[str]) -> int:
    lower = text.lower()
    bits = sum(1 << cue for cue, pattern in _PATTERNS.items() if pattern.search(lower))
    if all(map(is_small_talk, words)):
        bits |= 1 << Cue.SMALL_TALK
    if _NAME.search(text):
        bits |= 1 << Cue.NAME
    sentences = _SENTENCE.findall(lower)
    told = [s for s in sentences if not _QUESTION.search(s) or _TELLS.match(s)]
    if len(told) < len(sentences) or "?" in lower:
        bits |= 1 << Cue.ASKS
        if sum(map(len, told)) < 10:
            bits |= 1 << Cue.ONLY_ASKS
    return bits
