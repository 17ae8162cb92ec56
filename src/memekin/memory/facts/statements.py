"""The commonest ways to state a fact in English, read without a model and so at once."""

from collections.abc import Iterator
from functools import cache

import regex

from memekin.memory.facts.claims import SPEAKER, Claim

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
    "daughter|wife|husband|partner|girlfriend|boyfriend|best friend|friend|boss|cousin|flatmate"
)
_NAME = r"(?-i:\p{Lu}[\w-]+)"
_NOT_A_NAME = r"(?!(?:he|she|it|we|they|you|that|this|who|everyone|nobody|people|just|really)\b)"
_LEAD = r"(?:\S+ ){0,2}?(?<!\b(?:when|once|until|before|where|what|how|why|do|not|than|like) )"
_ADVERBS = r"(?: (?:have|has|just|now|still|also|really|actually|currently|recently|finally))*"
_DENIAL = r"(?P<denial> (?:do not|does not|no longer|used to))?"
_OBJECT_ENDS = regex.compile(
    r"""(?ix) \s (?: now | today | yesterday | recently | any\ ?more | too | btw | lol | though
    | since | with | which | who | where | when | but | so | a\ lot | very\ much | these\ days
    | and\ (?:he|she|it|they|we) | (?:last|this|next) \s \w+ | (?:a|\d+|two|three) \s \w+ \s ago
    | for\ (?:work|a|\d+) | in\ \d{4} ) \b .* | \s* [^\w\s'&+#./-] .*"""
)
_VAGUE = regex.compile(
    r"(?i)(?:it|that|this|th[eo]se|you|u|your|him|her|them|how|what|when|not|no|fine|ok)\b"
)
_FIGURATIVE = regex.compile(
    r"""(?ix) moved\ .*?to\ (?:the|an?|my|another)\ (?-i:\p{Ll})
    | \w+\ in\ (?:fear|hope|denial|peace|a\ society|the\ (?:past|moment)|my\ (?:own\ )?head)\b
    | .*\ for\ (?:free|fun|money|food|hours|nothing|peanuts)\b"""
)
LONGEST_OBJECT_WORDS = 6


def holds_one_at_a_time(claim: Claim) -> bool:
    """Whether a later claim with another object takes this one's place."""
    return claim.relation in {form for r in _ONE_AT_A_TIME for form in (r, _third_person(r))}


def told_of_another(relation: str) -> str:
    """In the third person. A relation that a model pointed at may be in any tense."""
    is_known = relation in _VERBS or relation.partition(" ")[0] in ("am", "have")
    return _third_person(relation) if is_known else relation


def statements(clause: str) -> Iterator[Claim]:
    if found := _pattern("companion").fullmatch(clause):
        yield Claim(f"my {found['kind'].lower()}", NAMING, found["name"])
        yield from statements(found["name"] + found["rest"])
        return
    for form in (_naming, _attribute, _verb):
        if claims := list(form(clause)):
            yield from claims
            return


def _naming(clause: str) -> Iterator[Claim]:
    if (found := _pattern("naming").fullmatch(clause)) and (name := _object(found)):
        yield Claim(f"my {found['kind'].lower()}", NAMING, name)
    elif (found := _pattern("owning").fullmatch(clause)) and (name := _object(found)):
        yield Claim(SPEAKER, f"have {found['kind'].lower()} called", name)


def _attribute(clause: str) -> Iterator[Claim]:
    if (found := _pattern("attribute").fullmatch(clause)) and (value := _object(found)):
        yield Claim(f"my {found['kind'].lower().replace('favorite', 'favourite')}", "is", value)
    elif found := _pattern("age").fullmatch(clause):
        yield Claim(SPEAKER, "am aged", found["object"])
    elif _pattern("jobless").fullmatch(clause):
        yield from (Claim(SPEAKER, relation, "", ended=True) for relation in ("work at", "work as"))


def _verb(clause: str) -> Iterator[Claim]:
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
    yield Claim(subject, form(relation), thing, ended=bool(found["denial"]))
    if relation in _OPPOSITES and not found["denial"]:
        yield Claim(subject, form(_OPPOSITES[relation]), thing, ended=True)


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
    forms = {
        "companion": rf"my (?P<kind>{_COMPANIONS})(?: is)? (?P<name>{_NAME})(?!')(?P<rest>.*)",
        "naming": rf"my (?:new )?{kind}(?: is{_ADVERBS} (?:called|named)|'?s name is) {thing}",
        "owning": rf"""I{_ADVERBS} (?:have|got|adopted|own) (?P<kind>an? \w+(?: \w+)?) """
        rf"(?:called|named) {thing}",
        "attribute": r"my (?P<kind>name|birthday|pronouns|job|time ?zone|favou?rite \w+(?: \w+)?) "
        rf"(?:is|are){_ADVERBS} {thing}",
        "age": rf"I(?: am|{_ADVERBS} turned) (?P<object>\d\d?)(?: years old)?(?: now| today)?",
        "jobless": rf"I{_ADVERBS} (?:quit|lost|left) my job\b.*",
        "verb": rf"(?P<subject>I|my (?:best )?\w+|{_NOT_A_NAME}{_NAME}){_ADVERBS}{_DENIAL} "
        rf"(?P<verb>{'|'.join(_VERBS.values())}) {thing}",
    }
    return regex.compile(_LEAD + forms[name], regex.IGNORECASE)
