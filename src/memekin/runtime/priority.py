"""The models as the runtime uses them: every call metered, and replies before background work."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from memekin.characters import Character
from memekin.core.clock import Clock
from memekin.core.models import (
    ChatMessage,
    ChatModel,
    Completion,
    Sampling,
    Tool,
    estimate_tokens,
)
from memekin.models.chain import Chain
from memekin.models.roster import Models
from memekin.runtime.fitting import cost
from memekin.runtime.places import Places
from memekin.runtime.spending.charges import Charge, Cost, Purpose
from memekin.runtime.spending.meter import Meter

TOKENS_PER_PICTURE = 1500


class SharedModel:
    def __init__(self, model: ChatModel, meter: Meter, attempts: int = 1) -> None:
        self.prompt_tokens = model.prompt_tokens
        self.may_see = model.may_see
        self._model = model
        self._metered = partial(meter.metered, attempts=attempts)
        self._places = Places(model.concurrency, Clock())
        self._live = 0
        self._in_background: asyncio.Task[Completion] | None = None

    @property
    def has_room(self) -> bool:
        """Whether replies leave at least half of the model's capacity unused."""
        return 2 * self._live < self._model.concurrency

    async def for_reply(
        self,
        prompt: Sequence[ChatMessage],
        charge: Charge,
        sampling: Sampling | None = None,
        *,
        tools: Sequence[Tool] = (),
        shape: Mapping[str, Any] | None = None,
    ) -> Completion:
        """Raises `ModelError`, or `CapReached` for a cap or for overload."""
        self._live += 1
        if self._in_background and self._live >= self._model.concurrency:
            self._in_background.cancel()
        call = partial(self._model.complete, prompt, sampling, tools=tools, shape=shape)
        try:
            # A post has a deadline of its own.
            is_a_post = charge.purpose is Purpose.POST
            async with self._places.one(charge.person, may_be_shed=not is_a_post):
                return await self._metered(charge, self._most(prompt, sampling, tools), call)
        finally:
            self._live -= 1

    async def in_background(
        self, prompt: Sequence[ChatMessage], charge: Charge
    ) -> Completion | None:
        """For one caller at a time. None if a reply needed its place."""
        if not self.has_room:
            return None
        metered = self._metered(
            charge, self._most(prompt, None, ()), partial(self._model.complete, prompt)
        )
        call = self._in_background = asyncio.create_task(metered)
        try:
            await asyncio.wait([call])
        finally:
            self._in_background = None
            call.cancel()
        return None if call.cancelled() else call.result()

    def _most(
        self, prompt: Sequence[ChatMessage], sampling: Sampling | None, tools: Sequence[Tool]
    ) -> Cost:
        read = sum(cost(each) + len(each.pictures) * TOKENS_PER_PICTURE for each in prompt)
        read += sum(map(tool_cost, tools))
        written = (sampling and sampling.max_tokens) or self._model.reply_tokens
        return Cost(read + written, self._model.price.of(read, written))


class SharedModels:
    def __init__(self, models: Models, meter: Meter) -> None:
        self._models = models
        self._meter = meter
        self._shared: dict[Chain, SharedModel] = {}

    def of(self, character: Character) -> SharedModel:
        return self._share(self._models.named(character.model))

    @property
    def background(self) -> SharedModel:
        return self._share(self._models.background)

    def _share(self, model: Chain) -> SharedModel:
        if model not in self._shared:
            self._shared[model] = SharedModel(model, self._meter, model.attempts)
        return self._shared[model]


def tool_cost(tool: Tool) -> int:
    return estimate_tokens(f"{tool.name} {tool.description} {json.dumps(tool.schema)}")
