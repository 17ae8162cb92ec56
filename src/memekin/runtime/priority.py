"""One model, on which replies come before background work."""

import asyncio
from collections.abc import Sequence

from memekin.core.models import ChatMessage, ChatModel, Completion, Sampling


class SharedModel:
    def __init__(self, model: ChatModel) -> None:
        self.prompt_tokens = model.prompt_tokens
        self.may_see = model.may_see
        self.tokens_used = 0
        self._model = model
        self._live = 0
        self._in_background: asyncio.Task[Completion] | None = None

    @property
    def has_room(self) -> bool:
        """Whether replies leave at least half of the model's capacity unused."""
        return 2 * self._live < self._model.concurrency

    async def for_reply(
        self, prompt: Sequence[ChatMessage], sampling: Sampling | None = None
    ) -> Completion:
        self._live += 1
        if self._in_background and self._live >= self._model.concurrency:
            self._in_background.cancel()
        try:
            return await self._complete(prompt, sampling)
        finally:
            self._live -= 1

    async def in_background(self, prompt: Sequence[ChatMessage]) -> Completion | None:
        """For one caller at a time. None if a reply needed its place."""
        if not self.has_room:
            return None
        call = self._in_background = asyncio.create_task(self._complete(prompt, None))
        try:
            await asyncio.wait([call])
        finally:
            self._in_background = None
            call.cancel()
        return None if call.cancelled() else call.result()

    async def _complete(
        self, prompt: Sequence[ChatMessage], sampling: Sampling | None
    ) -> Completion:
        completion = await self._model.complete(prompt, sampling)
        self.tokens_used += completion.tokens
        return completion
