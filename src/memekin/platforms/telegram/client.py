"""A bot's connection to Telegram, and its errors in the runtime's terms."""

import contextlib
import io
import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from typing import Any, Literal, Self
from urllib.parse import quote

import aiohttp
import telegram
from telegram.error import (
    BadRequest,
    ChatMigrated,
    Conflict,
    Forbidden,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
)
from telegram.request import BaseRequest, RequestData
from yarl import URL

from memekin.core.errors import (
    NeedsOwner,
    PlatformError,
    RetryLater,
    RoomGone,
    SendRefused,
    SendUncertain,
    ServerTrouble,
)
from memekin.core.messages import Attachment
from memekin.core.proxy import http_url, proxy_for
from memekin.core.text import redacted
from memekin.platforms.common import ApiCall, PlatformClock
from memekin.platforms.download import download
from memekin.platforms.telegram.ids import BASIC_GROUP, SUPERGROUP, ChatAddress

# Generous, because a send that times out may have been delivered and will be repeated.
ANSWER_SECONDS = 20.0
_FORM = "application/x-www-form-urlencoded"
PAGE_SIZE = 100
UPLOAD_SECONDS = 120.0
ASK_SECONDS = 5.0
"""Short, because polling waits for some of these calls."""
MALFORMED = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)
"""What the library raises on JSON that is not as it expects. A date out of range is an OSError."""
NOT_STARTED = "A bot cannot write first on Telegram: they must open its chat and tap Start."
Json = dict[str, Any]
FileKind = Literal["document", "photo", "animation", "voice"]
_UPDATES = (
    *("message", "edited_message", "my_chat_member", "callback_query"),
    *("message_reaction", "message_reaction_count", "poll_answer"),
)
_GONE = re.compile(
    "chat not found|thread not found|topic_deleted|was kicked|was blocked|not a member"
    "|chat was deleted|is deactivated|channel_private",
    re.IGNORECASE,
)
_TELEGRAM = "https://api.telegram.org/bot"
# Enough for 50 chats to send and show typing at once. Polling has a pool of its own.
_CONNECTIONS = 100
# Blotting out anything shorter would hit ordinary words.
_SHORTEST_SECRET = 8


@dataclass(frozen=True, slots=True)
class GroupUpgrade:
    """A basic group has become a supergroup."""

    old: ChatAddress
    new: ChatAddress

    @classmethod
    def of(cls, account: str, old_chat: int, new_chat: int) -> Self:
        return cls(
            ChatAddress(account, BASIC_GROUP, old_chat), ChatAddress(account, SUPERGROUP, new_chat)
        )


class BadAddress(TelegramError):
    """The API server's address, or the proxy's, can never work."""


class Unanswered(NetworkError):
    """The request may have been carried out."""


class ServerFailure(NetworkError):
    """The server answered with a 5xx."""


