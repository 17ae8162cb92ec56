"""A chat model on a server."""

import logging
from collections.abc import Sequence

from memekin.core.clock import Clock
from memekin.core.models import ChatMessage, Completion
from memekin.models.answers import Response, WrongCapField, read_completion
from memekin.models.endpoints import Endpoint
from memekin.models.markup import defuse_template_tokens
from memekin.models.server_client import ServerClient

log = logging.getLogger(__name__)


class ServerModel(ServerClient):
    """A `ChatModel` on an OpenAI-compatible server."""

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        super().__init__(endpoint, clock)
        self._cap_field = endpoint.cap_field

    @property
    def prompt_tokens(self) -> int:
        return self._endpoint.prompt_tokens

    @property
    def concurrency(self) -> int:
        return self._endpoint.concurrency

    async def complete(self, prompt: Sequence[ChatMessage]) -> Completion:
        async def read(response: Response) -> Completion:
            return read_completion(response, self._endpoint, prompt)

        try:
            completion = await self._call("chat/completions", self._body(prompt), read)
        except WrongCapField:
            self._cap_field = "max_completion_tokens"
            completion = await self._call("chat/completions", self._body(prompt), read)
        if completion.truncated and not completion.text:
            log.warning(
                "The model %s spent its output on reasoning. Raise `reply_tokens`.", self.name
            )
        return completion

    def _body(self, prompt: Sequence[ChatMessage]) -> dict[str, object]:
        endpoint = self._endpoint
        body = {
            "model": endpoint.model,
            "messages": [
                {"role": turn.role, "content": defuse_template_tokens(turn.text)} for turn in prompt
            ],
            self._cap_field: endpoint.reply_tokens,
            **endpoint.extra_body,
        }
        if endpoint.temperature is not None:
            body["temperature"] = endpoint.temperature
        return body
