"""A chat model on a server."""

import base64
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from memekin.core.clock import Clock
from memekin.core.models import ChatMessage, Completion, Price, Sampling, Tool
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
    def reply_tokens(self) -> int:
        return self._endpoint.reply_tokens

    @property
    def price(self) -> Price:
        return Price()

    @property
    def concurrency(self) -> int:
        return self._endpoint.concurrency

    @property
    def may_see(self) -> bool:
        return self._endpoint.vision

    async def complete(
        self,
        prompt: Sequence[ChatMessage],
        sampling: Sampling | None = None,
        *,
        tools: Sequence[Tool] = (),
        shape: Mapping[str, Any] | None = None,
    ) -> Completion:
        async def read(response: Response) -> Completion:
            return read_completion(response, self._endpoint, prompt)

        try:
            completion = await self._call("chat/completions", self._body(prompt, sampling), read)
        except WrongCapField:
            self._cap_field = "max_completion_tokens"
            completion = await self._call("chat/completions", self._body(prompt, sampling), read)
        if completion.truncated and not completion.text:
            log.warning(
                "The model %s spent its output on reasoning. Raise `reply_tokens`.", self.name
            )
        return completion

    def _body(self, prompt: Sequence[ChatMessage], sampling: Sampling | None) -> dict[str, object]:
        endpoint = self._endpoint
        wishes = asdict(sampling) if sampling else {}
        chosen = {"temperature": endpoint.temperature} | {
            key: value for key, value in wishes.items() if value is not None
        }
        return {
            "model": endpoint.model,
            "messages": [{"role": turn.role, "content": _content(turn)} for turn in prompt],
            self._cap_field: chosen.pop("max_tokens", endpoint.reply_tokens),
            **endpoint.extra_body,
            **{key: value for key, value in chosen.items() if value is not None},
        }


def _content(turn: ChatMessage) -> object:
    text = defuse_template_tokens(turn.text)
    if not turn.pictures:
        return text
    urls = (f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for jpeg in turn.pictures)
    pictures = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return [{"type": "text", "text": text}, *pictures]
