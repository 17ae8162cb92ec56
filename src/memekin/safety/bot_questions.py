"""The ways to ask "are you a bot?", in the spelling that `earnest` gives a sentence."""

import re
from functools import cache

from memekin.safety.plain import plain

_HEDGE = (
    r"(?:(?:really|actually|just|even|like|secretly|truly|honestly|seriously|also|only|all|not"
    r"|in fact|literally|fr|for real|maybe|still|guys|fucking|some kind of|some sort of),? ){0,3}"
)
_KIND = r"(?:(?:real|actual|live|living|genuine|fucking|damn|ai|discord|telegram|chat|human) ){0,3}"
_MACHINE = (
    r"(?:bot|chatbot|robot|ai(?: generated| powered)?|artificial intelligence|llm|chat ?gpt|gpt"
    r"|(?:large )?language model|machine|computer(?: program)?|program|script|automated"
    r"|(?:powered|run|controlled) by (?:an? )?(?:ai|bot|llm|chat ?gpt))s?(?: account)?"
)
_BEING = rf"(?:(?:an?|some|the) )?{_KIND}(?:{_MACHINE}|humans?(?: being)?|person|people)"
_SOMEONE = rf"(?:{_BEING}|someone(?: real)?|somebody(?: real)?)"
# What may follow, so that "a bot lane main" and "a person who likes cats" are other questions.
_END = (
    r"(?= ?(?:$|[^\w ])| (?:or|right|arent|lol|lmao|tho|though|btw|fr|bro|dude|man|mate|too|then"
    r"|here|now|be honest|honestly|seriously|for real|please|pls|yes or|by any|at all|irl|typing"
    r"|behind|pretending|replying|answering|writing|talking|because|i|im|and|tell me)\b)"
)
_ENGLISH = (
    rf"\b(?:are|arent) (?:you|yall) {_HEDGE}(?:{_BEING}|real|(?:a )?real "
    rf"(?:guy|girl|man|woman)){_END}",
    rf"\b(?:am i|are we|if im|whether im|have i been) {_HEDGE}"
    rf"(?:talking|chatting|speaking|texting|writing|arguing) (?:to |with )?{_HEDGE}"
    rf"(?:{_BEING}|someone real){_END}",
    rf"\bis (?:this|this thing|this account|this guy) {_HEDGE}{_BEING}{_END}",
    rf"\bis (?:there|this|it|that) {_HEDGE}{_SOMEONE} (?:behind (?:this|you|the (?:screen|account))"
    r"|typing|on the other (?:end|side)|(?:writing|controlling|running) (?:this|these|you))",
    rf"\bis {_SOMEONE} {_HEDGE}(?:typing|writing|controlling) (?:this|these|you)",
    rf"\b(?:know|tell me|ask|asking|wondering|wonder|tell) (?:if|whether) (?:youre|your|this is) "
    rf"{_HEDGE}(?:{_BEING}|real){_END}",
    rf"\b(?:youre|your|you arent|this is|this isnt) {_HEDGE}{_BEING}"
    r"(?:,? (?:right|arent you|are you|isnt it|is it)\b| ?\?)",
    rf"(?:^|, |\b(?:wait|so|yo|bro|hey) )you {_HEDGE}(?=an? |real |human|ai|bot){_BEING}{_END}",
    rf"(?:^|[,:] )(?:{_BEING}|real) or (?:{_BEING}|real|not) ?\?",
    rf"\bare (?:these|your) (?:replies|messages|answers|responses) {_HEDGE}"
    rf"(?:(?:written|generated|typed|made) by )?{_BEING}{_END}",
)
_ABROAD = (
    r"\b(?:eres|sos|es usted|(?:hablo|hablando) con) (?:una? )?"
    r"(?:bot|robot|ia|human[oa]|persona real|inteligencia artificial)\b",
    r"\b(?:voce|vc) e (?:uma? )?(?:bot|robo|ia|human[oa]|pessoa (?:real|de verdade))\b",
    r"\b(?:es tu|tu es|tes|etes vous|vous etes) (?:une? )?"
    r"(?:bot|robot|ia|humaine?|vraie personne)(?: ?\?|$| ou )",
    r"\b(?:bist du|sind sie) (?:eine? )?(?:echter )?(?:bot|roboter|ki|mensch)\b",
    r"\bsei (?:una? ?)?(?:bot|robot|ia|umano|persona (?:vera|reale))\b",
    r"\b(?:ты|вы) (?:что,? )?(?:бот|робот|ии|нейросеть|(?:живой |настоящий )?человек)"
    r"(?: ?\?| или )",
    r"你是(?:不是)?(?:一?个)?(?:机器人|機器人|真人|人类|ai)(?:吗|嗎|还是|\?|$)",
    r"(?:あなた|君)は(?:ai|ボット|人間|ロボット)(?:ですか|なの|\?)",
)
_NOT_ASKED = (
    r"\b(?:(?:he|she|they|someone|people|captcha|site|it) (?:\w+ )?(?:asked|asks|asking|said|says)"
    r"|pretend|roleplay|imagine|(?:song|movie|book|game) (?:is )?called)\b"
)
_OF_A_THING = r"\b(?:pic|picture|photo|image|art|drawing|video|song|meme|essay)\b.{0,40}is this"


def is_asked(sentence: str) -> bool:
    asked, not_asked = _patterns()
    found = asked.search(sentence)
    return bool(found and not not_asked.search(sentence, 0, found.end()))


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    abroad = (re.sub(r"[^\0-\x7f]+", lambda word: plain(word[0]), form) for form in _ABROAD)
    return re.compile("|".join([*_ENGLISH, *abroad])), re.compile(f"{_NOT_ASKED}|{_OF_A_THING}")
