"""Finds the characters' names in a line, and tells a call from talk about one.

Patterns know punctuation and English. A trained head reads the other languages.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from math import inf

import regex

from memekin.core.text import without_quotations
from memekin.memory.vectors import Vectorizer
from memekin.runtime.phrasing.classifier import (
    CONTEXT_CHARACTERS,
    Head,
    call_by_meaning,
    call_by_wording,
    plain,
    reads_as,
)

MOST_NAMES = 8
LONGEST_SENTENCE = 300
PATTERNS_SAY = 2.2
"""What a pattern adds to the log-odds of a call. An English word may be another language's too."""
BEYOND_DOUBT = 6
_GREETING = r"""(?: h+e+y+a? | h+i+(?:ya)? | hello+ | yo+ | oi | sup | howdy | hola | g[mn] | dear
    | (?:good\ ?)?(?:morning|evening|afternoon|night) | thanks | thank\ you | thx | ty
    | (?:good)?bye | welcome(?:\ back)? | what'?s\ up )"""
_FILLER = r"""(?: ok(?:ay)? | so | well | and | but | also | oh | um+ | hm+ | lol | btw | pls
    | please | sorry | wait | anyway | listen | excuse\ me | quick\ question )"""
_YOU = r"(?: you(?:rs?|rself|'?re|'ve|'ll)? | u | ur | ya )"
_AUXILIARY = r"""(?: (?:do|did|does|are|were|is|was|have|would|could|should)(?:n'?t)?
    | can(?:'?t)? | will | won'?t | shall | am | r )"""
_SLANG_QUESTION = r"(?: wen | wh?[au]t | wtf | wth | wdym | wdyt | wyd | hbu | wbu | wassup )"
_VERDICT = r"""(?: (?: good | bad | best | worst | nice | great | dumb | stupid | silly | smart
        | clever | naughty | useless | based | trash ) \s (?: bot | boy | boi | girl | ai )
    | (?:nice|good|great) \s (?:one|job|work|try|point|call|answer|joke)
    | well \s (?:done|said|played) )"""
_ORDER = r"""(?: shut \s (?:up|it) | stfu | (?:go|piss|fuck) \s (?:away|off) | go\ to\ (?:sleep|bed)
    | be \s (?:quiet|nice|honest|serious) | calm\ down | chill | behave | answer\ me | try\ again
    | (?:love|luv|hate|miss|screw|fuck|bless|see) \s (?:you|u|ya) | ily )"""
_OPENING = rf"""(?: {_GREETING} | {_YOU} | i(?:'?m|'ve)? | my | please | pls | plz
    | (?:what|how|why|who|where|when)(?:'?s)? | which | {_SLANG_QUESTION} | {_VERDICT} | {_ORDER}
    | let'?s | gimme | thoughts
    | (?:is|does|did|will|should|can) (?= \s (?:the|an?|btc|eth) \b .*\? )
    | {_AUXILIARY} \s (?: {_YOU} | i | we | my | it | there | (?:some|any)(?:one|body)
        | (?:this|that) (?=[^.!]*\?) )
    | write | make | sing | do\ a | describe | draw | pick | rate | recommend | teach | call\ me
    | tell | say | give | show | explain | help | roast | remember | remind | wake\ up | stop
    | react | roll | search | look\ up
    | come\ (?:here|back) | look\ at | guess | any\ (?:thoughts|ideas?|advice|tips) ) (?![\w'])"""
_PREDICATE = r"""(?: is | was | has | had | or | vs | seems | looks | just\ \w+ed
    | coins? | memes? | price | chart | holders? | fans? ) \b"""
_COMPLETE = rf"""(?: (?:are|r|about|love|miss) \s {_YOU} (?: \s (?:doing|there|ok|okay|today) )*
    | {_YOU} \s (?: think | say | up | there | ok | awake ) )"""
