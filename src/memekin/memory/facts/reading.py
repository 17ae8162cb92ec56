"""From a member's words to stated facts and wishes, by fixed patterns and so at once."""

import re
from collections.abc import Iterator
from functools import cache

import regex

from memekin.core.text import without_quotations
from memekin.memory.turns import PARTNERS, SPEAKER, StatedFact
from memekin.memory.words import is_unspaced

LONGEST_SENTENCE = 300
_CONTRACTIONS = {
    r"\bi'?m\b": "I am",
    r"\bdidn'?t\b": "did not",
    r"\bi'?ve\b": "I have",
    r"\bdon'?t\b": "do not",
    r"\bdoesn'?t\b": "does not",
    r"\bisn'?t\b": "is not",
    r"\bcan'?t\b": "cannot",
    r"\b(name|birthday)'s\b": r"\1 is",
}
_CONTRACTED = [(regex.compile(short, regex.I), long) for short, long in _CONTRACTIONS.items()]
_SENTENCE = regex.compile(r"[^\n]+?(?:[.!?]+(?=\s|$)|[。！？]+|$)", regex.M)
_QUOTED = regex.compile(r"«[^»\n]{0,500}»|「[^」\n]{0,500}」")
_DOUBT = regex.compile(
    r"""(?ix) [?？] \W* $ | \b (?: if | unless | whether | wish | would | could | might | maybe
    | perhaps | suppose | imagine | pretend | dream(?:t|ed)? | hope | said | says? | told | thinks?
    | thought | claims? | saying | believe[sd]? | false | den(?:y|ies|ied) | rumou?rs? | reckons?
    | heard | swears? | insists? | assumes? | accus\w+ | doubts? | apparently | supposedly
    | jk | kidding | joking | lie[ds]? | not\ true | as\ though ) \b"""
)
JOKE = regex.compile(r"(?i)\b(?:jk|j/k|kidding|joking|(?:a|only) joke|i lied)\b")
DENIAL = regex.compile(
    r"(?i)\b(?:not?|never|nor|neither|cannot|(?:do|does|did|is|ca|wo|ai)nt|nunca|ni|não|nao|nem|ne"
    r"|pas|jamais|nicht|nie|kein\w*|non|не|нет|ни|никогда)\b|n['’]t\b|[不没沒]|ない|ません"
)
"""Vectors hardly tell a sentence from its denial."""
_ELIDED = regex.compile(
    r"(?i) (?:and|&) (?=(?:live in|work (?:at|as|for)|moved to|am|study|speak|have an?) )"
)
_SUBJECTLESS = regex.compile(
    r"(?i)(?:(?:just|finally|recently) )?(?:moved to|relocated to|quit (?:my|the)|turned \d"
    r"|got a (?:new )?job|started a (?:new )?job|broke up with|never moved)"
)
_MOVE = regex.compile(r"(?i)\b(?:moved|relocated)\b")
_CLAUSE_BREAK = regex.compile(
    r"(?i)[,;:()]|\s[-–—]\s|\s(?:but|so|because)\s"
    r"|\sand\s(?=i\b|my\b|no\b)(?!(?:\w+ ){1,3}(?:broke up|split up|got divorced))"
)
NAMING = "is called"
_ONE_AT_A_TIME = ("live in", "work at", "work as", "am from", "am aged", "am called", "am")
_VERBS = {
    "live in": r"lives? in|(?:am|is) (?:living|based) in|(?:moved|relocated)(?: from [\w ]+?)? to",
    "work at": r"works? (?:at|for)|(?:am|is) working (?:at|for)|(?:got|started) a (?:new )?job at",
    "work as": r"works? as|(?:am|is) working as|(?:got|started) a (?:new )?job as",
    "am from": r"(?:am|is|comes?) from",
    "am allergic to": r"(?:am|is) allergic to",
    "study": r"study|studies|(?:am|is) studying",
    "speak": r"speaks?",
    "play": r"plays?",
    "like": r"likes?|loves?|adores?|enjoys?",
    "dislike": r"dislikes?|hates?|cannot stand",
}
_OPPOSITES = {"like": "dislike", "dislike": "like"}
_COMPANIONS = (
    "cat|dog|kitten|puppy|rabbit|hamster|parrot|horse|sister|brother|mother|father|mum|mom|dad|son|"
    "daughter|best friend|friend|boss|cousin|flatmate|" + "|".join(PARTNERS)
)
_NAME = r"(?-i:\p{Lu}[\w-]+)"
_NOT_A_NAME = r"(?!(?:he|she|it|we|they|you|that|this|who|everyone|nobody|people|just|really)\b)"
_LEAD = r"(?:\S+ ){0,2}?(?<!\b(?:when|once|until|before|where|what|how|why|do|not|than|like) )"
_ADVERBS = r"(?: (?:have|has|just|now|still|also|really|actually|currently|recently|finally))*"
_ASIDE = r"(?: (?:btw|lol|lmao|haha|tho|though|fyi|ngl|tbh|actually|already|too|sadly))*\W*"
_DENIAL = r"(?P<denial> (?:do not|does not|no longer|used to))?"
_OBJECT_ENDS = regex.compile(
    r"""(?ix) \s (?: now | today | yesterday | recently | any\ ?more | too | btw | lol | though
    | tho | lmao | haha | fyi | tbh | ngl | rn | atm
    | since | with | which | who | where | when | but | so | a\ lot | very\ much | these\ days
    | and\ (?:he|she|it|they|we) | (?:last|this|next) \s \w+ | (?:a|\d+|two|three) \s \w+ \s ago
    | for\ (?:work|a|\d+) | in\ \d{4} ) \b .* | \s* [^\w\s'&+#./-] .*"""
)
_VAGUE = regex.compile(
    r"(?i)(?:it|that|this|th[eo]se|you|u|your|him|her|them|how|what|when|not|no|fine|ok)\b"
    r"|(?:\w+ )?(?:is|are|was|were)\b"  # as after "all I play"
)
_FIGURATIVE = regex.compile(
    r"""(?ix) moved\ .*?to\ (?:the|an?|my|another)\ (?-i:\p{Ll})
    | \w+\ in\ (?:fear|hope|denial|peace|a\ society|the\ (?:past|moment)|my\ (?:own\ )?head)\b
    | .*\ for\ (?:free|fun|money|food|hours|nothing|peanuts)\b"""
)
LONGEST_OBJECT_WORDS = 6
LONGEST_WISH = 80
ONE_AT_A_TIME = frozenset({"call me", "talk to me in", "keep your replies"})
_WISH_LEAD = (
    r"(?:(?:please|pls|just|and|also|ok|hey|from now on|(?:can|could|would|will) (?:you|u)) )*"
)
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
    (
        r"(?:speak|talk|write|reply|answer)(?: only)?(?: in)? "
        rf"(?P<it>\w+(?:ish|ese|an)|french|dutch|greek|arabic|hindi|thai){_WITH_ME}",
        "talk to me in",
        False,
    ),
    (r"keep (?:your )?(?:replies|answers|messages) (?P<it>\w+)", "keep your replies", False),
    (r"(?<=from now on (?:please )?)(?!i\b|my\b|we\b)(?:always )?(?P<it>.+?)", "always", False),
    (r"(?<=please )always (?P<it>.+?)", "always", False),
    (r"(?:stop|no need to|you can stop) (?P<it>.+?)", "", True),
)
MOST_CLAIMS = 12
FEWEST_STATED_WORDS, FEWEST_STATED_LETTERS = 3, 4


