"""The words that call a character, which say nothing of what a message is about."""

import re
from collections.abc import Iterable
from functools import lru_cache

_GREETING = r"(?:h+e+y+|hi+|hello+|yo+|oi|ok(?:ay)?|so|dear|thanks|gm)"
_NOT_A_CALL = r"(?:is|was|has|coins?|memes?|price)\b(?!\s+(?:it|my|this|that|there)\b)"


def unaddressed(text: str, characters: Iterable[str]) -> str:
    """The text without a call to one of these characters, by id, at its start or its end."""
    lowered = text.casefold()
    # Or every room's own company would need a pattern of its own.
    named = (id_ for id_ in characters if id_ and _first_word(id_) in lowered)
    return _calls(tuple(named)).sub("", text).strip() or text


@lru_cache(maxsize=2048)
def _first_word(character: str) -> str:
    return re.split(r"[_-]", character)[0].casefold()


@lru_cache(maxsize=1024)
def _calls(characters: tuple[str, ...]) -> re.Pattern[str]:
    spellings = (r"[\s_-]?".join(map(re.escape, re.split(r"[_-]", id_))) for id_ in characters)
    name = "|".join(spellings) or "(?!)"
    handle = rf"@(?:(?:{name})[a-z0-9_]*|[a-z0-9_]*bot\b)"
    call = rf"(?:{handle}|(?:{name})(?![a-z0-9'’]))"
    opening = rf"^(?:{_GREETING}[ ,]+)?{call}(?! {_NOT_A_CALL})[ ,:!，、：！]*"
    closing = rf"(?:[,，、] ?{call}| {handle})(?=[ .!?。！？]*$)"
    return re.compile(f"{opening}|{closing}", re.IGNORECASE | re.MULTILINE)
