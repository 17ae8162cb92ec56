"""Taking out of a model's recap each sentence with a name or a number that it was not given.

It reads numbers in digits and in English words, and finds no names in Chinese, Japanese or Thai. It
cannot tell that a real name is paired with the wrong deed.
"""

import unicodedata
from collections.abc import Collection, Iterator, Sequence

import regex

from memekin.languages import ENGLISH
from memekin.memory.search.lexicon import STOP_WORDS
from memekin.memory.search.thesaurus import is_word
from memekin.memory.vectors import Vectorizer
from memekin.memory.words import folded, is_small_talk, stem
from memekin.runtime.prompt.repetition import sentences
from memekin.schedule.english import MONTHS, NUMBERS, WEEKDAYS

NAMES = (
    *("john", "maria", "kevin", "sarah", "ahmed", "yuki", "ivan", "carlos", "priya", "chen"),
    *("emma", "tom", "lisa", "greg", "nina", "oliver", "sophie", "dave"),
)
OTHER_WORDS = (
    *("then", "meanwhile", "today", "everyone", "finally", "somebody", "later", "also", "won"),
    *("evening", "game", "talked", "friend", "great", "funny", "said", "dog", "cat", "city"),
    *("food", "the", "and", "very", "team", "winner", "people", "what", "news", "asked"),
)
"""A word is a name if it is nearer to one of `NAMES` than to any of these."""
ENGLISH_MARGINS, OTHER_MARGINS = (0.03, 0.12), (0.08, 0.2)
"""By how much, for a word with a capital and for one without. Other languages' words stray more."""
MOST_EMBEDDED = 150
CAPITALISES_NOUNS = frozenset({"de", "lb"})
NUMBER_WORDS = {
    **{word: number for word, number in NUMBERS.items() if number != 1},
    "dozen": 12,
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
    "billion": 10**9,
}
"""Without `one`, which is seldom a count."""
_DATES = frozenset((*WEEKDAYS, *MONTHS)) - {"may"}
_WORD = regex.compile(r"(?V1)[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]{2,}")
_NUMBER = regex.compile(r"\d+(?:[.,:]\d+)*")
_THOUSANDS = regex.compile(r"[.,](?=\d{3}(?!\d))")
_OPENING = regex.compile(r"""(?:^|[.!?…:"“«—–])[^\p{L}\p{N}]*$""")


async def grounded(
    text: str, *, given: str, own_words: str, language: str, vectors: Vectorizer
) -> tuple[list[str], list[str]]:
    """The sentences that may stay, and the names and numbers for which the others went.

    `given` is all that the model was told of the room. `own_words` are the character's, and vouch
    for its slang but for no name or number.
    """
    known = {stem(folded(word)) for word in _WORD.findall(given)}
    known |= {stem(word) for word in _WORD.findall(own_words) if word.islower()} - {
        *map(stem, _DATES)
    }
    numbers = {*_numbers_in(given)}
    numbers |= {part for number in numbers for part in number.split(":")}
    said = [each.text for line in text.splitlines() for each in sentences(line)]
    strange = [[*_strange_words(each, known)] for each in said]
    margins = await _margins({folded(word) for found in strange for word, _ in found}, vectors)
    kept, invented = [], []
    for sentence, found in zip(said, strange, strict=True):
        wrong = [number for number in _numbers_in(sentence) if number not in numbers]
        wrong += (
            word
            for word, opens in found
            if _is_a_name(word, margins.get(folded(word)), opens=opens, language=language)
        )
        invented += wrong
        if not wrong:
            kept.append(sentence.strip())
    return kept, list(dict.fromkeys(invented))


def _numbers_in(text: str) -> Iterator[str]:
    """The same for `8`, `08`, `8:00` and `eight`."""
    for written in _NUMBER.findall(text):
        digits = "".join(str(unicodedata.decimal(sign, sign)) for sign in written)
        yield _THOUSANDS.sub("", digits).replace(",", ".").removesuffix(":00").lstrip("0") or "0"
    yield from (str(NUMBER_WORDS[w]) for w in _WORD.findall(text.lower()) if w in NUMBER_WORDS)


def _strange_words(sentence: str, known: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each with whether its place alone would give it a capital."""
    for found in _WORD.finditer(sentence):
        word = folded(found[0])
        is_plain = word in STOP_WORDS or word in NUMBER_WORDS or is_small_talk(word)
        if not is_plain and stem(word) not in known:
            yield found[0], bool(_OPENING.search(sentence[: found.start()]))


async def _margins(words: Collection[str], vectors: Vectorizer) -> dict[str, float]:
    """By how much each is nearer to a name than to another word. Empty if the embedder is out."""
    some: Sequence[str] = sorted(words)[:MOST_EMBEDDED]
    if not some or (table := await vectors.table((*NAMES, *OTHER_WORDS, *some))) is None:
        return {}
    cosines = table[-len(some) :] @ table[: -len(some)].T
    margins = cosines[:, : len(NAMES)].max(axis=1) - cosines[:, len(NAMES) :].max(axis=1)
    return dict(zip(some, margins.tolist(), strict=True))


def _is_a_name(word: str, margin: float | None, *, opens: bool, language: str) -> bool:
    """Of a word that the model was not given. A capital counts against it where there is doubt."""
    if folded(word) in _DATES:
        return True
    is_english = language in ("", ENGLISH)
    with_a_capital, without = ENGLISH_MARGINS if is_english else OTHER_MARGINS
    if not word[0].isupper() or word.isupper():
        return margin is not None and margin > without
    if margin is None or not (opens or language in CAPITALISES_NOUNS):
        return True
    return margin > with_a_capital or (is_english and not is_word(stem(folded(word))))
