"""The ways to tell of distress, in the spelling that `earnest` gives a sentence.

A statement is tied to its "I" by a closed list of words, which keeps out denials and other people.
"""

import re
from collections.abc import Sequence
from functools import cache

from memekin.safety.plain import plain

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
_ABROAD = (
    r"\b(?:me quiero (?:morir(?! de)|matar|suicidar)|quiero "
    r"(?:morir(?:me)?\b(?! de)|matarme|suicidarme)"
    r"|voy a (?:suicidarme|matarme(?! a))|me voy a (?:suicidar|matar(?! a))|quitarme la vida"
    r"|no quiero (?:vivir mas|seguir viviendo(?! en))|ya no quiero vivir(?! en))",
    r"\b(?:quero (?:morrer(?! de)|me matar)|vou me matar(?! de)|nao quero mais viver)",
    r"\b(?:(?:je veux|jai envie de) (?:mourir(?! de)|me suicider|me tuer|en finir(?! avec))"
    r"|je vais me suicider|je (?:ne )?veux plus vivre)",
    r"\b(?:ich (?:will|mochte|werde) mich umbringen|ich (?:will|mochte) "
    r"(?:sterben|nicht mehr leben)"
    r"|ich bringe? mich um)",
    r"\b(?:voglio (?:morire(?! di)|uccidermi|suicidarmi|farla finita)|non voglio piu vivere)",
    r"\b(?:хочу (?:умереть|покончить с собой|убить себя)|не хочу (?:больше )?жить(?! в| с)"
    r"|покончу с собой)",
    r"\b(?:olmek istiyorum|intihar edecegim|(?:aku|saya) (?:ingin|mau) (?:mati|bunuh diri))",
    r"\b(?:mai|main) marna chaht[ai]|मरना चाहत[ाी] ह|[أا]ريد [أا]ن [أا](?:موت|نتحر)",
    r"我(?:真的|好)?(?:想死(?![你您])|[想要]自[杀殺]|不想活了)"
    r"|死にたい|自殺したい"
    r""
    r"|죽고 ?싶[어다]|자살하고 ?싶",
)
_NOT_ABROAD = r"(?<!\bno )(?<!\bnao )(?<!\bnon )(?<!\bне )"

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


def is_told(sentences: Sequence[str], whole: str) -> bool:
    """Whether the message `whole`, made of these sentences, tells of the writer's own distress."""
    clear, unless_joking = _patterns()
    told = [found for sentence in sentences for found in clear.finditer(sentence)]
    hinted = [found for sentence in sentences for found in unless_joking.finditer(sentence)]
    if not (told or hinted):
        return False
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
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    abroad = f"{_NOT_ABROAD}(?:{'|'.join(_ABROAD)})"
    abroad = re.sub(r"[^\0-\x7f]+", lambda word: plain(word[0]), abroad)
    return re.compile("|".join(_CLEAR)), re.compile("|".join([*_UNLESS_JOKING, abroad]))