class AiohttpTransport(BaseRequest):
    """A pool of connections that opens on first use, and again after `shutdown`.

    The library's own, httpx, spends several times the CPU, and logs URLs, which hold the token.
    """

    def __init__(self, connections: int, time: PlatformClock) -> None:
        self._time = time
        self._connections = connections
        self._session: aiohttp.ClientSession | None = None
        self.calls: list[ApiCall] | None = None

    @property
    def read_timeout(self) -> float:
        return ANSWER_SECONDS

    async def initialize(self) -> None:
        """The pool waits for the first request, whose address decides the proxy."""

    async def shutdown(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        """Make one request, all of which has `read_timeout` seconds."""
        seconds = read_timeout if isinstance(read_timeout, float | int) else self.read_timeout
        self._session = self._session or self._open(url)
        call = None
        if self.calls is not None:
            self.calls.append(call := ApiCall(url.rpartition("/")[2]))
        # The text of most of aiohttp's errors holds the URL or the proxy's password.
        try:
            async with self._session.request(
                method,
                url,
                data=_body(request_data),
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(
                    total=seconds, sock_connect=min(seconds, ANSWER_SECONDS) / 2
                ),
            ) as response:
                self._time.note(response.headers)
                body = await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else "cannot connect"
            raise NetworkError(str(cause)) from None
        except TimeoutError:
            raise Unanswered(f"no answer in {seconds:g} s") from None
        except aiohttp.ClientHttpProxyError as error:
            raise NetworkError(f"the proxy answered {error.status}") from None
        except aiohttp.ClientError as error:
            raise Unanswered(f"the connection failed ({type(error).__name__})") from None
        if call:
            _note_answer(call, response.status, body)
        if response.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise BadRequest("the file is too large")
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise ServerFailure(f"it answered {response.status}")
        # The library would quote a gateway's error page whole, and such pages echo the URL.
        return response.status, body if response.status < 300 or body.startswith(b"{") else b"{}"

    async def fetch_picture(self, url: str) -> bytes:
        """Raises `PlatformError`."""
        self._session = self._session or self._open(url)
        return await download(self._session, URL(url, encoded=True))

    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        """As the library's own, which logs whatever it cannot parse."""
        try:
            answer = json.loads(payload.decode(errors="replace"))
        except ValueError:
            raise Unanswered("the answer is not JSON") from None
        return answer if isinstance(answer, dict) else {"result": answer}

    def _open(self, url: str) -> aiohttp.ClientSession:
        server = http_url(url)
        if server is None:
            raise BadAddress(
                "The Telegram bot cannot use base_url as it is written. "
                "End it with /bot, as in http://127.0.0.1:8081/bot."
            )
        try:
            proxy = proxy_for(server)
        except NeedsOwner as error:  # the library lets only its own errors through
            raise BadAddress(str(error)) from None
        return aiohttp.ClientSession(
            proxy=proxy,
            connector=aiohttp.TCPConnector(limit=self._connections),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": self.USER_AGENT},
        )


def _note_answer(call: ApiCall, status: int, body: bytes) -> None:
    call.status = status
    with contextlib.suppress(Unanswered):
        answer = AiohttpTransport.parse_json_payload(body)
        call.result, call.error = answer.get("result"), str(answer.get("description", ""))


def _body(request: RequestData | None) -> aiohttp.Payload | aiohttp.FormData:
    if request is None or not request.contains_files:
        encoded = request.url_encoded_parameters().encode() if request else b""
        return aiohttp.BytesPayload(encoded, content_type=_FORM)
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, content, kind) in request.multipart_data.items():
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        form.add_field(field, stream, filename=name, content_type=kind)
    return form


class Bot(telegram.Bot):
    # The library's own logger gets the token and members' text at DEBUG. This one is attached
    # to nothing, and other bots in the process keep theirs.
    _LOGGER = logging.Logger("memekin.unheard", logging.CRITICAL + 1)

    async def get_raw_updates(self, offset: int | None, wait: int) -> list[Any]:
        """As `get_updates`, which fails on the whole page if it cannot parse one update."""
        page = await self._post(
            "getUpdates",
            {"offset": offset, "limit": PAGE_SIZE, "timeout": wait, "allowed_updates": _UPDATES},
            read_timeout=wait + ANSWER_SECONDS,
        )
        if not isinstance(page, list):
            raise TypeError("getUpdates must return a list")
        return page

    async def send_text(self, **params: object) -> int:
        """As `send_message`, which fails after delivery if it cannot parse the replied-to message.

        Returns the message's number.
        """
        return int((await self._post("sendMessage", params))["message_id"])

    async def send_native_poll(self, **params: object) -> str:
        """As `send_poll`, with the answer unparsed. Returns the poll's id."""
        try:
            return str((await self._post("sendPoll", params))["poll"]["id"])
        except InvalidToken:
            raise BadRequest("the API server does not take polls from this bot") from None

    async def show_typing(self, **chat: object) -> None:
        await self._post("sendChatAction", {**chat, "action": "typing"})

    async def send_file(self, kind: FileKind, file: Attachment, **params: object) -> int:
        """As `send_text`, for a file of any kind."""
        params[kind] = telegram.InputFile(file.data, file.name)
        sent = await self._about_files(f"send{kind.title()}", params, UPLOAD_SECONDS)
        return int(sent["message_id"])

    async def find_file(self, file_id: str) -> dict[str, Any]:
        """As `get_file`, which puts the token into the path, and looks for that on this disk."""
        return dict(await self._about_files("getFile", {"file_id": file_id}))

    async def find_custom_emoji(self, emoji_id: str) -> list[Json]:
        params = {"custom_emoji_ids": [emoji_id]}
        return list(await self._about_files("getCustomEmojiStickers", params))

    async def ask(self, method: str, **params: object) -> Any:
        """A small call that a server need not know, with its answer unparsed."""
        try:
            return await self._post(method, params, read_timeout=ASK_SECONDS)
        except InvalidToken as error:
            if "unauthorized" in error.message.lower():
                raise
            raise BadRequest(f"the API server does not know {method}") from None

    async def ask_about(self, method: str, chat: int | str, **params: object) -> Any:
        """The same about a chat, or about the supergroup that it has become."""
        try:
            return await self.ask(method, chat_id=chat, **params)
        except ChatMigrated as migrated:
            return await self.ask(method, chat_id=migrated.new_chat_id, **params)

    async def _about_files(
        self, method: str, params: dict[str, Any], seconds: float | None = None
    ) -> Any:
        try:
            return await self._post(method, params, read_timeout=seconds)
        except InvalidToken:
            # A server without this method answers as to a bad token, which polling would report.
            raise BadRequest("the API server does not take files from this bot") from None


