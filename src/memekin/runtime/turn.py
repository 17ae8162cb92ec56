"""One character's turn: from what was said to what it says, if anything."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from cachetools import LRUCache

from memekin.characters import Cast, Character
from memekin.core.clock import Clock, backoff
from memekin.core.errors import ModelError, ModelUnavailable
from memekin.core.messages import Message
from memekin.core.models import ChatMessage, ChatModel, Completion
from memekin.memory.audience import Listener, Place
from memekin.memory.memory import Memory
from memekin.memory.turns import StoredTurn, turn_key
from memekin.models import clean_reply
from memekin.runtime.limits import Budget, Refusal
from memekin.runtime.prompt import Prompt
from memekin.runtime.traces import Outcome, Verdict

MOST_MEMORIES = 6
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


class Turns:
    def __init__(
        self, cast: Cast, model: ChatModel, memory: Memory, budget: Budget, clock: Clock
    ) -> None:
        self._cast = cast
        self._model = model
        self._memory = memory
        self._budget = budget
        self._clock = clock
        self._window_starts: LRUCache[tuple[str, str], str | None] = LRUCache(MOST_WINDOWS)

    async def take(self, cue: Cue) -> Answer:
        keys = {turn.key for turn in cue.said}
        window = [turn for turn in await self._memory.latest(cue.place) if turn.key not in keys]
        if cue.message.author.is_bot and _bots_only(window):
            return Answer(Verdict.silent("bots have talked long enough without a human"))
        if refusal := await self._budget.admit(cue.payer, cue.message.id):
            return await self._refuse(cue, refusal)
        try:
            verdict, text = await self._speak(cue, window)
        except ModelError as error:
            if cue.by_owner:
                raise
            log.error("%s could not answer. %s", cue.character.name, error)
            verdict = Verdict.failed(error, cue.character.id)
            text = await self._once(cue, "unavailable", cue.character.lines.unavailable)
        return Answer(verdict, text, crowded=self._crowded(cue, window))

    async def _speak(self, cue: Cue, window: Sequence[StoredTurn]) -> tuple[Verdict, str]:
        character = cue.character
        prompt = Prompt(
            character,
            self._cast,
            self._model.prompt_tokens,
            said=cue.said,
            quote=cue.message.quote,
            window=[turn for turn in window if character.id in turn.heard_by],
            last_start=self._window_starts.get((cue.place.room, character.id)),
        )
        self._window_starts[cue.place.room, character.id] = prompt.start
        listener = Listener(character.id, cue.place, cue.message.author.id)
        query = "\n".join(turn.text for turn in cue.said)
        hits = await self._memory.recall(listener, query, limit=MOST_MEMORIES, skip=prompt.shown)
        hits = prompt.fit(hits)
        messages = prompt.messages(hits)
        others = [name for name in prompt.names if name != character.name]
        text, tokens = "", 0
        for _ in range(TRIES_FOR_WORDS):
            completion = await self._complete(cue, messages)
            await self._budget.spend(cue.payer, completion.tokens)
            tokens += completion.tokens
            if text := clean_reply(completion, character.name, others):
                break
        verdict = Verdict(
            outcome=Outcome.REPLIED if text else Outcome.SILENT,
            reason=cue.reason if text else "the model wrote nothing usable, twice",
            character=character.id,
            recalled=tuple(turn_key(hit.room, id_) for hit in hits for id_ in hit.turn_ids),
            tokens=tokens,
        )
        return verdict, text

    async def _complete(self, cue: Cue, messages: Sequence[ChatMessage]) -> Completion:
        give_up, pauses = self._clock.now() + MODEL_PATIENCE, backoff(1, 8)
        while True:
            try:
                return await self._model.complete(messages)
            except ModelUnavailable as error:
                if cue.by_owner or self._clock.now() >= give_up:
                    raise
                log.warning("Replies are waiting. %s", error)
                await self._clock.sleep(next(pauses))

    async def _refuse(self, cue: Cue, refusal: Refusal) -> Answer:
        line = f"{cue.character.lines.limited} (Back in {refusal.when(self._clock.now())}.)"
        text = await self._once(cue, refusal.reason, line, refusal.until)
        return Answer(Verdict.silent(refusal.reason), text, crowded=True)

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
