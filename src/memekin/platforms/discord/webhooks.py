"""One webhook in each channel, through which every character speaks, and their avatars."""

import asyncio
import contextlib
import hashlib
import io
import logging
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from memekin.core.clock import Clock
from memekin.core.errors import PlatformError
from memekin.core.messages import Room
from memekin.core.tasks import Tasks
from memekin.core.text import data_url
from memekin.platforms.discord.client import DiscordClient, Json, OutgoingMessage, in_thread
from memekin.platforms.discord.errors import ErrorCode, RequestRefused
from memekin.platforms.discord.ids import RoomAddress, WebhookKey

EMOJI_PIXELS = 128
PATIENCE = timedelta(seconds=2)
MAX_PICTURES = 500
TRY_AGAIN_SECONDS = 10 * 60
EMOJIS = "/applications/{application_id}/emojis"
_Version = tuple[int, int, int] | None
"""What changes when a file is edited or replaced. None for one that cannot be read."""
MAX_CHANNELS = 2000
NAME = "Memekin"
ASK_AGAIN_SECONDS = 5 * 60
WEBHOOKS = "/channels/{channel_id}/webhooks"
_SENT = "/webhooks/{webhook_id}/{webhook_token}/messages/{message_id}"

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Upload:
    task: asyncio.Task[str | None]
    began: float
    version: _Version

    @property
    def url(self) -> str | None:
        return self.task.result() if self.task.done() and not self.task.cancelled() else None


class AvatarUploads:
    """A webhook takes an avatar only by URL, and the owner has no web host. So each picture is
    uploaded once as an emoji of the application, which Discord serves to anyone.
    """

    def __init__(self, client: DiscordClient, background: Tasks, clock: Clock) -> None:
        self._client = client
        self._background = background
        self._clock = clock
        self._uploads: LRUCache[Path, _Upload] = LRUCache(MAX_PICTURES)
        self._one_at_a_time = asyncio.Lock()

    async def url(self, picture: Path, *, patient: bool = False) -> str | None:
        """The picture's URL. None if its upload failed, or is slow and that is not waited for."""
        version = await asyncio.to_thread(_version, picture)
        now = self._clock.monotonic()
        upload = self._uploads.get(picture)
        if (
            upload is None
            or upload.version != version
            or (upload.url is None and now - upload.began > TRY_AGAIN_SECONDS)
        ):
            upload = _Upload(self._background.start(self._upload(picture)), now, version)
            self._uploads[picture] = upload
        if patient:
            await upload.task
        elif not upload.task.done():
            patience = upload.began + PATIENCE.total_seconds() - now
            await asyncio.wait([upload.task], timeout=max(patience, 0))
        return upload.url

    async def _upload(self, picture: Path) -> str | None:
        try:
            png = await asyncio.to_thread(_as_emoji, picture)
            async with self._one_at_a_time:
                return f"https://cdn.discordapp.com/emojis/{await self._emoji_id(png)}.png"
        except (OSError, PlatformError) as error:
            log.warning("%s cannot be used as an avatar for now. %s", picture.name, error)
            return None

    async def _emoji_id(self, png: bytes) -> str:
        name = _named(png)
        application = self._client.application_id or 0
        listed = await self._client.call("GET", EMOJIS, application_id=application)
        emoji = next((emoji for emoji in listed["items"] if emoji["name"] == name), None)
        if emoji is None:
            body = {
                "name": name,
                "image": data_url(png, "image/png"),
            }
            emoji = await self._client.call("POST", EMOJIS, body, application_id=application)
        return str(emoji["id"])


def emoji_name(picture: Path) -> str:
    """That of the emoji as which it is uploaded. Raises `OSError`."""
    return _named(_as_emoji(picture))


def _named(png: bytes) -> str:
    """For its content, so that a restart finds it and a new picture does not."""
    return f"memekin_{hashlib.sha256(png).hexdigest()[:16]}"


def _version(picture: Path) -> _Version:
    try:
        status = picture.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _as_emoji(picture: Path) -> bytes:
    """The middle square of a picture, as a PNG far below Discord's 256 KiB. Raises `OSError`."""
    from PIL import Image, ImageOps

    try:
        with Image.open(picture) as image:
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (Image.DecompressionBombError, SyntaxError, ValueError) as error:
        raise OSError(error) from error
    png = io.BytesIO()
    ImageOps.fit(upright, (EMOJI_PIXELS, EMOJI_PIXELS)).save(png, "PNG")
    return png.getvalue()


@dataclass(frozen=True, slots=True)
class _KnownWebhook:
    hook: WebhookKey | None
    """None if Discord refused to give one."""
    community: str | None
    asked: float


class ChannelWebhooks:
    def __init__(self, client: DiscordClient, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._entries: LRUCache[int, _KnownWebhook] = LRUCache(MAX_CHANNELS)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def post(self, room: Room, outgoing: OutgoingMessage) -> Json | None:
        """Post a message and return it, or return None if no webhook here will take it."""
        address = RoomAddress.of(room)
        for _ in range(2):
            if (hook := await self._hook(address.channel, room.community)) is None:
                break
            try:
                return await self._client.execute(hook, outgoing, address.thread)
            except RequestRefused as error:
                if error.code == ErrorCode.INVALID_BODY:
                    log.warning("A character speaks under the bot's name instead. %s", error)
                    break
                if error.code not in (ErrorCode.UNKNOWN_WEBHOOK, ErrorCode.INVALID_WEBHOOK_TOKEN):
                    raise
                self._entries.pop(address.channel, None)
        return None

    async def delete(self, address: RoomAddress, message: int) -> bool:
        """False if none of the channel's present webhooks sent the message."""
        listed = await self._client.call("GET", WEBHOOKS, channel_id=address.channel)
        for hook in filter(self._is_ours, listed):
            ids = {"webhook_id": hook["id"], "webhook_token": hook["token"], "message_id": message}
            with contextlib.suppress(RequestRefused):
                await self._client.call("DELETE", _SENT, query=in_thread(address.thread), **ids)
                return True
        return False

    def forget(self, community: str | None = None) -> None:
        """Look again before the next post, in one server or in all.

        An admin can move a webhook to another channel, and replies must not follow it there.
        """
        for channel, entry in list(self._entries.items()):
            if community in (None, entry.community):
                del self._entries[channel]

    async def _hook(self, channel: int, community: str | None) -> WebhookKey | None:
        # A channel's threads send side by side, and each would make a webhook.
        async with self._locks.setdefault(channel, asyncio.Lock()):
            now = self._clock.monotonic()
            entry = self._entries.get(channel)
            if entry and entry.hook and not self._client.has_listened:
                entry = None  # nothing would tell of its being moved to another channel
            if entry is None or (entry.hook is None and now - entry.asked > ASK_AGAIN_SECONDS):
                entry = _KnownWebhook(await self._find_or_make(channel), community, now)
                self._entries[channel] = entry
            return entry.hook

    async def _find_or_make(self, channel: int) -> WebhookKey | None:
        try:
            listed = await self._client.call("GET", WEBHOOKS, channel_id=channel)
            ours = next(filter(self._is_ours, listed), None) or await self._client.call(
                "POST", WEBHOOKS, {"name": NAME}, channel_id=channel
            )
        except RequestRefused as error:
            log.warning("Characters speak under the bot's name in channel %s. %s", channel, error)
            return None
        return WebhookKey(int(ours["id"]), ours["token"])

    def _is_ours(self, webhook: Json) -> bool:
        return "token" in webhook and webhook.get("application_id") == str(
            self._client.application_id
        )
