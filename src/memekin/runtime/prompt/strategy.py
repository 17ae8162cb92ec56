"""What a prompt and a reply need from the size of their model. No other code asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar

from memekin.characters import Character
from memekin.memory.search.question import is_a_question
from memekin.memory.turns import StoredTurn, character_id
from memekin.memory.words import FIRST_PERSON, terms
from memekin.runtime.prompt import repetition
from memekin.runtime.prompt.tiny_lessons import CHANGED, TOLD
from memekin.runtime.records.turns import TurnRequest
from memekin.spending.models import MeteredModel

LINES_IN_A_RUT = 2
"""After many lines with no reply between them, a tiny model rambles."""
STATEMENTS_BEFORE_A_QUESTION = 4
WORDS_OF_A_BARE_QUESTION = 2
"""As in "meetup when"."""
_A_CHARACTER = character_id("")
SCENE_BREAK = timedelta(minutes=30)

Cast = Mapping[str, Character]


@dataclass(frozen=True, slots=True)
class Strategy:
    """For the models that communities run: hosted ones, and local ones of a few billion weights."""

    prompt_tokens: int
    most_recalled: ClassVar[int] = 30
    most_passages: ClassVar[int] = 8
    """Both are for a question. Anything else gets fewer."""
    reads_surroundings: ClassVar[bool] = True
    """It can weigh dated notes from several sources. Otherwise it gets one list of plain facts."""
    learns_from_turns: ClassVar[bool] = False
    """It takes up a voice only from examples that are laid out as turns of the talk."""
    follows_hints: ClassVar[bool] = True
    """It can be told of picture tags, of its company and of what to avoid, and not parrot that."""
    fills_forms: ClassVar[bool] = False
    """It cannot choose an action, so the message does, and it only fills in the arguments."""

    def window(
        self, turns: Sequence[StoredTurn], request: TurnRequest, cast: Cast
    ) -> tuple[Sequence[StoredTurn], Sequence[StoredTurn]]:
        """Of the turns that fit, those to show. And the turns that recall must not bring back."""
        return turns, ()

    def edited(self, reply: str, request: TurnRequest, cast: Cast) -> str:
        """Less its worn sentences and, in banter, the words of the others."""
        character, theirs = request.character, _by_other_characters(request, cast)
        if theirs and theirs[-1] is request.said[-1]:
            others = [cast[_id_of(turn)] for turn in theirs]
            lines = [turn.text for turn in theirs]
            reply = repetition.unborrowed(reply, character, others, lines) or reply
        if not repetition.repeats(reply, [turn.text for turn in own_lines(request)]):
            return reply
        phrases = repetition.catchphrases_of(character).phrases
        return repetition.unworn(reply, _not_to_be_repeated(request), phrases)

    def is_a_copy(self, reply: str, request: TurnRequest, cast: Cast) -> bool:
        """Whether it has only copied what it was shown."""
        return False


class TinyModelStrategy(Strategy):
    """For a model of under two billion weights, which copies what it sees and follows no hint."""

    most_recalled, most_passages = 6, 3
    reads_surroundings = False
    learns_from_turns = True
    follows_hints = False
    fills_forms = True

    def window(
        self, turns: Sequence[StoredTurn], request: TurnRequest, cast: Cast
    ) -> tuple[Sequence[StoredTurn], Sequence[StoredTurn]]:
        talk, speaker = request.talk, character_id(request.character.id)
        if _id_of(request.said[-1]) in cast:
            return [], [turn for turn in talk if _id_of(turn) in cast]
        if len({turn.speaker_id for turn in talk if not turn.by_bot}) > 1:
            turns = _last_scene(turns, request.said[0])
        own = [turn for turn in talk if turn.speaker_id == speaker]
        if repetition.in_a_rut([turn.text for turn in own], request.character):
            # A question that is shown without its answer is answered again.
            told = [t for t in turns if t.speaker_id != speaker and not is_a_question(t.text)]
            return told[-LINES_IN_A_RUT:], own
        if not is_asking(request):
            return turns, ()
        # After a "me too" of its own, it answers a question about the member as one about itself.
        is_personal = FIRST_PERSON.search(request.unaddressed)
        mixed_up = [turn for turn in own if is_personal and FIRST_PERSON.search(turn.text)]
        return [turn for turn in _for_a_question(turns) if turn not in mixed_up], mixed_up

    def edited(self, reply: str, request: TurnRequest, cast: Cast) -> str:
        """It also hands its own name back, and rambles."""
        character = request.character
        reply = repetition.to_the_point(reply.removeprefix(f"{character.name}, "), character)
        return Strategy.edited(self, reply, request, cast)

    def is_a_copy(self, reply: str, request: TurnRequest, cast: Cast) -> bool:
        needs_words = not (is_asking(request) or request.is_small_talk)
        if needs_words and repetition.adds_nothing(reply, request.text, request.character):
            return True
        seen = (*_by_other_characters(request, cast), *request.said)
        lines = [turn.text.removeprefix(f"{request.character.name}, ") for turn in seen]
        lines += *_not_to_be_repeated(request), TOLD.answer, CHANGED.answer
        return repetition.only_echoes(reply, lines, request.character)


def strategy_for(model: MeteredModel) -> Strategy:
    return (TinyModelStrategy if model.is_tiny else Strategy)(model.prompt_tokens)


def is_asking(request: TurnRequest) -> bool:
    text = request.unaddressed
    is_bare = len(text.split()) <= WORDS_OF_A_BARE_QUESTION and not request.is_small_talk
    return is_a_question(text) or (is_bare and bool(terms(text)) and not request.is_gentle)


def _for_a_question(turns: Sequence[StoredTurn]) -> Sequence[StoredTurn]:
    """The last exchange, and what members told before it. Older answers would be given again."""
    told = [turn for turn in turns[:-2] if not (_id_of(turn) or is_a_question(turn.text))]
    return [*told[-STATEMENTS_BEFORE_A_QUESTION:], *turns[-2:]]


def own_lines(request: TurnRequest) -> list[StoredTurn]:
    """The character's latest."""
    speaker = character_id(request.character.id)
    return [turn for turn in request.talk if turn.speaker_id == speaker][-repetition.RECENT_LINES :]


def _not_to_be_repeated(request: TurnRequest) -> list[str]:
    """What it has lately said and is not to say again. An answer asked for again is not."""
    own = own_lines(request)
    answered = {key for turn in own for key in turn.answers}
    asked = {turn.key: turn.text for turn in request.talk if turn.key in answered}
    again = repetition.asked_again(request.text, asked, request.character)
    lines = [turn.text for turn in own if again.isdisjoint(turn.answers)]
    return repetition.wearing(lines, request.character, request.text)


def _by_other_characters(request: TurnRequest, cast: Cast) -> list[StoredTurn]:
    turns, own = (*request.talk, *request.said), request.character.id
    return [turn for turn in turns if (id_ := _id_of(turn)) != own and id_ in cast]


def _id_of(turn: StoredTurn) -> str:
    """Of its speaker, if that is a character."""
    id_ = turn.speaker_id.removeprefix(_A_CHARACTER)
    return id_ if id_ != turn.speaker_id else ""


def _last_scene(turns: Sequence[StoredTurn], now: StoredTurn) -> Sequence[StoredTurn]:
    """A group's talk since its last long silence."""
    times = [*(turn.at for turn in turns), now.at]
    breaks = (n for n in range(1, len(times)) if times[n] - times[n - 1] > SCENE_BREAK)
    return turns[max(breaks, default=0) :]
