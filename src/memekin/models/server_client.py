"""The one path to every model server: bounded in time, in tries and in calls at once."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from memekin.core.clock import Clock, backoff
from memekin.core.errors import ModelError, ModelUnavailable
from memekin.models.answers import Response, Unreachable
from memekin.models.endpoints import Endpoint
from memekin.models.startup import Startup

if TYPE_CHECKING:
    from memekin.models.transport import Transport

T = TypeVar("T")

log = logging.getLogger(__name__)

TRIES = 3
LONGEST_RETRY_AFTER_SECONDS = 5


class ServerClient:
    """What a chat model and an embedder on an OpenAI-compatible server have in common."""

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self._endpoint = endpoint
        self._clock = clock
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._transport = Startup(lambda: asyncio.to_thread(_open_transport, endpoint))

    @property
    def name(self) -> str:
        return self._endpoint.name

    async def start(self) -> None:
        await self._transport.result()

    async def close(self) -> None:
        if transport := await self._transport.reset():
            await transport.close()

    async def _base_url(self) -> str:
        """Asked before every try, because a local server moves when it is restarted."""
        return self._endpoint.base_url

    async def _call(
        self, route: str, body: Mapping[str, object], read: Callable[[Response], Awaitable[T]]
    ) -> T:
        """What `read` makes of the answer. It raises `ModelUnavailable` to ask for another try."""
        await self.start()
        transport = await self._transport.result()
        # "replace" is for lone surrogates, which servers refuse even when they are escaped.
        encoded = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace")
        try:
            async with self._slots, asyncio.timeout(self._endpoint.timeout):
                return await self._retrying(lambda: self._post(transport, route, encoded), read)
        except TimeoutError:
            raise ModelUnavailable(
                f"The model {self.name} gave no answer within {self._endpoint.timeout:g} s. "
                "If it is only slow, raise `timeout`."
            ) from None

    async def _retrying(
        self, post: Callable[[], Awaitable[Response]], read: Callable[[Response], Awaitable[T]]
    ) -> T:
        waits = backoff(0.5, 2)
        for _ in range(TRIES - 1):
            response = None
            try:
                response = await post()
                return await read(response)
            except ModelUnavailable as error:
                error.after = asked = response.retry_after if response else None
                if asked and asked > LONGEST_RETRY_AFTER_SECONDS:
                    raise
                log.debug("Trying again: %s", error)
                await self._clock.sleep(asked or next(waits))
        return await read(await post())

    async def _post(self, transport: Transport, route: str, body: bytes) -> Response:
        if transport.closed:
            raise ModelUnavailable(f"The model {self.name} was closed during a call.")
        url = f"{await self._base_url()}/{route}"
        try:
            return await transport.post(url, body)
        except Unreachable as cause:
            raise ModelUnavailable(
                f"The model {self.name} cannot be reached: {cause}. {self._endpoint.check_server}."
            ) from None


def _open_transport(endpoint: Endpoint) -> Transport:
    from memekin.models.transport import Transport

    try:
        return Transport(endpoint)
    except (ValueError, OSError):
        raise ModelError(
            f"No connection to the model {endpoint.name} can be set up. "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE in the environment."
        ) from None