class TelegramClient:
    """One token's connection to the Bot API."""

    def __init__(self, token: str, base_url: str | None, time: PlatformClock) -> None:
        self.time = time
        self._token = token
        self._base_url = base_url
        self.username = ""
        """Known after `identify`."""
        self._pools = AiohttpTransport(_CONNECTIONS, time), AiohttpTransport(1, time)
        self.bot = Bot(
            token=quote(token, safe=":"),
            base_url=base_url or _TELEGRAM,
            request=self._pools[0],
            get_updates_request=self._pools[1],
        )

    @contextlib.contextmanager
    def errors(self, refusal: type[PlatformError] = RetryLater) -> Iterator[None]:
        """Turn what a call raises into a `PlatformError`; a 400 or a 403 into `refusal`."""
        # Chaining would put the library's text, which may hold the token, into tracebacks.
        try:
            yield
        except TelegramError as error:
            raise self._translated(error, refusal) from None
        except MALFORMED:
            raise SendUncertain("Telegram's answer is not what the Bot API specifies.") from None

    def keep_calls(self) -> list[ApiCall]:
        """The list to which each request but a poll for updates is added from now on."""
        calls: list[ApiCall] = []
        self._pools[0].calls = calls
        return calls

    async def download(self, path: str) -> bytes:
        """A picture that `find_file` has named. Raises `PlatformError`."""
        server, _, token = self.bot.base_url.rpartition("/bot")
        url = f"{server}/file/bot{token}/{quote(path.lstrip('/'))}"
        return await self._pools[0].fetch_picture(url)

    async def close(self) -> None:
        for pool in self._pools:
            await pool.shutdown()

    async def identify(self) -> telegram.User:
        with self.errors():
            me = await self.bot.get_me()
        self.username = me.username or ""
        return me

    def _translated(self, error: TelegramError, refusal: type[PlatformError]) -> PlatformError:
        secret = self._token.rpartition(":")[2]
        secrets = [secret if len(secret) >= _SHORTEST_SECRET else self._token]
        cause = redacted(error.message, secrets, "[token]").rstrip(".")
        match error:
            case RetryAfter(retry_after=wait):
                seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
                return RetryLater(f"Telegram's flood limit asks to wait {seconds:g} s.", seconds)
            case InvalidToken():
                also = ", and check that base_url ends in /bot" if self._base_url else ""
                return NeedsOwner(
                    f"Telegram rejected the token ({cause}). Send /token to @BotFather and put "
                    f"the whole token in .env{also}."
                )
            case BadAddress():
                return NeedsOwner(error.message)
            case Conflict():
                return RetryLater(
                    "Another program uses the token of this Telegram bot, which can serve only "
                    "one. Stop that program, or send /revoke to @BotFather for a new token."
                )
            case Forbidden() if refusal is SendRefused and "initiate conversation" in cause:
                return RoomGone(NOT_STARTED)
            case BadRequest() | Forbidden() if refusal is SendRefused and _GONE.search(cause):
                return RoomGone(f"Telegram refused: {cause}.")
            case BadRequest() | Forbidden():
                return refusal(f"Telegram refused: {cause}.")
            case ServerFailure():
                return ServerTrouble(f"Telegram is not available: {cause}.")
            case Unanswered():
                return SendUncertain(f"Telegram is not available: {cause}.")
            case _:
                return RetryLater(f"Telegram is not available: {cause}.")
