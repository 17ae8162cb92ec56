"""The sentences in which a member speaks for themselves, in a form that patterns can read."""

import re
from collections.abc import Iterator

import regex

from memekin.core.text import without_quotations

LONGEST_SENTENCE = 300

_CONTRACTIONS = {
    r"\bi'?m\b": "I am",
    r"\bi'?ve\b": "I have",
    r"\bdon'?t\b": "do not",
    r"\bdoesn'?t\b": "does not",
    r"\bisn'?t\b": "is not",
    r"\bcan'?t\b": "cannot",
    r"\b(name|birthday)'s\b": r"\1 is",
}
_CONTRACTED = [(regex.compile(short, regex.I), long) for short, long in _CONTRACTIONS.items()]
_SENTENCE = regex.compile(r"[^\n]+?(?:[.!?]+(?=\s|$)|[。！？]+|$)", regex.M)
_DOUBT = regex.compile(
    r"""(?ix) [?？] \W* $ | \b (?: if | unless | whether | wish | would | could | might | maybe
    | perhaps | suppose | imagine | pretend | dream(?:t|ed)? | hope | said | says? | told | thinks?
    | thought | claims? | saying | believe[sd]? | false | den(?:y|ies|ied) | rumou?rs? | reckons?
    | heard | swears? | insists? | assumes? | accus\w+ | doubts? | apparently | supposedly
    | jk | kidding | joking | lie[ds]? | not\ true | as\ though ) \b"""
)
_CLAUSE_BREAK = regex.compile(
    r"(?i)[,;:()]|\s[-–—]\s|\s(?:but|so|because)\s|\sand\s(?=i\b|my\b|no\b)"
)


def sentences(text: str) -> Iterator[str]:
    """Without what the member only quotes or forwards."""
    if text.lstrip().lower().startswith("[forwarded"):
        return
    for sentence in _SENTENCE.findall(without_quotations(spelt_out(text))):
        if len(sentence) <= LONGEST_SENTENCE:
            yield sentence.strip()


def spelt_out(text: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", text.replace("’", "'").replace("*", ""))
    for short, long in _CONTRACTED:
        text = short.sub(long, text)
    return text


def is_asserted(sentence: str) -> bool:
    """Not a question, a supposition, a joke or a report of somebody else's words."""
    return not _DOUBT.search(sentence)


def clauses(sentence: str) -> list[str]:
    return [clause.strip(" .!?。！？") for clause in _CLAUSE_BREAK.split(sentence)]
