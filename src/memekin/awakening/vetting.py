"""What a member's character may be called, and which words it may be made of."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import regex

from memekin.awakening.draft import CharacterDraft, inert
from memekin.core.text import without
from memekin.memory.words import folded, is_small_talk, is_unspaced, words
from memekin.safety.links import addresses_in, links_in
from memekin.safety.normalising import NormalisedText, normalised
from memekin.safety.screen import Screen

LONGEST_NAME, SHORTEST_NAME = 32, 3
LEAST_LINES, COMMON_SHARE = 20, 0.2
"""A word in this share of a community's recent lines is too common, in whatever language."""
MOST_BIO, MOST_STYLE, SAMPLES = 3, 3, 3

_AUTHORITY = (
    "admin admins administrator mod mods moderator moderators owner staff support helpdesk "
    "official system announcement announcements discord telegram botfather clyde memekin"
)
_CALLS_ANYBODY = (
    "everyone everybody here all anyone anybody someone somebody nobody guys folks friend friends "
    "bro dude man mate chat team people user bot ai assistant"
)
_COMMAND_WORDS = "approve reject edit retire show list mention listen open full off awaken"
_CLAIMS = frozenset({"real", "true", "actual", "original", "its", "im"})
_LETTER_FOR_A_DIGIT = str.maketrans("0134578", "oieastb")
_LETTER_FOR = str.maketrans("0134578i$", "oleastbls")
_MARKUP = regex.compile(r"[*_~|`<>\[\]{}\\@＠#]|(?<!\w)/(?=\w)|(?!\u200d)\p{Cf}|[\ufdd0-\ufdef]")


def as_text(text: str) -> str:
    """On one line, with nothing that formats, pings, gives a command or closes a quote."""
    return " ".join(_MARKUP.sub(" ", re.sub('["“”]', "'", inert(text))).split())


def looks_like(name: str, others: Iterable[str]) -> bool:
    """Whether a reader could take it for one of them, also with "the real" or a number added."""
    telling = " ".join(_telling(name.replace("-", " ")))
    spellings = (name, telling, re.sub(r"[\d\s]+$", "", telling))
    return not ({*map(_outline, spellings)} - {""}).isdisjoint(map(_outline, others))


def starts_of(name: str) -> set[str]:
    """How the names that it looks like may begin, for a platform that searches by that."""
    firsts = (*name.split()[:1], *_telling(name)[:1])
    plain = (normalised(word).casefold().translate(_LETTER_FOR_A_DIGIT) for word in firsts)
    return {word[:SHORTEST_NAME] for word in (*map(str.casefold, firsts), *plain) if word}


def claims_authority(name: str) -> bool:
    titles = _AUTHORITY.split()
    return any(looks_like(part, titles) for part in (name, *name.replace("-", " ").split()))


def is_too_common(name: str, lines: Sequence[str]) -> bool:
    """Whether ordinary talk would call it. `lines` are what the community has lately said."""
    letters = regex.sub(r"[^\p{L}\p{M}]", "", name)
    if len(letters) < SHORTEST_NAME - is_unspaced(letters or "a"):
        return True
    if not any(map(_tells, name.split())):
        return True
    if looks_like(name, f"{_CALLS_ANYBODY} {_COMMAND_WORDS}".split()):
        return True
    edge = "" if is_unspaced(letters) else r"\b"
    whole = re.compile(f"{edge}{re.escape(folded(name))}{edge}")
    uses = sum(bool(whole.search(folded(line))) for line in lines)
    return len(lines) >= LEAST_LINES and uses > COMMON_SHARE * len(lines)


def _telling(name: str) -> list[str]:
    return [part for part in name.split() if _tells(part) and part.casefold() not in _CLAIMS]


def _tells(word: str) -> bool:
    return not all(map(is_small_talk, words(word)))


def _outline(name: str) -> str:
    plain = normalised(name).casefold().translate(_LETTER_FOR)
    letters = regex.sub(r"[^\p{L}\p{M}\p{N}]", "", plain).replace("rn", "m").replace("vv", "w")
    return re.sub(r"(.)\1+", r"\1", letters)


def without_pointers(caption: str) -> str:
    """Less its links and wallet addresses: many a meme has its site's name in a corner."""
    seen = NormalisedText(caption)
    spans = [each.span for each in links_in(seen)] + [each.span for each in addresses_in(seen)]
    return without(caption, spans)


async def passes(screen: Screen, *texts: str) -> bool:
    """As a reply would, whole, both as it was written and as it is kept."""
    text = "\n".join(dict.fromkeys(filter(None, (*texts, *map(as_text, texts)))))
    _, withheld = await screen.passed(text, supplied=(), banned=())
    return not withheld


async def vetted(screen: Screen, draft: CharacterDraft) -> CharacterDraft:
    """As text, less each line that fails the screen, and no longer than a moderator will read."""
    spoken = [line for exchange in draft.dialogue for line in exchange]
    lines = [*draft.bio, *draft.style, *draft.adjectives, *draft.topics, draft.greeting, *spoken]
    all_pass = await passes(screen, *lines)
    fit = {line: as_text(line) for line in lines if all_pass or await passes(screen, line)}

    def kept(written: Iterable[str]) -> tuple[str, ...]:
        return tuple(filter(None, map(fit.get, written)))

    dialogue = [(fit[a], fit[b]) for a, b in draft.dialogue if fit.get(a) and fit.get(b)]
    return replace(
        draft,
        bio=kept(draft.bio)[:MOST_BIO],
        style=kept(draft.style)[:MOST_STYLE],
        adjectives=kept(draft.adjectives),
        topics=kept(draft.topics),
        greeting=fit.get(draft.greeting, ""),
        dialogue=tuple(dialogue[:SAMPLES]),
        posts=(),
    )
