"""From a prompt to words that are fit to show."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from memekin.core.clock import Clock, backoff
from memekin.core.errors import ModelUnavailable, TooLong
from memekin.core.models import ChatMessage, Completion
from memekin.models import clean_reply
from memekin.runtime.briefing import Briefing
from memekin.runtime.cue import Cue, Words
from memekin.runtime.priority import SharedModel
from memekin.runtime.showing import Gallery
from memekin.safety.screen import UNCHECKED, Screen

MODEL_PATIENCE = timedelta(minutes=5)
TOO_LONG, PARROTED = "too long for one message", "a copy of an earlier line"
SHORTER = "That is too long. Say it again in under {most} characters."

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Speech:
    words: Words
    tokens: int
    withheld: tuple[str, ...]
    """The kinds of thing that the screen kept out."""


@dataclass(frozen=True, slots=True)
class Voice:
    model: SharedModel
    screen: Screen
    gallery: Gallery
    clock: Clock

    async def speak(
        self, cue: Cue, briefing: Briefing, pay: Callable[[int], Awaitable[None]] | None = None
    ) -> Speech:
        name, prompt = cue.character.name, briefing.prompt
        others = [label for label in prompt.names if label != name]
        messages, tokens = briefing.messages, 0
        for is_last in (False, True):
            with cue.typing():
                completion = await self._complete(cue, messages)
            tokens += completion.tokens
            if pay:
                await pay(completion.tokens)
            reply = prompt.freshened(clean_reply(completion, name, others))
            words = Words()
            withheld: tuple[str, ...] = (PARROTED,)
            if (cue.unasked or not is_last) and prompt.is_parroted(reply):
                messages = messages if cue.nudge or cue.in_view else prompt.bare()
                continue
            try:
                words, withheld = await self._fit(reply, cue, briefing)
            except TooLong as excess:
                messages, withheld = [*messages, *_asking_for_less(reply, excess)], (TOO_LONG,)
            if words or UNCHECKED in withheld:
                break
        return Speech(words, tokens, withheld)

    async def _fit(self, reply: str, cue: Cue, briefing: Briefing) -> tuple[Words, tuple[str, ...]]:
        character, draft = cue.character, self.gallery.draft(reply, cue)
        supplied = (*character.texts, *(passage.text for passage in briefing.passages))
        joined = " ".join(draft.caption.replace("|", " ").split())  # as it will be read
        text, caption = [
            await self.screen.passed(words, supplied=supplied, banned=character.banned_phrases)
            for words in (draft.text, joined)
        ]
        draft = replace(
            draft, text=text.text, caption=caption.text if caption.withheld else draft.caption
        )
        words = await self.gallery.shown(draft, character, briefing.stance.face)
        if cue.platform and cue.is_sparing:
            words = replace(words, text=cue.platform.fit(words.text))
        return words, tuple(dict.fromkeys((*text.withheld, *caption.withheld)))

    async def _complete(self, cue: Cue, messages: Sequence[ChatMessage]) -> Completion:
        give_up, pauses = self.clock.now() + MODEL_PATIENCE, backoff(1, 8)
        while True:
            try:
                return await self.model.for_reply(messages, cue.character.sampling)
            except ModelUnavailable as error:
                pause = error.after or next(pauses)
                is_patient = not (cue.by_owner or cue.unasked)
                if not is_patient or pause > (give_up - self.clock.now()).total_seconds():
                    raise
                log.warning("Replies are waiting. %s", error)
                await self.clock.sleep(pause)


def _asking_for_less(reply: str, excess: TooLong) -> list[ChatMessage]:
    request = SHORTER.format(most=excess.limit * 2 // 3)
    return [ChatMessage("assistant", reply), ChatMessage("user", request)]
