"""From a member's words to claims. Nothing becomes a claim that the words do not say."""

import re

import regex

from memekin.memory.facts.claims import SPEAKER, Claim
from memekin.memory.facts.sentences import clauses, is_asserted, sentences, spelt_out
from memekin.memory.facts.statements import statements
from memekin.memory.facts.wishes import wishes
from memekin.memory.words import terms

MOST_CLAIMS = 12
LONGEST_PART = 60

_FIRST_PERSON = {"i", "ich", "je", "yo", "eu", "io", "ik", "я", "我", "私", "僕"}
_PRONOUNS = {"he", "she", "it", "they", "you", "we", "this", "that", "there"}
_GAP = r"\s*(?:(?:am|is|have|has|just|now|still|also|really|actually|recently|a|an|the)\s+){0,2}"
_EDGE = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]"


def claims_in(text: str) -> tuple[Claim, ...]:
    """What fixed patterns find."""
    found: list[Claim] = []
    for sentence in sentences(text):
        asserted = is_asserted(sentence)
        for clause in clauses(re.sub(r"(?i)(from now on|please),", r"\1", sentence)):
            found += [*wishes(clause)] or (statements(clause) if asserted else ())
    return tuple(dict.fromkeys(found))[:MOST_CLAIMS]


def supported(subject: str, relation: str, thing: str, text: str) -> tuple[Claim, ...]:
    """A model's proposal as claims, if the text asserts those very words in that order.

    So a model can only point at a fact. It cannot word one, and cannot drop a "not".
    """
    parts = [spelt_out(part).strip(" .!") for part in (subject, relation, thing)]
    subject, relation, thing = parts
    if not all(0 < len(part) <= LONGEST_PART for part in parts):
        return ()
    if subject.lower() in _PRONOUNS or not terms(thing):
        return ()
    words = _GAP.join(map(regex.escape, parts))
    stated = regex.compile(rf"(?<!{_EDGE}|' ?s |\bnot ){words}(?!{_EDGE}|')", regex.I | regex.V1)
    for sentence in filter(is_asserted, sentences(text)):
        if found := stated.search(sentence):
            if subject.lower() in _FIRST_PERSON:
                subject = SPEAKER
            elif subject.lower().startswith("my "):
                subject = subject.lower()
            return tuple(statements(found[0])) or (Claim(subject, relation.lower(), thing),)
    return ()
