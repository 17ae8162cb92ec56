"""Steering a character away from what it has just said, with no model call."""

from collections.abc import Container, Iterator, Sequence

from memekin.characters import Character
from memekin.memory.words import terms
from memekin.runtime.quoting import quoted
from memekin.runtime.sentences import Sentence, sentences, signature_of

RECENT_LINES = 6
FEWEST_WORDS = 4
"""A shorter sentence is a manner of speaking, and no joke."""
FEWEST_NEW_WORDS = 3
OPENING_WORDS = 3
MOST_OPENINGS_NAMED = 4


def unworn(reply: str, recent: Sequence[str], signature: Container[tuple[str, ...]] = ()) -> str:
    """The reply less the sentences of `recent`, if something of substance is then left.

    The phrases of its `signature` are no substance.
    """
    said = {each.words for line in recent for each in sentences(line)}
    whole = sentences(reply)
    kept = [each for each in whole if not (each.words in said and _can_wear(each))]
    if len(kept) == len(whole):
        return reply
    new = sum(len(s.words) for s in kept if s.words not in said and s.words not in signature)
    return "".join(each.text for each in kept).strip() if new >= FEWEST_NEW_WORDS else reply


def wearing(lines: Sequence[str], character: Character, message: str) -> Iterator[str]:
    """Its lines, less what it may well say again: its signature, and what the message asks for."""
    phrases, asked = signature_of(character).phrases, _subject(message, character)
    for line in lines:
        yield "\n".join(
            each.text
            for each in sentences(line)
            if len(each.words) < FEWEST_WORDS
            or (each.words not in phrases and asked.isdisjoint(terms(each.text)))
        )


def asks_again(message: str, earlier: str, character: Character) -> bool:
    now, then = _subject(message, character), _subject(earlier, character)
    if not (now and then):
        return [s.words for s in sentences(message)] == [s.words for s in sentences(earlier)]
    return 2 * len(now & then) > min(len(now), len(then))


def in_a_rut(lines: Sequence[str], character: Character) -> bool:
    """Whether it has said a sentence twice, or opened in one way three times."""
    phrases = signature_of(character).phrases
    said = [
        w for line in lines for w in {s.words for s in sentences(line) if _can_wear(s)} - phrases
    ]
    openings = [*filter(None, (_opening(line, phrases) for line in lines))]
    return len({*said}) < len(said) or any(openings.count(each) > 2 for each in openings)


def other_openings(lines: Sequence[str], character: Character) -> str:
    """A direction for a model that is large enough not to take it as a suggestion."""
    phrases = signature_of(character).phrases
    openings = dict.fromkeys(filter(None, (_opening(line, phrases) for line in reversed(lines))))
    named = ", ".join(quoted(" ".join(each)) for each in [*openings][:MOST_OPENINGS_NAMED])
    return named and f"Do not repeat your jokes, and do not open with {named} again."


def _opening(line: str, phrases: frozenset[tuple[str, ...]]) -> tuple[str, ...]:
    first = sentences(line)[0].words if line else ()
    is_signature = any(first[:length] in phrases for length in (*range(OPENING_WORDS), len(first)))
    return () if is_signature else first[:OPENING_WORDS]


def _can_wear(sentence: Sentence) -> bool:
    return len(sentence.words) >= FEWEST_WORDS and "```" not in sentence.text


def _subject(message: str, character: Character) -> set[str]:
    return {*terms(message)}.difference(terms(character.name))
