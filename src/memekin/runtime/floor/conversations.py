"""Lines that are for a character though they name none: follow-ups, and answers to its question.

What plainly is for others is ruled out first. For the rest, the signs of a follow-up are weighed.
`benchmarks/training/fit_follow_ups.py` makes the weights.
"""

import asyncio
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files
from math import log1p
from typing import NamedTuple

import regex

from memekin.core.messages import Message, Visibility
from memekin.core.reasons import Reason
from memekin.core.text import without_quotations
from memekin.memory.jokes.phrases import COMMON, EVERYDAY, Vocabulary
from memekin.memory.memory import Memory
from memekin.memory.search.lexicon import LIGHT
from memekin.memory.turns import StoredTurn, character_id, is_the_casts
from memekin.memory.words import is_small_talk, is_unspaced, terms, unaddressed, words
from memekin.runtime.commands.command import parse_command
from memekin.runtime.floor.names import EDGE, HANDLE
from memekin.runtime.floor.policy import RoomPresence, SpeakingPolicy
from memekin.runtime.floor.steps import Call, RoomState
from memekin.runtime.floor.triggers import Triggers
from memekin.runtime.phrasing.classifier import Head, plain, reads_as
from memekin.runtime.phrasing.questions import asks, is_to_the_room
from memekin.runtime.records.events import Event
from memekin.runtime.records.room_state import ActiveCharacter, ActiveCharacters

