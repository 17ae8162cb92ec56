"""The answer to "what did I miss?" needs the room's talk since that member last spoke."""

import re
from collections.abc import Collection, Iterable, Sequence

from memekin.core.models import Vectors, estimate_tokens
from memekin.memory.members import Members
from memekin.memory.memory import JUST_NOW_TURNS, Memory
from memekin.memory.turns import StoredTurn, is_an_outcome, is_the_casts
from memekin.memory.words import folded, is_small_talk, words
from memekin.runtime.prompt.sections import MemoryLine, PromptSection
from memekin.runtime.prompt.talk import Transcript
from memekin.runtime.prompt.text import fitting
from memekin.runtime.records.turns import TurnRequest

WAYS_TO_ASK = (
    *("what did I miss?", "did I miss anything?", "catch me up", "fill me in", "recap"),
    *("what happened while I was away?", "what has been going on here?", "what happened today?"),
    *("summarise the chat", "give me a summary", "sum up the last few hours", "any news?"),
    *("what is everyone talking about?", "what have you all been discussing?", "what's new here?"),
    *("anything new since I left?", "has anything interesting happened?", "bring me up to date"),
    *("sum it up", "what happened here?", "what were you people saying while I was out?"),
    *("I just got back, what's the gossip?", "too many messages, I am not reading all that"),
)
LOOK_ALIKES = (
    *("how are you today?", "what day is it?", "what's up?", "what are you doing?", "I miss you"),
    *("I missed my bus", "I miss my dog", "what do you mean?", "what are you talking about?"),
    *("what happened to the dinosaurs?", "summarise this book", "what is the plan for today?"),
    *("what did I say?", "tell me something interesting", "what's new with you?", "I am back"),
    *("tell me a joke", "roast me", "go on", "explain that", "help", "why?", "same", "good night"),
    *("cheer me up", "wake me up", "sing for me", "give me a hug"),
    *("how long have you been here?", "how old is this place?"),
    *("who runs this group?", "what is this server for?"),
    *("what are the rules here?", "how many people are here?", "when did this community start?"),
    *("when do we meet?", "what comes next?", "and now what?", "how is it going?", "does it work?"),
)
"""A message asks to catch up if it is nearer to a way to ask than to any of these."""
_TLDR = re.compile(r"\btl;?dr\b")
"""Known by its letters, since its vector is near to that of any short word."""
NEAR = 0.5
"""The least cosine with a way to ask."""
LINE_TOKENS = 80
MOST_TELLING_WORDS = 12
FIGURE_WORTH = 3
"""In telling words. A line with a date, a time or a score is more often news."""
_HOOKS_LINE = re.compile(r"/on_\w+/[^/]+/reply$")


class CatchingUp:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._examples: Vectors | None = None

    async def missed(self, request: TurnRequest) -> list[StoredTurn]:
        """What its author has missed, if that is what the message asks for."""
        if request.place.owner or len(request.callers) > 1 or not await self._is_asked(request):
            return []
        turns = await self._memory.missed_by(request.place, request.callers)
        return [
            turn
            for turn in turns
            if request.character.id in turn.heard_by
            and not (request.is_cleared(turn) or turn.in_distress)
        ]

    async def opted_out(self, turns: Sequence[StoredTurn], callers: Collection[str]) -> set[str]:
        return await opted_out(self._memory.members, turns, callers)

    async def _is_asked(self, request: TurnRequest) -> bool:
        others = sum(turn.speaker_id not in request.callers for turn in request.talk)
        if others <= JUST_NOW_TURNS or request.is_small_talk or request.is_unasked:
            return False
        text = folded(request.unaddressed)
        if _TLDR.search(text) or any(folded(way).rstrip("?") in text for way in WAYS_TO_ASK):
            return True
        vectors = self._memory.vectors
        if (vector := await vectors.query(request.text, request.character.id)) is None:
            return False
        if self._examples is None:
            self._examples = await vectors.table((*WAYS_TO_ASK, *LOOK_ALIKES))
        if self._examples is None:
            return False
        cosines = self._examples @ vector
        return bool(cosines.argmax() < len(WAYS_TO_ASK) and cosines.max() >= NEAR)


async def opted_out(
    members: Members, turns: Sequence[StoredTurn], callers: Collection[str] = ()
) -> set[str]:
    """The keys of those by other members who have opted out since, or drawn from them."""
    whose = {turn.key: {turn.speaker_id, *turn.people} - set(callers) for turn in turns}
    known = await members.get(set().union(*whose.values()))
    out = {id_ for id_, member in known.items() if member.opted_out}
    return {key for key, people in whose.items() if people & out}


def is_a_result(turn: StoredTurn) -> bool:
    """An action's outcome, or what a plugin's hook had a character say, such as who won."""
    return is_an_outcome(turn) or bool(turn.answers and _HOOKS_LINE.search(turn.id))


def telling_words(text: str) -> int:
    return min(sum(not is_small_talk(word) for word in set(words(text))), MOST_TELLING_WORDS)


def most_telling(turns: Iterable[StoredTurn], talk: Sequence[StoredTurn]) -> list[StoredTurn]:
    """First those that say most, drew a reply in the talk, or are the staff's or an action's."""
    answered = {turn.quotes for turn in talk}

    def worth(turn: StoredTurn) -> tuple[int, int]:
        telling, is_news = telling_words(turn.text), is_a_result(turn)
        is_a_reply = turn.by_bot and not is_news and (turn.answers or not is_the_casts(turn))
        stands_out = turn.by_moderator + (turn.id in answered) + is_news - bool(is_a_reply)
        figure = FIGURE_WORTH * any(map(str.isdigit, turn.text))
        return telling + (figure + MOST_TELLING_WORDS * stands_out) * bool(telling), turn.order

    return sorted(turns, key=worth, reverse=True)


def missed_section(
    missed: Sequence[StoredTurn], shown: Collection[str], transcript: Transcript, room: int
) -> PromptSection:
    """Those before the window. Of more than fit, the ones that say most or drew replies."""
    turns = [turn for turn in missed if turn.key not in shown]

    def line(turn: StoredTurn) -> MemoryLine:
        at = transcript.request.local(turn.at)
        return MemoryLine(f"- ({at:%a %H:%M}) {transcript.line(turn, LINE_TOKENS)}", earlier=turn)

    heading = f"Said here since {transcript.asker} last spoke, before the talk above"
    best_first = map(line, most_telling(turns, missed))
    room -= estimate_tokens(heading) + 20
    lines = fitting(best_first, room, lambda each: estimate_tokens(each.line) + 1)
    lines.sort(key=lambda each: each.earlier.order if each.earlier else 0)
    part = f" (the main {len(lines)} of {len(turns)} lines)" * (len(lines) < len(turns))
    return PromptSection(f"{heading}{part}:", lines)


def catch_up_instruction(missed: Sequence[StoredTurn], transcript: Transcript) -> str:
    at = transcript.request.local(missed[0].at)
    return (
        f"If {transcript.asker} asks what they missed, that is what was said here from "
        f"{at:%a %H:%M} on. Tell the main things, with names, in up to six sentences."
    )
