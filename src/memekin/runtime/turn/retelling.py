"""Whether a reply repeats chatter from its prompt. If so, it is kept no longer than that is.

Any two lines of a talk are apt to share a word, so shared words are weighed by how rare they are,
and count for less if the reply could have had them from something that is kept for good. A reply
in words of its own is known by its meaning, if the embedder is on this machine.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from memekin.memory.jokes.phrases import COMMON, EVERYDAY, Vocabulary
from memekin.memory.turns import TURNS, StoredTurn, is_the_casts, turn_key
from memekin.memory.vectors import Vectorizer
from memekin.memory.words import (
    asks_something,
    is_small_talk,
    is_unspaced,
    names_and_numbers,
    stem,
    telling_terms,
    terms,
    words,
)
from memekin.runtime.prompt.prompt import Prompt
from memekin.runtime.prompt.text import Labels
from memekin.runtime.records.action_log import ActionResult
from memekin.runtime.records.exchanges import SENT
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.data import words_in
from memekin.store import Store

ENOUGH = 2.0
"""Of surprise, which is how far a word's Zipf frequency is below `EVERYDAY`. "Ferret" has enough
alone, and "launch" has it together with "Friday"."""
SECOND_HAND = 0.5
"""What counts of a shared word that is also in the message, or in something else that lasts."""
MUCH_OF = 0.5
"""The share of a short line's words, or a short reply's, that will do though they are common."""
NEAR, NEARER = 0.5, 0.15
"""A paraphrase's cosine with its line, and by how much that exceeds its cosine with the message."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RetellingCheck:
    store: Store
    vectors: Vectorizer

    async def retold_from(
        self, prompt: Prompt, reply: str, ran: Sequence[ActionResult]
    ) -> datetime | None:
        """When the oldest chatter was stored that a reply, or what it gave its actions, repeats."""
        request = prompt.transcript.request
        notes = [note for each in ran for note in each.effects.notes]
        # A member who has something noted wants their own words kept.
        chatter = [t for t in prompt.chatter if not (notes and t.speaker_id in request.callers)]
        quoted = await _quoted_chatter(request, self.store)
        if not (chatter or quoted):
            return None
        text = "\n".join((reply, *notes, *(words_in(each.arguments) for each in ran)))
        written = _Reply(text, prompt)
        recalled = {turn.key for turn in prompt.earlier} if asks_something(request.text) else ()
        lines = [_Line(_as_shown(t, request), is_recalled=t.key in recalled) for t in chatter]
        lines += (_Line(turn, is_quoted=not is_the_casts(turn)) for turn in quoted)
        suspects = sorted(filter(written.may_repeat, lines), key=lambda line: line.stored)
        # On a thread, since the first reply in a language waits for its list of words.
        first = await asyncio.to_thread(written.first_repeated, suspects) if suspects else None
        # A catch-up is a retelling, whatever its words or its language.
        missed = {turn.key for turn in prompt.transcript.missed}
        retold = [line for line in lines if line is first or line.turn.key in missed]
        retold += await _paraphrased(text, lines, request, self.vectors)
        return min((line.stored for line in retold), default=None)


@dataclass(frozen=True)
class _Line:
    turn: StoredTurn
    is_quoted: bool = False
    """The message replies to it, so one shared word is no coincidence."""
    is_recalled: bool = False
    """It was found for the message's question, so half as much will do."""

    @property
    def stored(self) -> datetime:
        return self.turn.stored or self.turn.at

    @cached_property
    def terms(self) -> set[str]:
        return telling_terms(self.turn.text)

    @cached_property
    def name(self) -> set[str]:
        """The first word of a member's. Unspaced, that is its pairs of letters."""
        first = [] if is_the_casts(self.turn) else self.turn.speaker.split()[:1]
        return {term for term in terms("".join(first)) if len(term) > 1}


