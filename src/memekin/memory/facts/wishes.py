"""Standing wishes, such as "call me Captain", and their withdrawal."""

from collections.abc import Iterator
from functools import cache

import regex

from memekin.memory.facts.claims import SPEAKER, Claim

LONGEST_WISH = 80
ONE_AT_A_TIME = frozenset({"call me", "talk to me in", "keep your replies"})

_LEAD = r"(?:(?:please|pls|just|and|also|ok|hey|from now on|(?:can|could|would|will) (?:you|u)) )*"
_TAIL = r"(?: (?:please|pls|thanks|instead|from now on|any ?more|again|now))*\W*"
_NO_NAME = (
    r"(?!(?:back|later|soon|when|if|at|on|in|after|before|maybe|tomorrow|tonight|crazy|an?)\b)"
)
_WITH_ME = r"(?: (?:with|to|around) me)"
_STOP = r"(?:do not|never|stop|no need to|you can stop)"
_FORMS = (
    # The words, the relation, and whether they withdraw it. The first that fits counts.
    (r"forget (?:all )?(?:of )?my (?:wishes|requests|preferences)(?P<it>)", "", True),
    (rf"{_STOP} call(?:ing)? me (?:that(?P<it>)|(?P<it>.+?))", "call me", True),
    (rf"(?:you can )?call me {_NO_NAME}(?P<it>\w[\w.'-]*(?: [\w.'-]+){{0,2}}?)", "call me", False),
    (rf"you (?:can|may) (?:use|mention|send|talk about) (?P<it>.+?){_WITH_ME}?", "avoid", True),
    (rf"(?P<it>\w+) (?:is|are) (?:fine|ok|okay|allowed)(?:{_WITH_ME}| again| now)", "avoid", True),
    (rf"no (?:more )?(?P<it>\w+(?: \w+)?){_WITH_ME}", "avoid", False),
    (r"no (?:more )?(?P<it>emojis?|swearing|puns|spoilers|jokes|slang)", "avoid", False),
    (
        rf"{_STOP} (?:use|using|mention(?:ing)?|talk(?:ing)? about) (?P<it>.+?){_WITH_ME}?",
        "avoid",
        False,
    ),
    (
        r"(?:always (?:speak|talk|reply|answer)(?: to me)?|(?:speak|talk) to me) in (?P<it>\w+)",
        "talk to me in",
        False,
    ),
    (r"keep (?:your )?(?:replies|answers|messages) (?P<it>\w+)", "keep your replies", False),
    (r"(?<=from now on (?:please )?)(?!i\b|my\b|we\b)(?:always )?(?P<it>.+?)", "always", False),
    (r"(?<=please )always (?P<it>.+?)", "always", False),
    (r"(?:stop|no need to|you can stop) (?P<it>.+?)", "", True),
)


def wishes(clause: str) -> Iterator[Claim]:
    """A withdrawal with no relation is of whichever wish its words fit."""
    for pattern, relation, ended in _patterns():
        if found := pattern.fullmatch(clause):
            if len(found["it"]) <= LONGEST_WISH:
                yield Claim(SPEAKER, relation, found["it"], ended=ended, wish=True)
            return


@cache
def _patterns() -> list[tuple[regex.Pattern[str], str, bool]]:
    return [
        (regex.compile(_LEAD + words + _TAIL, regex.IGNORECASE), relation, ended)
        for words, relation, ended in _FORMS
    ]