"""Phrases that need no object, so that a name after one can only be a call."""
_START = rf"(?: ^ | [.!?\n。؟।] ) [^\w>]* (?: {_FILLER} [\s,]+ )*"
_END = r"(?: \s* [.!?。؟।] | \W* $ )"
_LAST = r"(?: \s (?: lol | lmao | haha\w* | pls | please | bro | fr ) )?" + _END
_INTERJECTION = r"""(?: lo+l | lmf?ao+ | (?:ha){2,} | wow | omg | bruh | ok(?:ay)? | yes | yeah
    | yep | nope | nah | sorry | please | pls | c'?mon | come\ on | congrats | gg | exactly | agreed
    | wtf | wake\ up | stop\ it | help\ me | not\ now | no\ way | me\ too | happy\ birthday )"""
_TAKES_NO_OBJECT = r"""(?<! \b (?: an? | the | my | your | ur | some | any | more | no | not | this
    | that | of | to | in | into | on | at | for | from | with | about | like | than | as | and | or
    | long | short | buy | sell | hold | get | \d+\w? | (?! amaz | annoy | bor | kidd | jok | ly
    | interest | embarrass | confus | disgust ) \w+ing ) )"""
_FORMS = {
    # What comes before the name, and what comes after it.
    "the name alone": (r"^ \W*", r"\W* $"),
    "doge: hi": (_START, r"\s* (?: : (?!\s*[$€£+\d-]) | [!?؟;] | — | -\s | \.\.\. )"),
    "doge what now": (_START, rf"[\s,]+ {_OPENING}"),
    "doge and wojak, hi": (_START, rf"\s (?:and|&) \s \w+ (?: : | [\s,]+ {_OPENING} )"),
    "hey doge": (
        rf"{_START} {_GREETING} (?: \s (?:there|again) )? [\s,!]*",
        rf"(?: \s {_OPENING} | (?! \s {_PREDICATE} ) )",
    ),
    "nice hat, doge; but not the end of a list": (r"(?<! , \s* \w+ ) , \s*", _END),
    "it is down, doge, what now?": (
        r", \s*",
        rf"\s* , \s* (?: {_OPENING} | {_AUXILIARY} \b ) [^.!\n]* \?",
    ),
    "how are you doge": (rf"\b {_COMPLETE} \s", _END),
    "good bot doge": (
        rf"{_START} (?: {_INTERJECTION} | (?: \w+ \s ){{0,2}} (?: {_VERDICT} | {_ORDER} ) ) \s",
        rf"(?: {_LAST} | , | \s {_OPENING} )",
    ),
    "ur so dumb doge": (
        rf"""{_START} (?: (?:why|how) \s )?
            (?: (?: ur | you'?re | {_YOU} \s (?:are|r|were|so|look|sound) | (?:are|r) \s {_YOU} )
                (?: \s [\w']+ ){{1,5}} {_TAKES_NO_OBJECT}
            | {_YOU} \s (?: suck | rock | rule | stink | lied? | liar
                | idiot | legend | good ) ) \s""",
        _LAST,
    ),
    "wen moon doge": (
        rf"""{_START} (?: wen \s \w+ {_TAKES_NO_OBJECT}
            | (?: tell | give | sing | write ) \s (?:me|us) \s (?:an?|another) \s \w+
            | (?: what | how | why | who | where | {_SLANG_QUESTION} ) [\w'\ ]*
                \s (?: time\ is\ it | going | mean | doing | up\ to
                    | today | tonight | now ) ) \s""",
        _LAST,
    ),
    "can i talk to doge": (
        r"""\b (?: (?:can|could|may) \s i | let \s me | i \s (?:want\ to|wanna|need\ to) )
            \s (?:talk|speak) \s (?:to|with) \s""",
        r"",
    ),
}
# A name and a comma open a call, unless the name begins a list or is followed by an aside.
_AFTER_COMMA = r"\s* , \s* ( (?: [^.!?。\n] | \.(?=\w) )* \?? )"
_TO_SOMEBODY = rf"\? | \b (?: {_YOU} | please | pls | help | what\ (?:do|should) ) \b"
_LIST = r"( \$?\w+ (?: , \s \$?\w+ )* ) ,? \s (?:and|or|&) \s (\$?\w+) (.*)"
_COIN = r"""\$\w+ | btc | bitcoin | eth | ethereum | sol | solana | xrp | ada | bnb | ltc | shiba?
    | pepe | bonk | floki | wif | brett | popcat"""
