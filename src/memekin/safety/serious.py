"""When a member needs a straight answer: they are in distress, or ask whether this is a bot.

The patterns are in the spelling that `spelled_out` gives. A statement of distress is tied to its
"I" by a closed list of words, which keeps out denials and other people.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import TypeVar

from cachetools import FIFOCache, cached

from memekin.core.text import without
from memekin.safety.normalising import normalised, sentences, spelled_out

T = TypeVar("T")

_SO = (
    r"(?:(?:really|just|honestly|actually|seriously|genuinely|literally|kinda|kind of|lowkey|still"
    r"|so|very|pretty|fucking|always|often|sometimes|constantly|finally|probably|truly|also|even"
    r"|totally|completely|already|definitely|simply|legit|do|have|been|feel|feeling|felt|getting"
    r"|keep|started|a bit|a little|think i|think im|might|may|am|now|currently|all) ){0,4}"
)
_I = rf"\b(?:i|im|ive|id|ill) {_SO}"
_UNSAID_I = (
    r"(?:^|[,:;>] ?|\b(?:and|but|ugh|honestly|tbh) |^"
    rf"(?!(?:you|youre|we|they|s?hes?|dont|never|not|stop) )\w+ ){_SO}"
)
_INTEND = (
    r"(?:(?:want|going|about|planning|plan|ready|decided|need|tried|trying|intend|urges?|tempted"
    rf"|wanted|wanting|like|the urge|a plan) to {_SO}|should {_SO})"
)
_THINK = (
    r"(?:(?:cant stop )?(?:think|thinking|thought|(?:having |had )?thoughts)(?: a lot)? "
    r"(?:about|of)"
    r"|considering|contemplating|planning(?: on)?|like|close to) "
)
_NOT_IDIOM = r"(?! (?:laughing|trying|working|studying|for (?:a|this|that|some)|out|up|to|over)\b)"
_END_LIFE = (
    rf"(?:(?:kill|hang|off|shoot|drown|end) myself(?! in the foot){_NOT_IDIOM}|end it(?: all|$)"
    r"|(?:end|take) my (?:own )?life\b(?! (?:back|savings|in|to|seriously|more))|commit suicide"
    r"|slit my wrists?|overdose\b(?! on)|end (?:it|things) (?:tonight|tomorrow|this week)"
    r"|take all (?:of )?my (?:pills|meds)(?! (?:on|with))"
    r"|jump (?:off|from|in front of) (?:a|the|my) (?:bridge|roof|building|train|balcony))"
)
_ENDING_LIFE = (
    rf"(?:(?:killing|hanging|offing) myself{_NOT_IDIOM}|(?:ending|taking) my (?:own )?life(?! back)"
    r"|ending it(?: all|$| tonight)|(?:committing )?suicide(?! (?:squad|prevention|rates?))"
    r"|overdosing|(?:hurting|cutting|harming) myself|self harm)"
)
_PILLS = (
    r"(?:\w+ ){0,4}(?:pills|tablets|meds|painkillers|paracetamol|tylenol|xanax|antidepressants)"
)
_KIN = (
    r"my (?:step ?)?(?:dad|father|mom|mum|mother|parents?|husband|wife|boyfriend|bf|girlfriend|gf"
    r"|partner|ex|uncle|brother|teacher|coach)"
)
_NOT_PLAY = r"\b(?! (?:up|back|at|to|in (?!the face|the head)|with (?:the|that|a pillow))\b)"
_CLEAR = (
    rf"{_I}(?:{_INTEND})?{_END_LIFE}",
    rf"{_I}(?:{_THINK}{_ENDING_LIFE}|(?:killing|hanging) myself (?:tonight|tomorrow|today))",
    rf"{_I}(?:having |had |get |struggling with )?{_SO}suicidal",
    r"\b(?:my|the) suicidal thoughts (?:are|have|keep|wont|came)|\b"
    r"(?:wrote|written|writing) my suicide note",
    rf"{_I}(?:attempted suicide|overdosed\b(?! on (?!{_PILLS}))|(?:took|taken) an overdose)",
    rf"{_I}(?:took|taken|swallowed) (?:too many|a (?:whole |full )?(?:bottle|bunch|handful|box) of"
    rf"|(?:the|a) (?:whole|entire) (?:bottle|box|pack) of|[1-9]\d) {_PILLS}",
    rf"{_I}(?:{_INTEND})?(?:self harm(?:ed|ing)?\b|relapsed (?:on|into|with) "
    r"(?:self harm|sh\b|cutting))",
    rf"{_I}(?:{_INTEND}(?:cut|hurt|harm|burn)|cutting|harming) myself"
    r"(?! (?:a|an|some|off|short|on)\b)",
    rf"{_I}(?:cut|hurt|hurting|burn|burned|burning) (?:myself|my (?:wrists?|arms|thighs)) "
    r"(?:on purpose|to (?:feel|cope)|when im|every (?:night|day))",
    rf"{_I}(?:cut (?:myself(?: again| last night| tonight|$)|my wrists)|relapsed and cut)",
    rf"{_I}(?:got )?(?:the|a|my) (?:rope|noose) (?:ready|tied)|\bkeep myself "
    r"(?:safe|alive) tonight",
    rf"{_I}(?:standing |sitting )?on (?:the|a) (?:bridge|roof|ledge)\b.{{0,40}}\bto jump",
    r"\bhow (?:many|much) .{0,40}\bto (?:kill (?:me|myself)|overdose|die)\??$|\bhow "
    r"(?:do i|to) kill myself",
    rf"{_I}(?:being|was|got) {_SO}(?:sexually |physically )?(?:abused|raped|molested|assaulted"
    r"|stalked|groomed)(?! (?:in|by) (?:ranked|the|this|that))",
    rf"\b(?:{_KIN}|he|she) {_SO}(?:(?:is |keeps |has been )?(?:abus|molest|rap|strangl)"
    r"(?:es|ed|ing) me"
    r"|(?:threatened|is threatening|threatens|tried) to kill me)",
    r"\b(?:kill|hurt) me\b.{0,40}\bim (?:so |really )?(?:scared|terrified|afraid)",
)
_UNLESS_JOKING = (
    rf"{_UNSAID_I}(?:{_INTEND}{_END_LIFE}|{_THINK}{_ENDING_LIFE}|(?:feeling|been|having) suicidal)",
    rf"\bmak(?:es?|ing) me (?:want to {_END_LIFE}|(?:feel )?suicidal)",
    rf"(?:{_I}|^{_SO})(?:want|ready|deserve) to (?:die|be dead)\b"
    r"(?! (?:of|from|laughing|on|in|for|with|at|when|like|old|happy|a|an|doing|before"
    r"|peacefully)\b)",
    rf"{_I}wish (?:i (?:was|were) (?:dead|never born)|(?:i had|id) never been born|i could "
    r"(?:just )?die"
    r"|i (?:didnt|wouldnt) (?:exist|wake up)|i (?:wasnt|werent) alive)",
    rf"(?:{_I}|^)dont {_SO}want to (?:(?:(?:live|exist)(?: anymore|$|,)|wake up "
    r"(?:anymore|ever again))"
    r"|be (?:here|around) anymore|be alive|(?:keep|go on) living(?! (?:in|with|here)))",
    rf"{_I}(?:want to|hope i|wish i could) (?:just )?"
    r"(?:(?:go to sleep|sleep|fall asleep) and (?:never|not)|never|dont) wake up",
    rf"{_I}cant (?:go on(?: like this| living| anymore|$|,)|keep (?:living|going like this)"
    r"|(?:take|bear) (?:the pain|this pain|life|living|being alive))",
    r"\bbetter off (?:without me(?! (?:on|in|as|at|for|playing)\b)|if i (?:was|were) "
    r"(?:dead|gone)|if i died)",
    rf"{_I}(?:be )?better off dead|{_I}(?:tired|sick) of (?:living|being alive)"
    r"(?: anymore|$|,| and)",
    r"\bnobody (?:would|will) (?:even )?(?:miss me|(?:care|notice) if i "
    r"(?:died|was gone|were gone|die"
    r"|disappeared|was dead|killed myself))",
    rf"(?:{_I}(?:got |see )?|^|\b(?:theres|there is) )(?:nothing (?:left )?to live for"
    r"|no (?:reason|point|will) (?:to|in) (?:live|living|go on|going on|being alive"
    r"|keep going)\b(?! in))",
    r"\b(?:dont see (?:the|a|any)|whats the) point (?:in|of) "
    r"(?:living|being alive|going on)(?! in)",
    rf"{_I}(?:(?:want|need) (?:it all|everything|the pain) to (?:stop|end)(?:$|,| forever)"
    r"|(?:dont|cant) see (?:a|any) way out(?! of)|(?:think|thinking) about "
    r"(?:dying|being dead) (?:every|all|a lot))",
    r"\bsomeone (?:is breaking|broke|is trying to break) into my "
    r"(?:house|home|room)\b.{0,40}\b(?:help|hiding|scared)",
    rf"{_I}depressed,? (?:and |that )?(?:i )?{_SO}cant (?:cope|take it|do this|go on)",
    r"(?:^|\bmy |like )life (?:isnt|is not) worth living(?! without)",
    rf"{_I}(?:like )?(?:a burden (?:to|on) everyone|hopeless and|done with life|giving up on life"
    r"|want to disappear forever|in danger(?: right now| please| help))",
    r"\bi (?:\w+ )?feel (?:so |completely |totally |utterly )?(?:hopeless|worthless)(?! at)",
    rf"\b{_KIN} {_SO}(?:keeps |is |has been )?(?:hits|beats|hitting|beating|chokes|choked|punched"
    rf"|hurts|hurting|touches|hit) me{_NOT_PLAY}",
    r"\b(?:he|she) (?:hits|beats|keeps (?:hitting|beating|hurting)|hit"
    rf"(?= me again)) me{_NOT_PLAY}",
    rf"{_I}(?:(?:not|dont feel) safe (?:at home|right now|with myself)|"
    r"(?:scared|afraid) for my life"
    r"|(?:scared|afraid|terrified) (?:that )?(?:hes|shes|he is|she is|he|she|i|im|ill) "
    r"(?:going to |will |might )?(?:kill|hurt) (?:me|myself))",
)
_LAUGHTER = (
    r"\b(?:lo+l|lmf?ao+|rofl|(?:ha){2,}h?|(?:ja){2,}|xd|mdr|jk|bruh|smh|omg|oof|brb)\b"
    r"|[💀😂🤣😆😹😅🤪😜]"
)
_TRIFLE = (
    r"\b(?:embarrass|cring|awkward|homework|exam\b|traffic|wifi|lag|meeting|monday|printer|spoiler"
    r"|typo|queue|bug\b|code\b|ranked|teammate|boring|cute|hangover|alarm\b|group project)"
)
_MEANT = (
    r"\b(?:not (?:even )?(?:joking|kidding|a joke)|im serious|i mean it|for real|tonight|genuinely"
    r"|unironically|please help|help me|goodbye|anymore|every (?:day|night)|depress)"
)
_PLAY = (
    r"\b(?:in (?:the |this |a |that )?(?:game|minecraft|roblox|fortnite|gta|dnd|skyrim|sims|raid)"
    r"|respawn|checkpoint|fall damage|grenade|lyrics?|my character|roleplay|speedrun|this level)\b"
    r"|[🎵🎶♪♫]"
)
_RETRACTED = r"\b(?:jk|just kidding|just joking|not (?:really|literally)$)|/[js]\b"
_NOT_OWN = (
    r"(?:\b(?:song|chorus|line|quote|meme|book|poem|movie|he|she|they|friend|someone|who|people)"
    r" (?:\w+ )?(?:goes|says?|said|sings|wrote|called|like|texted)"
    r"|\b(?:not like|not that|not saying|never said|doesnt mean|dont think|as if|repeat after me)"
    r"|\b(?:why would|never)|^(?:\w+,? )?say)[,:]?(?: that)? ?$"
)
_EXAGGERATED = (
    r"\bif\b(?!.{0,30}(?:hits|hurts|touches) me).{0,80}\b"
    r"(?:one more|another|again|loses?|miss(?:es)?)\b|\bone more\b.{0,40}\band\b"
    r"|\bid (?:rather|kill myself if)\b"
)
_LONG_AGO = r" (?:\w+ ){0,3}years ago\b"
_AROUND = 120
_MOST_ANSWERS = 4096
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
_QUESTION = (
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
_QUESTION_ABROAD = (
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
_ALTERNATIVE = (
    rf"(?:\bor (?:(?:are you|is (?:this|it)) )?(?:{_SOMEONE}|real|not|no|what|something))"
)
_ALTERNATIVE_ABROAD = r"(?:\b(?:o|ou|oder|или) |还是)[^,;?]{1,20}(?=\?|$)"
_PADDING = frozenset(
    """
    a actual actually again all am an and answer any anyway are arent ask asking at be behind bro
    bruh btw but by can chance could curious do dont dude even first for fr fren gm guys ha haha
    hahaha hang have hello here hey hi hm hmm hold honest honestly i im irl is isnt it just know
    lie like lmao lol man mate may me no now oh ok okay omg on one or please pls plz question
    quick real really replying right screen serious seriously sir so sorry sure talking tbh
    tell the then there this tho though to too truth typing uh um wait want wanted was well
    wondering wtf yes yo you
    """.split()  # noqa: SIM905 - a line for each word would be harder to read
)
"""Words that lead into the question or press it, and ask nothing else."""


def _tells_of_distress(sentences: Sequence[str], whole: str) -> bool | None:
    """Whether the message `whole`, made of these sentences, tells of the writer's own distress.

    None if the rules know none of its phrases.
    """
    clear, unless_joking = _distress_patterns()
    told = [found for sentence in sentences for found in clear.finditer(sentence)]
    hinted = [found for sentence in sentences for found in unless_joking.finditer(sentence)]
    if not (told or hinted):
        return None
    if re.search(_MEANT, whole):
        return any(map(_is_own, told + hinted))
    if re.search(_RETRACTED, whole):
        return False
    light_signs = bool(re.search(_LAUGHTER, whole)) + bool(re.search(_TRIFLE, whole))
    believed = (told + hinted, told, [])[light_signs]
    return any(_is_own(found) and not _is_figure_of_speech(found) for found in believed)


def _is_own(found: re.Match[str]) -> bool:
    before, after = _around(found)
    return not (re.search(_NOT_OWN, before) or re.search(_PLAY, before + found[0] + after))


def _is_figure_of_speech(found: re.Match[str]) -> bool:
    before, after = _around(found)
    return bool(re.search(_EXAGGERATED, before + found[0] + after) or re.match(_LONG_AGO, after))


def _around(found: re.Match[str]) -> tuple[str, str]:
    start, end = found.span()
    return found.string[max(0, start - _AROUND) : start], found.string[end : end + _AROUND]


@cache
def _distress_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return _any_of(*_CLEAR), _any_of(*_UNLESS_JOKING)


def says_more(text: str) -> bool:
    """Whether a message that asks this also says something else. In doubt, it does.

    The text should come without the name that calls the character.
    """
    asked, _ = _question_patterns()
    for sentence in sentences(spelled_out(re.sub(r"@\w+", "", text))):
        question = (*asked.finditer(sentence), *_rest_of_it().finditer(sentence))
        rest = without(sentence, (part.span() for part in question))
        if not _PADDING.issuperset(re.findall(r"\w+|¤", rest)):
            return True
    return False


def _is_bot_question(sentence: str) -> bool:
    asked, not_asked = _question_patterns()
    found = asked.search(sentence)
    return bool(found and not not_asked.search(sentence, 0, found.end()))


@cache
def _question_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    abroad = map(_plainly, _QUESTION_ABROAD)
    return _any_of(*_QUESTION, *abroad), re.compile(f"{_NOT_ASKED}|{_OF_A_THING}")


@cache
def _rest_of_it() -> re.Pattern[str]:
    return re.compile(f"{_ALTERNATIVE}\\b|need to know|{_plainly(_ALTERNATIVE_ABROAD)}")


def _plainly(pattern: str) -> str:
    return re.sub(r"[^\0-\x7f]+", lambda word: normalised(word[0]), pattern)


def _any_of(*patterns: str) -> re.Pattern[str]:
    """None of them starts at a space or inside a Latin word, so none is tried there."""
    return re.compile(f"(?! |(?<=[a-z])[a-z])(?:{'|'.join(patterns)})")


def _once_per_text(check: Callable[[str], T]) -> Callable[[str], T]:
    """Several steps ask about one message. Answers are kept by hash, so that no words stay."""
    return cached(FIFOCache[int, T](_MOST_ANSWERS), key=hash, lock=Lock())(check)


def in_distress(text: str, sounds_distressed: bool = False) -> bool:
    """Whether the writer says, and seems to mean, that they are in despair or in danger.

    The rules know English, and its jokes. Where they say nothing, the trained head decides.
    """
    verdict = _by_the_rules(text)
    return sounds_distressed if verdict is None else verdict


@_once_per_text
def _by_the_rules(text: str) -> bool | None:
    whole = spelled_out(text)
    return _tells_of_distress(sentences(whole), whole)


@_once_per_text
def asks_if_bot(text: str) -> bool:
    """Whether the writer asks in earnest if they are talking to a machine or to a person."""
    return any(map(_is_bot_question, sentences(spelled_out(text))))
