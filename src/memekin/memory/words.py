"""Text as search sees it: its terms, its form, and what is left without the call to a character."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cache, lru_cache

import regex
import Stemmer

from memekin.memory.search.lexicon import LIGHT, PARTICLES, PLAIN_FORMS, SMALL_TALK, STOP_WORDS

_GREETING = (
    r"(?:h+e+y+|hi+|hello+|yo+|oi|ok(?:ay)?|so|dear|thanks|gm"
    r"|oye|hola|ol[aá]|ei|e a[ií]|hallo|salut|bonjour|привет|эй)"
)
_NOT_A_CALL = r"(?:is|was|has|coins?|memes?|price)\b(?!\s+(?:it|my|this|that|there)\b)"
FIRST_PERSON = re.compile(
    r"\b(?:i|im|ive|my|me|mine|myself|we|our)\b|[我私僕俺]|わたし", re.IGNORECASE
)
_NOISE = re.compile(r"a?(?:h[aeiu]){2,}h?|w+|[^\w]+|[哈呵嘿笑]+")
_DOUBLED = re.compile(r"(.)\1+")
_NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][a-z]")
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_QUESTION = re.compile(
    r"[?？]|^\W*(?:(?:what|where|when|who|how)(?:'?s| is| are| was| do| does| did| am)\b"
    r"|(?:what|which|how) \w+ (?:is|are|was|do|does|did)\b"
    r"|(?:do|did|can) (?:you|u|i)\b|remind me (?:wh|how))|(?:[吗嗎]|[でま]すか|っけ)\W*$"
    r"|什么|哪[里儿]"
)
_QUESTION_ABROAD = re.compile(
    r"""(?x) ¿ | ؟ | ^\W* (?:\w+,\ |(?:y|e|et|und|а|и)\ )? (?:
      d[oó]nde | cu[aá]l(?:es)? | qui[eé]n(?:es)? | cu[aá]nt[oa]s? | cómo | cuándo | por\ qu[eé]
    | (?:a|en|de)\ qu[eé] | como\ (?:[mst]e\ (?:llam|cham)\w+|est[aá]s?|puedo|funciona|é)
    | qu[eé]\ (?:es|son|horas?|opinas|haces|sabes) | sabes(?!\ que) | te\ acuerdas | recuerdas
    | onde | cadê | qua(?:l|is) | quem | quant[oa]s? | o\ que\ (?:é|você|vc)
    | (?:você|vc)\ (?:sabe|lembra)
    | wo(?:her|hin)?\ \w+\ (?:ich|du|man|es) | wo\ ist | wer\ b?ist | wann | warum | wieso
    | welche\w? | wie\ (?:hei(?:ß|ss)\w+|alt|viele?|geht\w*|ist|lautet|kann)
    | was\ (?:ist|sind|kostet|\w+\ (?:du|ich)) | weißt\ du
    | où | quel(?:le)?s?\ (?:est|sont) | combien | pourquoi | qui\ est? | (?:qu['’])?est-ce
    | comment\ (?:[st]['’]\w+|je|tu|ça) | c['’]est\ (?:quoi|qui|où) | tu\ te\ souviens
    | где | куда | откуда | кто | кем | сколько | почему | зачем | как(?:ой|ая|ое|ие) | помнишь
    | как\ (?:зовут|меня|тебя|мне|дела) | что\ (?:такое|ты)
    ) \b(?![-,]) | \b(?:où|quel\ âge)\W*$
    | (?<![没不])(?:啥|几岁|多少|哪[个些]|怎么) | どこ(?!か|[でに]?も) | 何(?:歳|時|\W*$)"""
)
"""Only the openings that hardly ever begin a statement."""
_TELLS = re.compile(r"^\W*(?:\w+ )?(?:i|i'?m|i'?ve|my|we)\b.{10,}[,;]")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TOKEN = regex.compile(
    rf"([{UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+|\p{{Emoji_Presentation}})",
    regex.VERSION1,
)
_ASCII_TOKEN = re.compile(r"[a-z0-9]+")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_PARTICLE = re.compile("|".join(sorted(PARTICLES, key=lambda word: (-len(word), word))))
_MEANS_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_NEGATION = re.compile(r"\b(?:won|don)['’]t\b")
_DRAWN_OUT = re.compile(r"([a-z])\1\1+")
_NAME_OR_NUMBER = regex.compile(r"(?<=[\w,] )\p{Lu}\p{Ll}\w*|\w+\d\w*|\d\w+")
_LONGEST_WORD = 40


def unaddressed(text: str, characters: Iterable[str]) -> str:
    """The text without a call to one of these characters, by id, at its start or its end."""
    lowered = text.casefold()
    # Or every room's own company would need a pattern of its own.
    stems = [id_.partition("~")[0] for id_ in characters]  # a code follows in a member's character
    named = tuple([id_ for id_ in stems if id_ and _first_word(id_) in lowered])
    return (_calls(named).sub("", text) if named or "@" in text else text).strip() or text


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


class TurnFlag(IntEnum):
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


_PATTERNS = {
    TurnFlag.FIRST_PERSON: FIRST_PERSON,
    TurnFlag.TIME: re.compile(
        r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next) \w+|weeks?|weekend"
        r"|months?|years?|(?:mon|tues|wednes|thurs|fri|satur|sun)day|the other day)\b"
        r"|[昨今明][天日年]|[上下][周个]|[先来][週月]|去年"
    ),
    TurnFlag.NUMBER: re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b"),
    TurnFlag.CHANGE: re.compile(
        r"\b(?:now|nowadays|these days|any ?more|no longer|moved?|switched|changed|quit|new|sold"
        r"|actually|instead|started|stopped|renamed|update|broke up|gave up|postponed)\b"
        r"|现在|現在|搬|换|改|不再|辞|引っ越|変え|変わ|転職|やめ|今は"
    ),
}


def is_small_talk(word: str) -> bool:
    return (
        word in SMALL_TALK
        or bool(_NOISE.fullmatch(word))
        or _DOUBLED.sub(r"\1", word) in SMALL_TALK
    )


def asks_something(text: str) -> bool:
    return any(map(_asks, _SENTENCE.findall(text.lower())))


def _asks(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence) or _QUESTION_ABROAD.search(sentence))


def flags_of(text: str, words: Iterable[str]) -> int:
    lower = text.lower()
    bits = sum(1 << cue for cue, pattern in _PATTERNS.items() if pattern.search(lower))
    if all(map(is_small_talk, words)):
        bits |= 1 << TurnFlag.SMALL_TALK
    if _NAME.search(text):
        bits |= 1 << TurnFlag.NAME
    sentences = _SENTENCE.findall(lower)
    told = [s for s in sentences if not _asks(s) or _TELLS.match(s)]
    if len(told) < len(sentences) or "?" in lower:
        bits |= 1 << TurnFlag.ASKS
        if sum(map(len, told)) < 10:
            bits |= 1 << TurnFlag.ONLY_ASKS
    return bits


def has_flag(text: str, flag: TurnFlag) -> bool:
    return bool(flags_of(text, words(text)) >> flag & 1)


def terms(text: str) -> list[str]:
    """Stems of the words that carry meaning. Scripts without spaces give letters and pairs."""
    return [stem(word) for word in words(text)]


def telling_terms(text: str) -> set[str]:
    """Without those of small talk, or of words such as "get" that fit any subject."""
    return set(terms(text)) - _idle_terms()


@cache
def _idle_terms() -> frozenset[str]:
    return frozenset({*LIGHT, *map(stem, SMALL_TALK)})


def names_and_numbers(text: str) -> set[str]:
    """As terms."""
    return set(terms(" ".join(_NAME_OR_NUMBER.findall(text))))


def may_have(term: str) -> Callable[[str], bool]:
    """A quick test that every text with this term passes, and few others do."""
    # Stemming keeps a word's beginning, and may have written the last two letters of its stem.
    starts = {term[: min(3, max(1, len(term) - 2))], *_forms_by_stem().get(term, ())}
    drawn_out = ("+".join(map(re.escape, start)) for start in sorted(starts))
    found_in = re.compile("|".join(drawn_out)).search
    return lambda text: not text.isascii() or bool(found_in(text.lower()))


@cache
def _forms_by_stem() -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for form in PLAIN_FORMS:
        forms.setdefault(stem(form), []).append(form)
    return forms


def words(text: str) -> list[str]:
    """The same before stemming."""
    text = _NEGATION.sub("", folded(text))
    if text.isascii():
        return [w[:_LONGEST_WORD] for w in _ASCII_TOKEN.findall(text) if w not in STOP_WORDS]
    found: list[str] = []
    for run, word in _TOKEN.findall(text):
        if run:
            for piece in _PARTICLE.split(run):
                found += _MEANS_ALONE.findall(piece)
                found += (piece[i : i + 2] for i in range(len(piece) - 1))
        elif word not in STOP_WORDS:
            found.append(word[:_LONGEST_WORD])
    return found


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(_IS_UNSPACED.match(word))


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    word = _DRAWN_OUT.sub(r"\1", word)
    # A stemmer must not be shared between threads, and making one costs under a microsecond.
    return str(Stemmer.Stemmer("english", 0).stemWord(PLAIN_FORMS.get(word, word)))