@dataclass(frozen=True)
class _Reply:
    text: str
    prompt: Prompt

    def may_repeat(self, line: _Line) -> bool:
        """A quick test, which most lines fail."""
        return bool(line.terms and (line.terms & self.terms or self._is_about(line)))

    def first_repeated(self, lines: Sequence[_Line]) -> _Line | None:
        """It blocks."""
        return next(filter(self._repeats, lines), None)

    @cached_property
    def terms(self) -> set[str]:
        """But for those of the message."""
        return self._forms.keys() - self._asked

    def _repeats(self, line: _Line) -> bool:
        if self._is_about(line) and self._its_own(self.terms - line.name):
            return True  # perhaps in words of its own
        shared = line.terms & self.terms
        if is_the_casts(line.turn):  # or all later replies on its subject would go with it
            shared = shared.difference(*self._lasting)
        # First with them all, which spares most replies the reading of the rest of their prompt.
        return self._is_enough(shared, line) and self._is_enough(self._its_own(shared), line)

    def _is_enough(self, taken: set[str], line: _Line) -> bool:
        if line.is_quoted or not taken:
            return bool(taken)
        rest = (line.terms & {*self.terms, *self._asked}) - taken
        surprise = self._surprise(taken, line)
        is_much = len(taken) >= MUCH_OF * min(len(line.terms), len(self.terms))
        if is_much and (len(taken) > 1 or line.is_recalled or surprise >= ENOUGH / 2):
            return True
        if taken == line.terms and surprise:
            return True
        needed = ENOUGH / 2 if line.is_recalled else ENOUGH
        return surprise + SECOND_HAND * self._surprise(rest, line) >= needed

    def _is_about(self, line: _Line) -> bool:
        """The reply names another member who said it, or the message asks about them."""
        request = self.prompt.transcript.request
        if not line.name or line.turn.speaker_id in request.callers:
            return False
        if line.name <= self._asked:
            return asks_something(request.text)
        return line.name <= self._forms.keys()

    def _its_own(self, found: set[str]) -> set[str]:
        """Less those of the character's file, and of the one lasting line that has most of them."""
        if found := found and found - self._of_the_character:
            return min((found - each for each in self._lasting), key=len, default=found)
        return found

    def _surprise(self, shared: Iterable[str], line: _Line) -> float:
        forms = _forms_in(line.turn.text)

        def of(term: str) -> float:
            if term in self._proper:
                return ENOUGH
            spellings = {term, forms.get(term, term), self._forms.get(term, term)}
            zipf = max(map(self._vocabulary.zipf, spellings))
            found = EVERYDAY - zipf if zipf < COMMON else 0  # or long lines would add up by chance
            # Unspaced terms overlap, and a pair of letters that spans two words is in no list.
            return min(found, len(term) * ENOUGH / 4) if is_unspaced(term) else found

        return sum(map(of, shared))

    @cached_property
    def _forms(self) -> dict[str, str]:
        return _forms_in(self.text)

    @cached_property
    def _proper(self) -> set[str]:
        return names_and_numbers(self.text)

    @cached_property
    def _asked(self) -> set[str]:
        """The terms of the message and its author's name, unless that is chatter itself."""
        request = self.prompt.transcript.request
        said = (turn.text for turn in request.said if not (turn.chatter and turn.stored))
        return set(terms("\n".join((*said, *request.callers.values(), request.character.name))))

    @cached_property
    def _of_the_character(self) -> set[str]:
        return set(terms("\n".join(self.prompt.transcript.request.character.texts)))

    @cached_property
    def _lasting(self) -> list[set[str]]:
        return [set(terms(text)) for text in self.prompt.lasting]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.of([f"{self.prompt.transcript.request.text}\n{self.text}"])


async def _paraphrased(
    reply: str, lines: Sequence[_Line], request: TurnRequest, vectors: Vectorizer
) -> list[_Line]:
    """Members' lines that the reply is near to, and nearer than to the message or what lasts.

    All of them, if the embedder is too busy to say.
    """
    told = [line for line in lines if line.terms and line.turn.embedder and not line.turn.answers]
    own = await vectors.if_ready(reply) if told else None
    if own is None or (query := await vectors.as_query(reply, own)) is None:
        return told if own is None and vectors.is_local else []

    async def nearness(turn: StoredTurn) -> float:
        vector = await vectors.of(turn)
        return 0 if vector is None else float(vector @ query)

    asked = [await nearness(turn) + NEARER for turn in request.said]
    lasting = [await nearness(turn) for turn in request.talk if turn.vector and not turn.chatter]
    least = max(NEAR, *asked, *lasting)
    return [line for line in told if await nearness(line.turn) > least]


def _forms_in(text: str) -> dict[str, str]:
    """The terms that say something, each with a word that it stands for."""
    forms = {stem(word): word for word in words(text) if not is_small_talk(word)}
    return {term: forms[term] for term in forms.keys() & telling_terms(text)}


def _as_shown(turn: StoredTurn, request: TurnRequest) -> StoredTurn:
    """A picture that was just posted is described in a hint, which begins with who posted it."""
    if not turn.unseen:
        return turn
    name = Labels({}).of(turn.speaker_id, turn.speaker)
    hints = (hint.removeprefix(name) for hint in request.hints if hint.startswith(name))
    return replace(turn, text="\n".join((turn.text, *hints)))


async def _quoted_chatter(request: TurnRequest, store: Store) -> list[StoredTurn]:
    """The line that the message replies to, unless it is kept for good.

    One that is not kept at all counts as chatter from now.
    """
    quote, said = request.quote, request.said[0]
    if not (quote and quote.text):
        return []
    turn = next((t for t in request.window if quote.id in (t.id, *t.sent_as)), None)
    if turn is None:
        sent = await store.get(SENT, quote.id) if quote.author.is_bot else None
        if sent and not sent.turn:  # a post
            return []
        turn = await store.get(TURNS, sent.turn if sent else turn_key(said.room, quote.id))
    if turn is None and not request.place.owner:
        author = quote.author
        turn = replace(said, speaker_id=author.id, speaker=author.name, chatter=True)
    return [replace(turn, text=quote.text)] if turn and turn.chatter else []