def sentences(text: str) -> Iterator[str]:
    """Without what the member only quotes or forwards."""
    return sentences_as_written(spelt_out(text))


def sentences_as_written(text: str) -> Iterator[str]:
    if text.lstrip().lower().startswith("[forwarded"):
        return
    for sentence in _SENTENCE.findall(_QUOTED.sub(" ¤ ", without_quotations(text))):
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


def is_a_statement(text: str) -> bool:
    """Asserted, and more than a word or two."""
    text = text.strip()
    is_long = len(text.split()) >= FEWEST_STATED_WORDS or (
        is_unspaced(text) and len(text) >= FEWEST_STATED_LETTERS
    )
    return is_long and len(text) <= LONGEST_SENTENCE and is_asserted(text)


def tells_of_a_move(text: str) -> bool:
    return bool(_MOVE.search(text))


def bare(thing: str) -> str:
    """So that "the bakery" is "a bakery"."""
    return re.sub(r"^(?:the|an?|my) ", "", thing.casefold())


def clauses(sentence: str) -> list[str]:
    return [clause.strip(" .!?。！？") for clause in _CLAUSE_BREAK.split(sentence)]


def holds_one_at_a_time(claim: StatedFact) -> bool:
    """Whether a later claim with another object takes this one's place."""
    return claim.about in {form for r in _ONE_AT_A_TIME for form in (r, _third_person(r))}


