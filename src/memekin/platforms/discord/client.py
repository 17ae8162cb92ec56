"""discord.py's client, set up to try each request once and to fail in the runtime's terms."""

import asyncio
import contextlib
import io
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import aiohttp
import discord
from discord.http import Route
from yarl import URL

from memekin.config.accounts import AccountSettings
from memekin.core.clock import Clock
from memekin.core.errors import RetryLater, SendUncertain, ServerTrouble
from memekin.core.messages import Attachment, Room
from memekin.core.proxy import proxy_for
from memekin.platforms.common import ApiCall, PlatformClock
from memekin.platforms.discord.errors import DiscordFailure, refusal, unreachable
from memekin.platforms.discord.ids import WebhookKey, account_id, snowflake

REQUEST_SECONDS = 15.0
UPLOAD_SECONDS = 120.0
ORIGINAL = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"
"""The first response to a command."""

_PROXY_TIMEOUTS = (504, 524)
_SLOW_DOWN = "Discord asked this bot to slow down"

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class OutgoingMessage:
    body: Json
    file: Attachment | None = None
    once: bool = False
    """Its next try may come after Discord has forgotten its nonce, so any doubt is reported."""

    def adding(self, **fields: object) -> Self:
        return replace(self, body=self.body | fields)


class DiscordClient(discord.Client):
    """One bot's requests, and the library's cache of its servers.

    Every request, the library's own too, raises `RetryLater`, `RequestRefused` or `NeedsOwner`.
    """

    def __init__(self, settings: AccountSettings, clock: Clock) -> None:
        _quieten_library()
        self._wanted = discord.Intents(
            guilds=True,
            expressions=True,
            messages=True,
            message_content=True,
            polls=True,
            reactions=True,
            webhooks=True,
        )
        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(self._screen_response)
        trace.on_request_exception.append(self._screen_failure)
        super().__init__(
            intents=self._wanted, max_messages=None, max_ratelimit_timeout=30, http_trace=trace
        )
        self._token = settings.token.get_secret_value()
        self.account = account_id(self._token)
        self.handlers: dict[str, Callable[..., None]] = {}
        """What to call for each of the library's events."""
        self.time = PlatformClock(clock)
        self._clock = clock
        self._proxy: URL | None = None
        self._base = f"{settings.base_url.rstrip('/')}/api/v10" if settings.base_url else Route.BASE
        self._paused_until = clock.monotonic()
        self._opening = asyncio.Lock()
        self._is_open = False
        self._calls: list[ApiCall] | None = None
        # The library's base URL is one for the whole process, and `base_url` is one account's.
        self._library_request = self.http.request
        self.http.request = self._request  # type: ignore[method-assign]
        self._library_connect = self.http.ws_connect
        self.http.ws_connect = self._connect  # type: ignore[method-assign]

    @property
    def reads_content(self) -> bool:
        """Whether the bot has the message-content intent. Known once open."""
        return self._wanted.message_content

    @property
    def has_listened(self) -> bool:
        """If not, as on a cluster's worker, the cache is empty and no change is told."""
        return bool(self.handlers)

    @property
    def own_id(self) -> int:
        """The bot's user id. Known once open."""
        return self.user.id if self.user else 0

    def server_of(self, room: Room) -> discord.Guild | None:
        """From the cache."""
        return self.get_guild(snowflake(room.community)) if room.community else None

    def keep_calls(self) -> list[ApiCall]:
        """The list to which each request is added from now on."""
        self._calls = []
        return self._calls

    def forgo_content(self) -> None:
        self._wanted.message_content = False

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        """Call the handler at once: the library's task per event would be unbounded."""
        if handler := self.handlers.get(event):
            handler(*args)

    async def open(self) -> None:
        """Log in, unless that is done."""
        async with self._opening:
            if self._is_open:
                return
            self._proxy = proxy_for(URL(self._base))
            try:
                await self.login(self._token)
            except BaseException:
                await self.close()
                raise
            self._is_open = True
            flags = self.application.flags if self.application else discord.ApplicationFlags()
            self._wanted.message_content = (
                flags.gateway_message_content or flags.gateway_message_content_limited
            )

    async def close(self) -> None:
        """Drop the connections. `open` may follow."""
        self._is_open = False
        if waiting_for_servers := self._connection._ready_task:
            waiting_for_servers.cancel()
        await self.http.close()
        self.http.connector = discord.utils.MISSING

    async def call(
        self, method: str, path: str, body: object = None, query: Json | None = None, **ids: Any
    ) -> Any:
        """Make a request. `path` has a placeholder for each id, as in Discord's reference."""
        await self.open()
        options: Json = {} if body is None else {"json": body}
        return await self._request(Route(method, path, **ids), params=query, **options)

    async def ask_channel(self, channel: int) -> Any:
        return await self.call("GET", "/channels/{channel_id}", channel_id=channel)

    async def ask_member(self, guild: int, user: int) -> Any:
        """Unlike listing the members, asking for one takes no privileged intent."""
        path = "/guilds/{guild_id}/members/{user_id}"
        return await self.call("GET", path, guild_id=guild, user_id=user)

    async def post(self, channel: int, outgoing: OutgoingMessage) -> Json:
        """Post as the bot, and return the message."""
        route = Route("POST", "/channels/{channel_id}/messages", channel_id=channel)
        return await self._send(route, outgoing)

    async def execute(
        self, hook: WebhookKey, outgoing: OutgoingMessage, thread: int | None = None
    ) -> Json:
        """Post through a webhook, and return the message."""
        path = "/webhooks/{webhook_id}/{webhook_token}"
        route = Route("POST", path, webhook_id=hook.id, webhook_token=hook.token)
        return await self._send(route, outgoing, params={"wait": "true"} | in_thread(thread))

    async def edit_original(self, hook: WebhookKey, outgoing: OutgoingMessage) -> Json:
        """Replace the first response to a command, and return the message."""
        route = Route("PATCH", ORIGINAL, webhook_id=hook.id, webhook_token=hook.token)
        return await self._send(route, outgoing)

    async def _send(self, route: Route, outgoing: OutgoingMessage, **options: Any) -> Json:
        await self.open()
        options |= _payload(outgoing.body, outgoing.file)
        message: Json = await self._request(route, once=outgoing.once, **options)
        return message

    async def _connect(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        """The library has one proxy for every host, and NO_PROXY may name only some of them."""
        proxy = proxy_for(URL(url))
        self.http.proxy = str(proxy) if proxy else None
        try:
            return await self._library_connect(url, compress=compress)
        finally:
            self.http.proxy = None

    async def _request(self, route: Route, *, once: bool = False, **options: Any) -> Any:
        pause = self._paused_until - self._clock.monotonic()
        if pause > 0 and route.webhook_token is None:
            raise RetryLater(_SLOW_DOWN, pause)
        route.url = self._base + route.url.removeprefix(Route.BASE)
        try:
            return await self._try_once(route, **options)
        except DiscordFailure as error:
            raise (ServerTrouble if once else RetryLater)(str(error)) from None
        except SendUncertain as error:
            if once or route.webhook_token:
                raise
            # A bot's own message has a nonce, which makes it safe to send again for some minutes.
            raise RetryLater(str(error)) from None

    async def _try_once(self, route: Route, **options: Any) -> Any:
        # The limit is on the wire alone: the library may wait for a flood limit after a message
        # has gone out, and to give up then would send the message twice.
        timeout = aiohttp.ClientTimeout(
            total=UPLOAD_SECONDS if "form" in options else REQUEST_SECONDS
        )
        call = ApiCall(f"{route.method} {route.path}")
        if self._calls is not None:
            self._calls.append(call)
        try:
            call.result = await self._library_request(
                route, timeout=timeout, proxy=self._proxy, trace_request_ctx=call, **options
            )
        except discord.RateLimited as error:
            call.status = 429
            raise RetryLater(_SLOW_DOWN, error.retry_after) from None
        except discord.HTTPException as error:
            call.status, call.code, call.error = error.status, error.code, error.text
            raise refusal(error) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise unreachable(error) from None
        return call.result

    async def _screen_response(
        self, _session: object, context: Any, trace: aiohttp.TraceRequestEndParams
    ) -> None:
        """Raise passing failures before the library sees them.

        It would retry up to five times, and a webhook has no nonce to keep that from duplicating.
        """
        response = trace.response
        self.time.note(response.headers)
        if call := context.trace_request_ctx:
            call.status = response.status
        from_api = response.headers.get("Content-Type") == "application/json"
        if response.status in (101, 204):
            return
        if from_api and response.status < 500 and response.status not in (408, 429):
            return
        async with response:
            if response.status != 429:
                kind = SendUncertain if response.status in _PROXY_TIMEOUTS else DiscordFailure
                raise kind(f"Discord is in trouble (HTTP {response.status})")
            body = await response.json() if from_api else {}
        after = body.get("retry_after")
        with contextlib.suppress(KeyError, ValueError):
            after = after or float(response.headers["Retry-After"])
        if after and (body.get("global") or not from_api):
            self._paused_until = self._clock.monotonic() + after
        raise RetryLater(_SLOW_DOWN, after)

    async def _screen_failure(
        self, _session: object, _context: object, trace: aiohttp.TraceRequestExceptionParams
    ) -> None:
        """On macOS and Windows the library also retries when a connection is reset."""
        if isinstance(trace.exception, aiohttp.ClientOSError):
            raise unreachable(trace.exception) from None


def in_thread(thread: int | None) -> Json:
    """The query that points a webhook at a thread of its channel."""
    return {"thread_id": str(thread)} if thread else {}


def _payload(body: Json, file: Attachment | None) -> Json:
    """A message as the options of the library's `request`."""
    if file is None:
        return {"json": body}
    listed = {"attachments": [{"id": "0", "filename": file.name}]} | body
    upload = {"name": "files[0]", "value": io.BytesIO(file.data), "filename": file.name}
    if file.name.endswith(".ogg"):  # a voice message must say that it is sound
        upload["content_type"] = "audio/ogg"
    return {"form": [{"name": "payload_json", "value": json.dumps(listed)}, upload]}


def _quieten_library() -> None:
    """Its debug log holds webhook tokens and members' text, and it warns of voice, unused here."""
    logging.getLogger("discord").setLevel(logging.WARNING)
    discord.VoiceClient.warn_nacl = False
    discord.VoiceClient.warn_dave = False