WEIGHTS = "follow_ups.json"
MOST_ANSWERS, LINES_FOR_ANSWERS = 3, 8
SHORTEST_NAME, SHORTEST_MISSPELT, ALIKE = 3, 5, 0.8
SEVERAL_TALKS = 0.2
"""The share of lines that are labelled with a name, in a room that holds several talks at once."""
_SOMEBODY = regex.compile(r"(?i)\b(?:can|could|will|would|does|has) some ?(?:one|body|1)\b")
_BOT_COMMAND = regex.compile(r"![a-z]")
_LABEL = regex.compile(r"\s*(?|([^\s,:]+) ?([:,])(?=\s|$)|(\w{2,4})(：))")
_OPENER = regex.compile(
    r"""(?ix) wait | actually | anyways? | honestly | seriously | sorry | right | true | btw | look
    | question | edit | ps | bueno | pues | sí | sim | oui | non | alors | ja | nein | да | нет"""
)
_NICKNAME = regex.compile(r"\p{L}[\d_|`^]|\p{Ll}\p{Lu}")
_SPOKEN_OF = r"(?<!\b(?:of|about|to|with|for|from|than|like|at|is|was|does|did|and|tell|ask)\s)"
_YES_OR_NO = regex.compile(r"(?i)\W*(?:y+e+[sap]+h?|yup|no+(?:pe)?|nah|sure|maybe)\W*")
_CLOSING = regex.compile(
    r"""(?ix) (?: (?: ok(?:ay)? | k+ | thanks? (?:\ (?:you|u|a\ lot|so\ much))? | thx | ty
    | got\ it | i\ see | makes\ sense | will\ do | see\ (?:you|ya) | (?:[jh][ae]){2,}+ | xd
    | (?:brb|afk|bbl|gtg|g2g) (?:,?\ \w++){0,2}+
    ) \b \W*+ )++"""
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversations:
    active_characters: ActiveCharacters
    memory: Memory
    policy: SpeakingPolicy
    presence: RoomPresence
    triggers: Triggers

    async def call_in(self, event: Event, room: RoomState) -> Call | None:
        """For a line that calls nobody. Most cost one read of the store.

        Commands are no part of the talk, so they neither end a conversation nor interrupt it.
        """
        message, settings = event.message, room.settings
        if not settings.hears_follow_ups or settings.objection_to(message):
            return None
        if message.author.is_bot or message.room.visibility is Visibility.DIRECT:
            return None
        partner, asking = await self.active_characters.listening_to(message)
        if not (partner or asking) or await self.triggers.addressed(message.text, settings):
            return None
        if not event.urgent and await self.policy.is_after_distress(message.room):
            return None
        place = await self.memory.rooms.place(message.room, message.author.id)
        left_out = {event.turn_id, *(partner.commands if partner else ())}
        talk = [
            turn
            for turn in await self.memory.latest(place)
            if turn.id not in left_out
            and (
                is_the_casts(turn) or (turn.received < event.order and not parse_command(turn.text))
            )
        ]
        # On a thread, since the first line in a language waits for its list of words.
        if await asyncio.to_thread(is_for_others, message, talk):
            return None
        has_share = not room.activity or room.activity.may_go_on
        goes_on = partner is not None and await asyncio.to_thread(
            follows_up, message, partner, talk, may_interrupt=has_share
        )
        if partner and goes_on:
            character, kind = partner.character, Reason.GOING_ON
        elif asking and asking.order < event.order and _answers(message, asking, talk):
            character, kind = asking.character, Reason.ANSWERED
        else:
            return None
        copies = {copy.message.account: copy for copy in event.copies}
        account = (await self.presence.awake_on(copies, settings)).get(character)
        return Call(character, kind, copies[account], [event]) if account else None


def is_for_others(message: Message, talk: Sequence[StoredTurn]) -> bool:
    """It replies to another member, speaks to one, or speaks to the whole room."""
    text, author = without_quotations(message.text), message.author.id
    if message.quote and message.quote.author.id != author:
        return True
    if HANDLE.search(text) or _BOT_COMMAND.match(text):
        return True
    if _SOMEBODY.search(text) or is_to_the_room(text):
        return True
    others = {turn.speaker for turn in _by_others(talk, author)}
    if _speaks_to(text, others):
        return True
    # Somebody who has not spoken lately is known only by the form: "sam: try this".
    label = _LABEL.match(text)
    if not (label and _may_be_a_name(label[1])):
        return False
    if label[2] == "," and (is_a_closing(label[1]) or _is_common(label[1], text)):
        return False
    is_busy = bool(talk) and talk[-1].speaker in others
    return label[2] != "," or is_busy or bool(_NICKNAME.search(label[1]))


class Signs(NamedTuple):
    """What tells whether a line goes on from a reply. Counts are taken as logarithms."""

    lines_between: float
    open_lines_between: float
    """Those that were for nobody in particular, which the line may be taking up."""
    was_spoken_to: bool
    """By another member, since the reply."""
    shared_with_reply: float
    shared_with_others: float
    """Terms of the lines between, and of neither the call nor the reply."""
    call_asked: bool
    reply_asked: bool
    reply_closed: bool
    """It had only a laugh or an "ok" for a call that was more than that."""
    nearly_names_another: bool

    @classmethod
    def of(cls, message: Message, replied: int, talk: Sequence[StoredTurn]) -> "Signs":
        """`replied` is the order of the reply."""
        author, reply = message.author, [turn for turn in talk if turn.order == replied]
        call = [turn for turn in talk if reply and turn.key in reply[0].answers]
        others = _by_others(talk, author.id)
        between = [turn for turn in others if turn.order > replied]
        names = {turn.speaker for turn in others}
        own = _rarer_terms(message.text, [turn.text for turn in (*call, *reply, *between)])

        def is_to_them(turn: StoredTurn) -> bool:
            return turn.quoted_speaker == author.id or _speaks_to(turn.text, [author.name])

        def shared(turns: Iterable[StoredTurn]) -> set[str]:
            return own.intersection(term for turn in turns for term in terms(turn.text))

        def closes(turns: Sequence[StoredTurn]) -> bool:
            return bool(turns) and all(is_a_closing(unaddressed(t.text, t.heard_by)) for t in turns)

        return cls(
            lines_between=log1p(len(between)),
            open_lines_between=log1p(sum(not _is_to_one_of(turn, others) for turn in between)),
            was_spoken_to=any(map(is_to_them, between)),
            shared_with_reply=log1p(len(shared(reply))),
            shared_with_others=log1p(len(shared(between) - shared((*call, *reply)))),
            call_asked=any(asks(unaddressed(turn.text, turn.heard_by)) for turn in call),
            reply_asked=any(asks(turn.text) for turn in reply),
            reply_closed=closes(reply) and not closes(call),
            nearly_names_another=_nearly_names(message.text, names),
        )

    @property
    def are_enough(self) -> bool:
        weights = _weights()
        score = sum(weights[name] * sign for name, sign in zip(self._fields, self, strict=True))
        return score > weights["threshold"]


def follows_up(
    message: Message, partner: ActiveCharacter, talk: Sequence[StoredTurn], *, may_interrupt: bool
) -> bool:
    """Whether a line that is for nobody else goes on from the reply that its author got."""
    author, text = message.author.id, message.text
    since = [turn for turn in talk if turn.order > partner.order]
    if any(turn.speaker_id == author and not is_a_closing(turn.text) for turn in since):
        return False  # they have turned to something else
    if _by_others(since, author) and (partner.is_closing or not may_interrupt):
        return False
    signs = Signs.of(message, partner.order, talk)
    if partner.is_closing:
        belongs = signs.shared_with_reply or signs.reply_asked
        return not is_a_closing(text) and bool(belongs or asks(text))
    return signs.are_enough and not takes_up_another(message, partner.order, talk, signs)


def takes_up_another(
    message: Message, replied: int, talk: Sequence[StoredTurn], signs: Signs
) -> bool:
    """Whether it goes on from what another member has said since the reply.

    The weights come from a room of many talks at once, where the line above is mostly a stranger's
    business. Where a group has one talk, a remark with no tie to the reply answers the line above.
    """
    if signs.shared_with_others > signs.shared_with_reply:
        return True
    others = _by_others(talk, message.author.id)
    between = [turn for turn in others if turn.order > replied]
    if not between or _is_to_one_of(between[-1], others):
        return False
    if signs.shared_with_reply or signs.reply_asked or asks(message.text):
        return False
    has_substance = any(asks(turn.text) or _rarer_terms(turn.text) for turn in between)
    if not has_substance and _rarer_terms(message.text):
        return False  # a "brb" gives nothing to take up
    return sum(_is_labelled(turn.text) for turn in others) < SEVERAL_TALKS * len(others)


def _answers(message: Message, asking: ActiveCharacter, talk: Sequence[StoredTurn]) -> bool:
    """Each member's first line counts, until the character has answered enough of them."""
    since = [turn for turn in talk if turn.order > asking.order]
    lines = [turn for turn in since if not is_the_casts(turn)]
    replies = sum(turn.speaker_id == character_id(asking.character) for turn in since)
    has_spoken = any(t.speaker_id == message.author.id and not is_a_closing(t.text) for t in lines)
    is_open = replies < MOST_ANSWERS and len(lines) < LINES_FOR_ANSWERS
    return is_open and not (has_spoken or is_a_closing(message.text))


def is_a_closing(text: str) -> bool:
    """Thanks, a laugh, an "ok", a "brb" or an emoji, which leave nothing to answer."""
    if asks(text) or _YES_OR_NO.fullmatch(text):
        return False
    if not regex.search(r"\w", rest := _CLOSING.sub("", text)):
        return True
    if (said := words(rest)) and all(map(is_small_talk, said)):
        return True
    return reads_as(Head.CLOSES, rest) and not reads_as(Head.ENGLISH, rest)


def _by_others(talk: Iterable[StoredTurn], author: str) -> list[StoredTurn]:
    return [turn for turn in talk if turn.speaker_id != author and not is_the_casts(turn)]


def _is_to_one_of(turn: StoredTurn, talk: Sequence[StoredTurn]) -> bool:
    """By a reply or a name, to one of those who speak in the talk. A label may name anybody."""
    if _is_labelled(turn.text) or any(turn.quoted_speaker == each.speaker_id for each in talk):
        return True
    return _speaks_to(turn.text, {each.speaker for each in talk} - {turn.speaker})


def _is_labelled(text: str) -> bool:
    """With a handle, or as in "sam: try this"."""
    label = _LABEL.match(text)
    return bool(HANDLE.search(text) or (label and _may_be_a_name(label[1])))


def _may_be_a_name(word: str) -> bool:
    return not (_OPENER.fullmatch(word) or all(map(is_small_talk, words(word))))


def _speaks_to(text: str, names: Iterable[str]) -> bool:
    """By a whole name or its first word, unless the word before shows that it is spoken of."""
    text = plain(text)
    return any(
        regex.search(rf"(?V1){_SPOKEN_OF}{EDGE}{regex.escape(form)}{EDGE}(?!'s)", text)
        for name in names
        for form in _forms_of(name)
        if form in text
    )


def _nearly_names(text: str, names: Iterable[str]) -> bool:
    """Its first word of substance is a name cut short or misspelt, as "alex" is for Alexandra."""
    said = (word for word in words(text) if not is_small_talk(word))
    if len(first := next(said, "")) < SHORTEST_NAME:
        return False
    forms = [form for name in names for form in _forms_of(name) if form[0] == first[0]]
    if any(form.startswith(first) and form != first for form in forms):
        return True
    near = get_close_matches(first, forms, 1, ALIKE) if len(first) >= SHORTEST_MISSPELT else []
    return bool(near) and first not in forms


@lru_cache(maxsize=1024)
def _forms_of(name: str) -> frozenset[str]:
    first = (word for word in name.split()[:1] if not _is_common(word, name))
    forms = map(plain, (name, *first))
    return frozenset(f for f in forms if words(f) and len(f) >= SHORTEST_NAME - is_unspaced(f))


def _is_common(word: str, text: str) -> bool:
    """In the language of the text, and so no name."""
    return Vocabulary.of([text]).zipf(word) >= COMMON


def _rarer_terms(text: str, around: Sequence[str] = ()) -> set[str]:
    """Any two lines in a language share its everyday words. Those `around` show which it is."""
    vocabulary = Vocabulary.of([text, *around])
    rarer = (word for word in words(text) if word.isdigit() or vocabulary.zipf(word) < EVERYDAY)
    return set(terms(" ".join(rarer))) - LIGHT


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(files(__package__).joinpath(WEIGHTS).read_bytes()))