def told_of_another(relation: str) -> str:
    """In the third person. A relation that a model pointed at may be in any tense."""
    is_known = relation in _VERBS or relation.partition(" ")[0] in ("am", "have")
    return _third_person(relation) if is_known else relation


def statements(clause: str) -> Iterator[StatedFact]:
    if found := _pattern("companion").fullmatch(clause):
        yield StatedFact(f"my {found['kind'].lower()}", NAMING, found["name"])
        yield from statements(found["name"] + found["rest"])
        return
    for form in (_naming, _attribute, _ending, _verb):
        if claims := list(form(clause)):
            yield from claims
            return


def _naming(clause: str) -> Iterator[StatedFact]:
    if (found := _pattern("naming").fullmatch(clause)) and (name := _object(found)):
        yield StatedFact(f"my {found['kind'].lower()}", NAMING, name)
    elif (found := _pattern("owning").fullmatch(clause)) and (name := _object(found)):
        yield StatedFact(SPEAKER, f"have {found['kind'].lower()} called", name)


def _attribute(clause: str) -> Iterator[StatedFact]:
    if (found := _pattern("attribute").fullmatch(clause)) and (value := _object(found)):
        yield StatedFact(
            f"my {found['kind'].lower().replace('favorite', 'favourite')}", "is", value
        )
    elif found := _pattern("age").fullmatch(clause):
        yield StatedFact(SPEAKER, "am aged", found["object"])


def _ending(clause: str) -> Iterator[StatedFact]:
    if found := _pattern("parting").fullmatch(clause):
        yield StatedFact("my partner", NAMING, found["name"] or "", ended=True)
    elif (found := _pattern("quitting").fullmatch(clause)) and (place := _object(found)):
        yield StatedFact(SPEAKER, "work at", place, ended=True)
    elif _pattern("jobless").fullmatch(clause):
        yield from (
            StatedFact(SPEAKER, relation, "", ended=True) for relation in ("work at", "work as")
        )


def _verb(clause: str) -> Iterator[StatedFact]:
    found = _pattern("verb").fullmatch(clause)
    if not found or not (thing := _object(found)):
        return
    if _FIGURATIVE.match(f"{found['verb']} {thing}"):
        return
    subject = found["subject"]
    subject = SPEAKER if subject.upper() == SPEAKER else regex.sub(r"(?i)^my .*", _lower, subject)
    relation = next(
        r for r, verbs in _VERBS.items() if regex.fullmatch(verbs, found["verb"].lower())
    )
    form = str if subject == SPEAKER else _third_person
    yield StatedFact(subject, form(relation), thing, ended=bool(found["denial"]))
    if relation in _OPPOSITES and not found["denial"]:
        yield StatedFact(subject, form(_OPPOSITES[relation]), thing, ended=True)


def _object(found: regex.Match[str]) -> str:
    words = _OBJECT_ENDS.sub("", found["object"]).strip(" .")
    return "" if _VAGUE.match(words) or len(words.split()) > LONGEST_OBJECT_WORDS else words


def _lower(found: regex.Match[str]) -> str:
    return found[0].lower()


def _third_person(relation: str) -> str:
    verb, space, rest = relation.partition(" ")
    return {"am": "is", "have": "has", "study": "studies"}.get(verb, f"{verb}s") + space + rest


