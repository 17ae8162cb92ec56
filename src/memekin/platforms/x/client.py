"""tweepy's v2 client, with Memekin's errors and no retries. Importing this loads tweepy."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import aiohttp
from tweepy.asynchronous import AsyncClient
from yarl import URL

from memekin.core.clock import Clock
from memekin.core.errors import RetryLater, SendUncertain
from memekin.core.settings import AccountSettings
from memekin.platforms.x.errors import refusal

HOME = "https://api.twitter.com"
"""tweepy signs each call for this address, wherever it then goes."""
CALL_SECONDS = 60.0
CONNECT_SECONDS = 15.0


@dataclass(frozen=True, slots=True)
class Answer:
    body: dict[str, Any]
    headers: Mapping[str, str]


class Client:
    def __init__(self, settings: AccountSettings, clock: Clock) -> None:
        # At DEBUG, these log keys and what members wrote.
        for name in ("tweepy.asynchronous.client", "oauthlib"):
            logger = logging.getLogger(name)
            logger.setLevel(max(logger.level, logging.INFO))
        self._tweepy = AsyncClient(
            consumer_key=settings.api_key.get_secret_value(),
            consumer_secret=settings.api_secret.get_secret_value(),
            access_token=settings.access_token.get_secret_value(),
            access_token_secret=settings.access_token_secret.get_secret_value(),
        )
        self._transport = self._tweepy.session = _Transport(settings.base_url or HOME, clock)

    async def call(
        self, method: str, route: str, query: Mapping[str, str], body: dict[str, Any] | None
    ) -> Answer:
        """Raises `PlatformError`. After any but `SendUncertain`, the call has had no effect."""
        try:
            response = await self._tweepy.request(method, route, query, body, user_auth=True)
            answer = await _json(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise RetryLater(f"X cannot be reached ({type(error).__name__}).") from None
        except (aiohttp.ClientError, OSError) as error:
            raise SendUncertain(f"X gave no answer ({type(error).__name__}).") from None
        if not isinstance(answer, dict):
            raise SendUncertain("X's answer cannot be read.")
        return Answer(answer, response.headers)

    async def close(self) -> None:
        await self._transport.close()


class _Transport:
    """Stands for tweepy's session, which has no time limit and no choice of server.

    It also raises the refusals, since tweepy trips over any that is not JSON.
    """

    def __init__(self, base_url: str, clock: Clock) -> None:
        self._base_url = base_url.rstrip("/").removesuffix("/2")
        self._clock = clock
        self._session: aiohttp.ClientSession | None = None

    @asynccontextmanager
    async def request(
        self, method: str, url: URL, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        # A kept connection that X has closed meanwhile would make a post's fate unknown.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True),
            timeout=aiohttp.ClientTimeout(total=CALL_SECONDS, connect=CONNECT_SECONDS),
        )
        url = URL(self._base_url + url.raw_path_qs, encoded=True)
        async with self._session.request(method, url, allow_redirects=False, **options) as response:
            if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise SendUncertain(f"X has a fault of its own (HTTP {response.status}).")
            if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                body = await _json(response)
                raise refusal(response.status, body, response.headers, self._clock.now())
            yield response

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None


async def _json(response: aiohttp.ClientResponse) -> Any:
    try:
        return await response.json(content_type=None)
    except ValueError:
        return None
