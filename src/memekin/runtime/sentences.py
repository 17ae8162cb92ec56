"""A character's lines as sentences that can be compared, and the ones that are its signature."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from memekin.characters import Character
from memekin.memory.words import folded, is_unspaced, words

_SENTENCE = re.compile(
    r"""(?:```.*?(?:```|$)|\[[^\[\]\n]{0,300}\]|[^\n])+?"""
    r"""(?:(?<!\b[MD]r)(?<!\bMrs)(?<![.!?…])[.!?…]++["'”’)*_]*+(?:\s+|$)|[。！？]+\s*|\n\s*|$)|\s+""",
    re.DOTALL,
)
_WORD = re.compile(r"[\w'’]+")
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')


class Sentence(NamedTuple):
    text: str
    """As written, with the space after it."""
    words: tuple[str, ...]
    """The same whatever the case and punctuation."""


@dataclass(frozen=True, slots=True)
class Signature:
    """What the owner means it to say again and again."""

    phrases: frozenset[tuple[str, ...]]
    """Those in quotes in its style, and the sentences that several of its examples have."""
    words: frozenset[str]


@lru_cache(maxsize=2048)
def sentences(text: str) -> tuple[Sentence, ...]:
    """Joined, they give the text again. A block of code or a tag is never divided."""
    return tuple(Sentence(each, _words(each)) for each in _SENTENCE.findall(text))


@lru_cache(maxsize=256)
def signature_of(character: Character) -> Signature:
    style = "\n".join((*character.style.all, *character.style.chat, *character.style.post))
    spoken = (line for lines in character.message_examples for line in lines if line.by_character)
    examples = {*(line.text for line in spoken), *character.post_examples}
    said = Counter(each for text in examples for each in {s.words for s in sentences(text)})
    quoted = (each.words for phrase in _QUOTED.findall(style) for each in sentences(phrase))
    spelt_out = f" {' '.join(_words(style))} "
    shown = (
        each for each, count in said.items() if count > 1 or f" {' '.join(each)} " in spelt_out
    )
    used, asked = Counter(word for text in examples for word in {*words(text)}), {*words(style)}
    tics = (
        w for w, count in used.items() if count > 1 and (w in asked or 2 * count > len(examples))
    )
    return Signature(frozenset(filter(None, (*quoted, *shown))), frozenset(tics))


def without_signature(text: str, character: Character) -> str:
    """Less its catchphrases that stand as sentences, unless they are all there is."""
    phrases = signature_of(character).phrases
    return "".join(s.text for s in sentences(text) if s.words not in phrases).strip() or text


def _words(text: str) -> tuple[str, ...]:
    found = _WORD.findall(folded(text))
    if text.isascii():
        return tuple(found)
    pairs = (
        [w[at : at + 2] for at in range(0, len(w), 2)] if is_unspaced(w) else [w] for w in found
    )
    return tuple(word for each in pairs for word in each)