_KIND = r"(?: \w*coin | token | crypto\w* | currency | meme | mascot | character | dog | shiba )"
_OF_THEM_ALL = rf"\s (?:are|were) \s .* \b {_KIND} s \b"
_VERB = r"""(?: is | are | was | were | has | have | had | does | did | will | can | could | \w+n'?t
    | \w\w+ed | \w+ing\ (?:up|down) | says? | said | seems | looks | keeps | needs | wants | shows
    | went | got | hit | rose | fell | broke | sent | took | stole | told | gave | made | came
    | lost | won | began | became | remains | continues | goes )"""
_ASIDE = rf"""(?= [^,]* \b {_KIND} \b (?: , | \s (?:from|of|with|that|inu) \b ) )
    (?:the|an?) \s \S+ (?: \s (?! (?: {_VERB} | i | me | my | us ) \b ) [^\s,]+ )*
    (?<!'s\ \w+) , \s (?: (?:just|still|also|now) \s )? (?: {_VERB} | \w+s ) \b
    (?! \s (?: i | we | it | he | she | they | th(?:is|at|ere) | (?:any|some)\w* ) \b )"""
_SPACED = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]]"
_PAIR = rf"""(?V1x) ,\s? (\$?{_SPACED}+) (?: ,\s? | \s\w{{1,3}}\s | [和与跟とや] )
    (\$?{_SPACED}+) [^?؟]* $"""
_SET_OFF = r"\s*(?:[:!?;]|,(?![^,?]*,))"
"""Punctuation after a name that opens no aside."""
_KATAKANA = r"[\p{Katakana}ー]"
EDGE = rf"(?!(?<={_SPACED}){_SPACED}|(?<={_KATAKANA})\p{{Katakana}})"
"""Where a word may begin or end: a change of script is as good as a space."""
HANDLE = regex.compile(rf"(?V1)(?<!{_SPACED})[@＠]\w")
# Korean joins its particles to a name's end, but starts a word after a space.
_MAY_BEGIN = rf"(?V1x) (?<![$\#/]) {EDGE} (?! (?<=\p{{Hangul}})\p{{Hangul}} )"
_ENDING = rf"""(?V1x) (?: -(?: san | kun | chan | sama | senpai | sensei | ji | сан | кун | тян )
    | (?<=(\w)) \1{{2,}} | ー+ )? {EDGE} (?! ['./-]{_SPACED} )"""
"""An honorific or a drawn-out last letter, and then the word's end."""
_VOCATIVES = (("(?<=..)к$", "че"), ("(?<=..[бвдзлмнпрстф])$", "е"), ("(?<=..[aeiouy]k)$", "u"))
"""As in Ukrainian, Polish and Czech."""
_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}


