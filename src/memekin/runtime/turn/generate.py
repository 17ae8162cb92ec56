"""From a prompt to the model's words: the rounds of its actions, and a second try if need be."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from typing import Any

from memekin.characters import Cast
from memekin.core.clock import Clock
from memekin.core.errors import ModelError, PromptFiltered
from memekin.core.messages import ANSWERED_WITHIN
from memekin.core.models import ChatMessage, Completion, Sampling, Tool
from memekin.memory.turns import character_id
from memekin.models.chat.cleaning import clean_reply
from memekin.models.retries import RetryPolicy
from memekin.runtime.prompt.builder import BlockedLines, PromptBuilder
from memekin.runtime.prompt.prompt import Prompt
from memekin.runtime.records.action_log import ActionResult
from memekin.runtime.records.turns import TurnRequest, TurnResult
from memekin.runtime.tools.loop import ToolLoop
from memekin.safety.screen import ADDRESS, LINK, UNCHECKED
from memekin.spending.caps import CapReached, Cost, Purpose
from memekin.spending.models import MeteredModel, MeteredModels

TOO_LONG, PARROTED = "too long for one message", "a copy of an earlier line"
SHORTER = "That is too long. Say it again in under {most} characters."
UNVOUCHED = (
    "That cannot be posted: it holds {kinds} that neither your knowledge nor an action's result "
    "vouches for. Answer again in whole sentences, without it. If you do not know the right one, "
    "say so."
)
MODEL_PATIENCE = timedelta(minutes=5)
"""The least. A new call waits for as long as it is owed an answer."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplyGenerator:
    blocked: BlockedLines
    cast: Cast
    clock: Clock
    models: MeteredModels
    prompts: PromptBuilder

    def begin(self, request: TurnRequest, prompt: Prompt, tools: ToolLoop | None) -> Generation:
        model = ModelCalls(self.models.of(request.character), request, self.clock)
        return Generation(request, prompt, tools, model, self.prompts, self.blocked, self.cast)


@dataclass(slots=True)
class Generation:
    """One turn's tries at a reply."""

    request: TurnRequest
    prompt: Prompt
    tools: ToolLoop | None
    model: ModelCalls
    _prompts: PromptBuilder
    _blocked: BlockedLines
    _cast: Cast
    length_limit: int = 0
    """Set by the screen, if the last try did not fit in one message."""
    is_a_copy: bool = False
    """The last try only repeated what the model was shown."""
    _messages: Sequence[ChatMessage] = ()
    _written: str = ""

    @property
    def action_results(self) -> list[ActionResult]:
        return self.tools.results if self.tools else []

    async def write(self) -> str:
        """Raises `CapReached` or `ModelError`.

        A provider's filter does not say which line it objects to, so a prompt that it blocks is
        tried without the newest talk, and then with the message alone.
        """
        request, own = self.request, character_id(self.request.character.id)
        # What came before its last reply has been through the filter.
        new = takewhile(lambda turn: turn.speaker_id != own, request.window[::-1])
        suspects = {turn.key for turn in new} - self._blocked.of(request.place.room)
        blocked: set[str] = set()
        while True:
            try:
                written = await self._first_try()
            except PromptFiltered:
                said = {turn.key for turn in request.said}
                if self.action_results or self.prompt.is_bare:
                    is_its_own = len(request.callers) == 1 and not self.action_results
                    self._blocked.add(request.place.room, said if is_its_own else ())
                    raise
                is_first = bool(suspects and not blocked)
                blocked = suspects if is_first else self.prompt.held - said
                self.prompt = await self._prompts.build(
                    request, reserved=self.prompt.reserved, without=blocked if is_first else None
                )
            else:
                self._blocked.add(request.place.room, blocked)
                return written

    async def write_again_after(self, first: TurnResult) -> str | None:
        """A second try, or None if the first stands."""
        unvouched = " and ".join(kind for kind in first.withheld if kind in (LINK, ADDRESS))
        shows = any(each.effects.picture or each.effects.reaction for each in self.action_results)
        if UNCHECKED in first.withheld:
            return None
        if unvouched:
            self._ask(UNVOUCHED.format(kinds=unvouched))
        elif not first.is_empty or (shows and not self._written):
            return None
        elif self.length_limit:
            self._ask(SHORTER.format(most=self.length_limit * 2 // 3))
        elif self.is_a_copy and not (self.request.task or self.request.in_view):
            self._messages = self.prompt.without_lines_to_copy().messages()
        try:
            completion = await self.model.complete(self._messages)
        except (CapReached, ModelError):
            if first.is_empty:
                raise
            return None
        return self._cleaned(completion, may_copy=not self.request.is_unasked)

    async def _first_try(self) -> str:
        if self.tools:  # the action's result is then the answer, and no fact is
            messages = replace(self.prompt, direction="").messages()
            self._messages, completion = await self.tools.run(messages, self.model)
        else:
            self._messages = self.prompt.messages()
            completion = await self.model.complete(self._messages)
        return self._cleaned(completion, may_copy=False)

    def _cleaned(self, completion: Completion, *, may_copy: bool) -> str:
        request, strategy, name = self.request, self.prompt.strategy, self.request.character.name
        others = [label for label in self.prompt.other_speakers if label != name]
        if not request.place.owner:
            said = _addressed(completion.text, self.prompt.transcript.asker, request.text)
            completion = replace(completion, text=said)
        text = strategy.edited(clean_reply(completion, name, others), request, self._cast)
        self.is_a_copy = strategy.is_a_copy(text, request, self._cast)
        if self.tools and strategy.fills_forms:
            text, self.is_a_copy = self.tools.checked("" if self.is_a_copy else text), False
        self.is_a_copy = self.is_a_copy and not may_copy
        self._written, self.length_limit = "" if self.is_a_copy else text, 0
        return self._written

    def _ask(self, request: str) -> None:
        again = ChatMessage("assistant", self._written), ChatMessage("user", request)
        self._messages = [*self._messages, *again]


class ModelCalls:
    """A turn's calls to its model, and what they cost."""

    def __init__(self, model: MeteredModel, request: TurnRequest, clock: Clock) -> None:
        self.cost = Cost()
        self.prompt_tokens = 0
        self._model = model
        self._request = request
        self._clock = clock

    async def complete(
        self,
        messages: Sequence[ChatMessage],
        *,
        tools: Sequence[Tool] = (),
        shape: Mapping[str, Any] | None = None,
        sampling: Sampling | None = None,
    ) -> Completion:
        """For a member who waits, it outlasts a short outage."""
        request, patience = self._request, None
        if not (request.is_awaited or request.is_unasked):
            owed = ANSWERED_WITHIN - self._clock.since(request.said[-1].received)
            patience = RetryPolicy(self._clock, max(owed, MODEL_PATIENCE).total_seconds())
        sampling = sampling or request.character.sampling
        is_for_an_action = shape is not None or messages[-1].role == "tool"
        charge = request.charge(Purpose.ACTION if is_for_an_action else Purpose.REPLY)
        with request.typing():
            completion = await self._model.for_reply(
                messages, charge, sampling, tools=tools, shape=shape, patience=patience
            )
        self.cost += Cost.of(completion)
        self.prompt_tokens += completion.prompt_tokens
        return completion


def _addressed(reply: str, asker: str, message: str) -> str:
    """In a group, a lone line such as "Ann: try this" is said to Ann. Hers would be in quotes."""
    name, _, rest = reply.strip().partition(": ")
    is_hers = rest[:1] in '"“' or "\n" in rest or rest in message
    return reply if is_hers or name.casefold() != asker.casefold() else f"{name}, {rest}"
