"""The one path to every chat model: bounded in time, in tries and in calls at once."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from memekin.core.clock import Clock, backoff
from memekin.core.errors import ModelError, ModelUnavailable
from memekin.core.models import ChatMessage, Completion
from memekin.models.answers import Response, Unreachable, WrongCapField, read_completion
from memekin.models.endpoints import Endpoint
from memekin.models.markup import defuse_template_tokens
from memekin.models.startup import Startup

if TYPE_CHECKING:
    from memekin.models.transport import Transport

log = logging.getLogger(__name__)

TRIES = 3
LONGEST_RETRY_AFTER_SECONDS = 5


class ServerModel:
    """A `ChatModel` on an OpenAI-compatible server."""

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self._endpoint = endpoint
        self._clock = clock
        self._cap_field = endpoint.cap_field
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._transport = Startup(lambda: asyncio.to_thread(_open_transport, endpoint))

    @property
    def name(self) -> str:
        return self._endpoint.name

    @property
    def prompt_tokens(self) -> int:
        return self._endpoint.prompt_tokens

    @property
    def concurrency(self) -> int:
        return self._endpoint.concurrency

    async def start(self) -> None:
        await self._transport.result()

    async def complete(self, prompt: Sequence[ChatMessage]) -> Completion:
        await self.start()
        transport = await self._transport.result()
        try:
            async with self._slots, asyncio.timeout(self._endpoint.timeout):
                completion = await self._retrying(transport, prompt)
        except TimeoutError:
            raise ModelUnavailable(
                f"The model {self.name} gave no answer within {self._endpoint.timeout:g} s. "
                "If it is only slow, raise `timeout`."
            ) from None
        if completion.truncated and not completion.text:
            log.warning(
                "The model %s spent its output on reasoning. Raise `reply_tokens`.", self.name
            )
        return completion

    async def close(self) -> None:
        if transport := await self._transport.reset():
            await transport.close()

    async def _base_url(self) -> str:
        """Asked before every try, because a local server moves when it is restarted."""
        return self._endpoint.base_url

    async def _retrying(self, transport: Transport, prompt: Sequence[ChatMessage]) -> Completion:
        waits = backoff(0.5, 2)
        for _ in range(TRIES - 1):
            response = None
            try:
                response = await self._post(transport, prompt)
                return read_completion(response, self._endpoint, prompt)
            except WrongCapField:
                self._cap_field = "max_completion_tokens"
            except ModelUnavailable as error:
                asked = response.retry_after if response else None
                if asked and asked > LONGEST_RETRY_AFTER_SECONDS:
                    raise
                log.debug("Trying again: %s", error)
                await self._clock.sleep(asked or next(waits))
        return read_completion(await self._post(transport, prompt), self._endpoint, prompt)

    async def _post(self, transport: Transport, prompt: Sequence[ChatMessage]) -> Response:
        if transport.closed:
            raise ModelUnavailable(f"The model {self.name} was closed during a call.")
        url = f"{await self._base_url()}/chat/completions"
        try:
            return await transport.post(url, self._body(prompt))
        except Unreachable as cause:
            raise ModelUnavailable(
                f"The model {self.name} cannot be reached: {cause}. {self._endpoint.check_server}."
            ) from None

    def _body(self, prompt: Sequence[ChatMessage]) -> bytes:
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
        # "replace" is for lone surrogates, which servers refuse even when they are escaped.
        return json.dumps(body, ensure_ascii=False).encode("utf-8", "replace")


def _open_transport(endpoint: Endpoint) -> Transport:
    from memekin.models.transport import Transport

    try:
        return Transport(endpoint)
    except (ValueError, OSError):
        raise ModelError(
            f"No connection to the model {endpoint.name} can be set up. "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE in the environment."
        ) from None
