"""One character's turn: from what was said to what it says, if anything."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from cachetools import LRUCache

from memekin.characters import Cast, Character
from memekin.core.clock import Clock, backoff
from memekin.core.errors import ModelError, ModelUnavailable
from memekin.core.messages import Message
from memekin.core.models import ChatMessage, Completion
from memekin.memory.audience import Listener, Place
from memekin.memory.knowledge import Knowledge
from memekin.memory.memory import WINDOW_TURNS, Memory
from memekin.memory.turns import StoredTurn
from memekin.models import clean_reply
from memekin.runtime.limits import Budget, Refusal
from memekin.runtime.priority import SharedModel
from memekin.runtime.prompt import Basis, Prompt
from memekin.runtime.traces import Outcome, Verdict

MOST_MEMORIES, MOST_PASSAGES = 6, 3
MOST_WINDOWS = 10_000
TRIES_FOR_WORDS = 2
TURNS_WITHOUT_A_HUMAN = 6
MODEL_PATIENCE = timedelta(minutes=5)
CROWDED_FOR = timedelta(minutes=5)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cue:
    """What a character is to answer."""

    character: Character
    place: Place
    message: Message
    said: Sequence[StoredTurn]
    """The message, with the rest of its burst."""
    reason: str
    by_owner: bool = False
    """The owner is waiting for it: per-person limits do not apply, and failures are raised."""

    @property
    def payer(self) -> str | None:
        return None if self.by_owner else self.message.author.id


@dataclass(frozen=True, slots=True)
class Answer:
    verdict: Verdict
    text: str = ""
    """Without the outcome `REPLIED` this is one of the character's fixed lines, or nothing."""
    crowded: bool = False
    basis: Basis = field(default_factory=Basis)
    refused: bool = False
    """A limit stopped it, so the message is no more worth keeping than chatter."""


class Turns:
    def __init__(
        self,
        cast: Cast,
        model: SharedModel,
        memory: Memory,
        knowledge: Knowledge,
        budget: Budget,
        clock: Clock,
    ) -> None:
        self._cast = cast
        self._model = model
        self._memory = memory
        self._knowledge = knowledge
        self._budget = budget
        self._clock = clock
        self._window_starts: LRUCache[tuple[str, str], str | None] = LRUCache(MOST_WINDOWS)

    async def take(self, cue: Cue) -> Answer:
        keys = {turn.key for turn in cue.said}
        window = [turn for turn in await self._memory.latest(cue.place) if turn.key not in keys]
        if cue.message.author.is_bot and _bots_only(window):
            return Answer(
                Verdict.silent("bots have talked long enough without a human"), refused=True
            )
        if refusal := await self._budget.admit(cue.payer, cue.message.id):
            return await self._refuse(cue, refusal)
        try:
            answer = await self._speak(cue, window)
        except ModelError as error:
            if cue.by_owner:
                raise
            log.error("%s could not answer. %s", cue.character.name, error)
            text = await self._once(cue, "unavailable", cue.character.lines.unavailable)
            answer = Answer(Verdict.failed(error, cue.character.id), text)
        return replace(answer, crowded=self._crowded(cue, window))

    async def _speak(self, cue: Cue, window: Sequence[StoredTurn]) -> Answer:
        character = cue.character
        prompt, messages = await self._prompt(cue, window)
        others = [name for name in prompt.names if name != character.name]
        text, tokens = "", 0
        for _ in range(TRIES_FOR_WORDS):
            completion = await self._complete(cue, messages)
            await self._budget.spend(cue.payer, completion.tokens)
            tokens += completion.tokens
            if text := clean_reply(completion, character.name, others):
                break
        basis = prompt.basis_of(text)
        verdict = Verdict(
            outcome=Outcome.REPLIED if text else Outcome.SILENT,
            reason=cue.reason if text else "the model wrote nothing usable, twice",
            character=character.id,
            recalled=basis.sources,
            tokens=tokens,
        )
        return Answer(verdict, text, basis=basis)

    async def _prompt(
        self, cue: Cue, window: Sequence[StoredTurn]
    ) -> tuple[Prompt, list[ChatMessage]]:
        character, seat = cue.character, (cue.place.room, cue.character.id)
        prompt = Prompt(
            character,
            self._cast,
            self._model.prompt_tokens,
            said=cue.said,
            quote=cue.message.quote,
            window=[turn for turn in window if character.id in turn.heard_by],
            last_start=self._window_starts.get(seat),
        )
        self._window_starts[seat] = prompt.window[0].key if prompt.window else None
        shows_all = len(prompt.window) == len(window) < WINDOW_TURNS - len(cue.said)
        query = "\n".join(turn.text for turn in cue.said)
        found = await self._memory.recollect(
            Listener(character.id, cue.place, cue.message.author.id, character.memory),
            query,
            limit=MOST_MEMORIES,
            shown=prompt.shown,
            before=None if shows_all else (*prompt.window, *cue.said)[0].order,
        )
        passages = await self._knowledge.search(
            character.id, query, found.vector, limit=MOST_PASSAGES
        )
        return prompt, prompt.messages(found, passages)

    async def _complete(self, cue: Cue, messages: Sequence[ChatMessage]) -> Completion:
        give_up, pauses = self._clock.now() + MODEL_PATIENCE, backoff(1, 8)
        while True:
            try:
                return await self._model.for_reply(messages)
            except ModelUnavailable as error:
                pause = error.after or next(pauses)
                if cue.by_owner or pause > (give_up - self._clock.now()).total_seconds():
                    raise
                log.warning("Replies are waiting. %s", error)
                await self._clock.sleep(pause)

    async def _refuse(self, cue: Cue, refusal: Refusal) -> Answer:
        line = f"{cue.character.lines.limited} (Back in {refusal.when(self._clock.now())}.)"
        text = await self._once(cue, refusal.reason, line, refusal.until)
        return Answer(Verdict.silent(refusal.reason), text, crowded=True, refused=True)

    async def _once(self, cue: Cue, notice: str, line: str, until: datetime | None = None) -> str:
        """A fixed line for a person who has not had it lately. A bot would only answer it."""
        author = cue.message.author
        if author.is_bot or cue.by_owner:
            return ""
        news = await self._budget.is_news(author.id, cue.message.id, notice, until)
        return line if news else ""

    def _crowded(self, cue: Cue, window: Sequence[StoredTurn]) -> bool:
        since, asker = self._clock.now() - CROWDED_FOR, cue.message.author.id
        return any(t.at > since and not t.answers and t.speaker_id != asker for t in window)


def _bots_only(window: Sequence[StoredTurn]) -> bool:
    last = window[-TURNS_WITHOUT_A_HUMAN:]
    return len(last) == TURNS_WITHOUT_A_HUMAN and all(turn.by_bot for turn in last)
