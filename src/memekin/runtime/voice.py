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

TRIES_FOR_WORDS = 2
MODEL_PATIENCE = timedelta(minutes=5)
TOO_LONG = "too long for one message"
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
        name = cue.character.name
        others = [label for label in briefing.prompt.names if label != name]
        messages, tokens = briefing.messages, 0
        for _ in range(TRIES_FOR_WORDS):
            with cue.typing():
                completion = await self._complete(cue, messages)
            tokens += completion.tokens
            if pay:
                await pay(completion.tokens)
            reply = briefing.prompt.freshened(clean_reply(completion, name, others))
            try:
                words, withheld = await self._fit(reply, cue, briefing)
            except TooLong as excess:
                words, withheld = Words(), (TOO_LONG,)
                shorter = SHORTER.format(most=excess.limit * 2 // 3)
                messages = [
                    *messages,
                    ChatMessage("assistant", reply),
                    ChatMessage("user", shorter),
                ]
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
                if (
                    cue.by_owner
                    or cue.unasked
                    or pause > (give_up - self.clock.now()).total_seconds()
                ):
                    raise
                log.warning("Replies are waiting. %s", error)
                await self.clock.sleep(pause)
