"""A model and its fallbacks as one."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memekin.core.errors import ModelError, ModelUnavailable, PromptRefused
from memekin.core.models import ChatMessage, ChatModel, Completion, Price, Sampling, Tool
from memekin.models.breaker import Breaker
from memekin.models.request import Request
from memekin.models.trimming import trimmed

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Link:
    model: ChatModel
    breaker: Breaker


class Chain:
    """A `ChatModel` that looks like its first link, but may cost as much as its dearest."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links
        models = [link.model for link in links]
        self._first = first = models[0]
        self.prompt_tokens = first.prompt_tokens
        self.concurrency = first.concurrency
        self.may_see = first.may_see
        self.reply_tokens = max(model.reply_tokens for model in models)
        self.price = Price(max(m.price.read for m in models), max(m.price.written for m in models))

    @property
    def name(self) -> str:
        return self._first.name

    async def start(self) -> None:
        """A fallback starts when it is first needed."""
        try:
            await self._first.start()
        except ModelError as error:
            if len(self._links) == 1:
                raise
            self._failed(self._links[0], error)

    async def close(self) -> None:
        for link in self._links:
            await link.model.close()

    async def complete(
        self,
        prompt: Sequence[ChatMessage],
        sampling: Sampling | None = None,
        *,
        tools: Sequence[Tool] = (),
        shape: Mapping[str, Any] | None = None,
    ) -> Completion:
        request = Request(prompt, sampling, tools, shape)
        try:
            return await self._first_answer(request)
        except ModelError:
            if len(self._links) == 1 or not any(t.pictures and t.described for t in prompt):
                raise
        in_words = [replace(turn, pictures=()) for turn in prompt]
        return await self._first_answer(replace(request, prompt=in_words))

    async def _first_answer(self, request: Request) -> Completion:
        errors: list[ModelError] = []
        for link in self._worth_trying(errors):
            try:
                return await self._ask(link, request)
            except ModelError as error:
                errors.append(error)
        # While any of them may come back, the caller should wait.
        passing = [error for error in errors if isinstance(error, ModelUnavailable)]
        raise min(passing, key=lambda error: error.after or 0, default=errors[0])

    def _worth_trying(self, errors: Sequence[ModelError]) -> Iterator[Link]:
        """Those that are resting come last, and only if all the others are out of order too."""
        resting = []
        for link in self._links:
            if link.breaker.admits:
                yield link
            else:
                resting.append(link)
        if not any(isinstance(error, PromptRefused) for error in errors):
            yield from resting

    async def _ask(self, link: Link, request: Request) -> Completion:
        model = link.model
        has_pictures = any(turn.pictures for turn in request.prompt)
        if has_pictures and not model.may_see:
            raise PromptRefused(f"The model {model.name} cannot see.")
        if model.prompt_tokens < self.prompt_tokens:
            request = trimmed(request, model.prompt_tokens)
        try:
            with link.breaker.calling():
                completion = await model.complete(
                    request.prompt, request.sampling, tools=request.tools, shape=request.shape
                )
        except ModelError as error:
            # Servers refuse a picture with any status, so that says nothing of their health.
            if not (has_pictures or isinstance(error, PromptRefused)):
                self._failed(link, error)
            raise
        link.breaker.succeeded()
        return completion

    def _failed(self, link: Link, error: ModelError) -> None:
        has_fallback = link is not self._links[-1]
        if has_fallback:
            log.warning("Trying a fallback. %s", error)
        link.breaker.failed(error, has_fallback=has_fallback)