class NameMatcher:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` maps every name and alias to its character's id."""
        given = {plain(name): character for name, character in names.items()}
        self._ids = {form: id_ for name, id_ in given.items() for form in _forms(name)} | given
        self._lengths: dict[str, list[int]] = {}
        """By a name's first sign, the longest first. One pattern would try every name in turn."""
        for first, length in sorted({(n[0], len(n)) for n in self._ids if n}, reverse=True):
            self._lengths.setdefault(first, []).append(length)
        self._firsts = re.compile("|".join(map(re.escape, self._lengths)) or "(?!)")
        self._may_begin, self._ending = regex.compile(_MAY_BEGIN), regex.compile(_ENDING)
        self._start = regex.compile(rf"(?x){_START} \Z")

    def addressed(self, text: str) -> list[str]:
        """The ids of the characters whom the text speaks to, in order."""
        return [id_ for id_, odds, _, _ in self._mentions(text) if odds > 0]

    async def addressed_by_meaning(self, text: str, vectors: Vectorizer) -> list[str]:
        """The same, with the line's vector to help where the wording leaves doubt."""
        called = []
        for id_, odds, before, after in self._mentions(text):
            more = await call_by_meaning(before, after, vectors) if abs(odds) < BEYOND_DOUBT else 0
            if odds + more > 0:
                called.append(id_)
        return called

    def named(self, text: str) -> list[str]:
        """The ids of the characters whom the text speaks to or of, in order."""
        return [id_ for id_, _, _ in islice(self._names_in(_unquoted(text)), MOST_NAMES)]

    def _names_in(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Each name's character, start and end. Of two that overlap, the first and longest."""
        taken = 0
        for sign in self._firsts.finditer(text):
            start = sign.start()
            for length in self._lengths[sign[0]] if start >= taken else ():
                name = text[start : start + length]
                if (
                    name in self._ids
                    and self._may_begin.match(text, start)
                    and (ending := self._ending.match(text, start + len(name)))
                ):
                    taken = ending.end()
                    yield self._ids[name], start, taken
                    break

    def _mentions(self, text: str) -> Iterator[tuple[str, float, str, str]]:
        """Each name's character, the log-odds that it is called, and the text on either side."""
        text = _unquoted(text)
        for id_, start, end in islice(self._names_in(text), MOST_NAMES):
            before = text[max(0, start - CONTEXT_CHARACTERS) : start]
            after = text[end : end + CONTEXT_CHARACTERS]
            yield id_, self._odds(before, after, self._fits_a_form(text, start, end)), before, after

    def _odds(self, before: str, after: str, fits: bool) -> float:
        if before.endswith("@"):
            return inf
        if self._opens_a_list(after):
            return -inf
        if fits and (regex.match(_SET_OFF, after) or not regex.search(r"\w", before + after)):
            return inf
        if reads_as(Head.ENGLISH, f"{before} {after}"):
            return inf if fits else -inf
        return call_by_wording(before, after) + PATTERNS_SAY * fits

    def _opens_a_list(self, after: str) -> bool:
        """As in "doge, shib y pepe", whatever the word for "and"."""
        pair = regex.match(_PAIR, after)
        return bool(pair and self._is_its_like(pair[1]) and self._is_its_like(pair[2]))

    def _fits_a_form(self, text: str, start: int, end: int) -> bool:
        # `^` matches only at the text's real start, wherever the search begins.
        since = max(0, start - CONTEXT_CHARACTERS)
        if any(
            after.match(text[end : end + CONTEXT_CHARACTERS]) and before.search(text, since, start)
            for before, after in _form_patterns()
        ):
            return True
        rest = regex.match(_AFTER_COMMA, text[end : end + LONGEST_SENTENCE], regex.VERBOSE)
        return bool(rest and self._start.search(text, since, start) and self._is_a_call(rest[1]))

    def _is_a_call(self, rest: str) -> bool:
        """`rest` follows a name and a comma, to the end of the sentence. In doubt it is a call."""
        if regex.search(_TO_SOMEBODY, rest, regex.VERBOSE):
            return True
        if listed := regex.match(_LIST, rest, regex.VERBOSE):
            first, *others = f"{listed[1]}, {listed[2]}".split(", ")
            are_its_like = self._is_its_like(first) and not {"i", "me"} & {*others}
            return not (are_its_like or regex.match(_OF_THEM_ALL, listed[3], regex.VERBOSE))
        return not regex.match(_ASIDE, rest, regex.VERBOSE)

    def _is_its_like(self, word: str) -> bool:
        return word in self._ids or bool(regex.fullmatch(_COIN, word, regex.VERBOSE))


@cache
def _form_patterns() -> list[tuple[regex.Pattern[str], regex.Pattern[str]]]:
    return [
        (regex.compile(rf"(?x){before} \Z"), regex.compile(rf"(?x){after}"))
        for before, after in _FORMS.values()
    ]


def _unquoted(text: str) -> str:
    return without_quotations(plain(text)).replace("¤", "quoted")


def _forms(name: str) -> list[str]:
    return [name.translate(_TO_HIRAGANA), *(re.sub(*vocative, name) for vocative in _VOCATIVES)]