@cache
def _pattern(name: str) -> regex.Pattern[str]:
    thing, kind = r"(?P<object>.+)", r"(?P<kind>\w+(?: \w+)?)"
    partner, parted = rf"my (?:{'|'.join(PARTNERS)})", r"(?:broke up|split up|got divorced)"
    forms = {
        "companion": rf"my (?P<kind>{_COMPANIONS})(?: is)? (?P<name>{_NAME})(?!')(?P<rest>.*)",
        "naming": rf"my (?:new )?{kind}(?: is{_ADVERBS} (?:called|named)|'?s name is) {thing}",
        "owning": rf"""I{_ADVERBS} (?:have|got|adopted|own) (?P<kind>an? \w+(?: \w+)?) """
        rf"(?:called|named) {thing}",
        "attribute": r"my (?P<kind>name|birthday|pronouns|job|time ?zone|favou?rite \w+(?: \w+)?) "
        rf"(?:is|are){_ADVERBS} {thing}",
        "age": rf"I(?: am|{_ADVERBS} turned)(?: (?:only|actually|now))? (?P<object>\d\d?)"
        rf"(?: ?(?:years old|yrs old|yo|y/o))?(?: (?:now|today|yesterday|last \w+))?{_ASIDE}",
        "quitting": rf"I{_ADVERBS} (?:quit|got fired from|stopped working at) (?!my job){thing}",
        "parting": rf"(?:(?:(?:{partner}|(?P<name>\w+)) and I|me and (?:{partner}|(?P<name>\w+)))"
        rf"{_ADVERBS} {parted}|I{_ADVERBS} {parted} with (?:{partner}|(?P<name>\w+)))"
        rf"(?: (?:today|yesterday|last \w+))?{_ASIDE}",
        "trade": rf"I am (?P<object>an? (?:\w+ )?(?:\w+(?:er|or|ist|ian|ant)|nurse|chef))"
        rf" now{_ASIDE}",
        "unmoved": r"I (?:never|did not)(?: actually| really)? moved?"
        rf"(?: to {thing})?{_ASIDE}",
        "jobless": rf"I{_ADVERBS} (?:quit|lost|left) my job\b.*",
        "verb": rf"(?P<subject>I|my (?:best )?\w+|{_NOT_A_NAME}{_NAME}){_ADVERBS}{_DENIAL} "
        rf"(?P<verb>{'|'.join(_VERBS.values())}) {thing}",
    }
    return regex.compile(_LEAD + forms[name], regex.IGNORECASE)


def wishes(clause: str) -> Iterator[StatedFact]:
    """A withdrawal with no relation is of whichever wish its words fit."""
    for pattern, relation, ended in _patterns():
        if found := pattern.fullmatch(clause):
            if len(found["it"]) <= LONGEST_WISH:
                yield StatedFact(SPEAKER, relation, found["it"], ended=ended, wish=True)
            return


@cache
def _patterns() -> list[tuple[regex.Pattern[str], str, bool]]:
    return [
        (regex.compile(_WISH_LEAD + words + _TAIL, regex.IGNORECASE), relation, ended)
        for words, relation, ended in _FORMS
    ]


def claims_in(text: str) -> tuple[StatedFact, ...]:
    """What fixed patterns find."""
    found: list[StatedFact] = []
    for sentence in sentences(text):
        asserted = is_asserted(sentence)
        for clause in _with_subjects(re.sub(r"(?i)(from now on|please),", r"\1", sentence)):
            if (unmoved := _pattern("unmoved").fullmatch(clause)) and may_take_back(sentence):
                place = _object(unmoved) if unmoved["object"] else ""
                if place or not unmoved["object"]:
                    found.append(StatedFact(SPEAKER, "live in", place, ended=True, retracts=True))
            elif asserted and _leaves_work(found) and (job := _pattern("trade").fullmatch(clause)):
                found.append(StatedFact(SPEAKER, "work as", job["object"]))
            else:
                found += [*wishes(clause)] or (statements(clause) if asserted else ())
    return tuple(dict.fromkeys(found))[:MOST_CLAIMS]


def may_take_back(sentence: str) -> bool:
    """Asserted, but for saying that something was a joke."""
    return is_asserted(JOKE.sub("", sentence))


def _leaves_work(claims: list[StatedFact]) -> bool:
    """Otherwise "I'm a believer now" would be a job."""
    return any(claim.ended and claim.relation == "work at" for claim in claims)


def _with_subjects(sentence: str) -> Iterator[str]:
    """Its clauses, with the "I" that chat leaves out."""
    for number, clause in enumerate(clauses(sentence)):
        if number == 0 and _SUBJECTLESS.match(clause):
            clause = f"I {clause}"
        if re.match(r"(?i)(?:\w+ )?I (?!(?:do not|did not|never|used to|no longer) )", clause):
            first, *more = _ELIDED.split(clause)
            yield from (first, *(f"I {each}" for each in more))
        else:
            yield clause
