"""Finding a message's pictures and fetching them. Of a link, only Discord's own copy is named."""

import asyncio
import contextlib
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal, Self
from urllib.parse import unquote

import aiohttp
import discord
from yarl import URL

from memekin.core.clock import Clock
from memekin.core.errors import PlatformError, RetryLater
from memekin.core.messages import Picture, Recording
from memekin.core.proxy import proxy_for
from memekin.platforms.common import MALFORMED, MOST_PICTURES, is_picture, label
from memekin.platforms.discord.client import DiscordClient
from memekin.platforms.discord.text import CODE, EMOJI_TAG
from memekin.platforms.download import FETCH_SECONDS, PictureGone, download

CDN = "https://cdn.discordapp.com"
MEDIA = "https://media.discordapp.net"
# Discord previews no link in code or in angle brackets, and a masked one is a part of the words.
_LINK = re.compile(
    rf"{CODE}|(?<!<)(?<!\]\()(?P<link>https?://(?P<host>[^\s/<>|]+)(?P<path>[^\s?#<>|]*?)"
    r"(?:[?#][^\s<>|]*?)?)(?=[.,:;!)\]\"']{0,5}(?:[\s<>|]|$))[ \t]*"
)
_GIF_PAGE = re.compile(
    r"(?:www\.)?(?:tenor\.com/(?:[\w-]+/)?view|(?:giphy|klipy)\.com/(?:gifs|stickers))"
    r"/(?P<slug>[^/]+)/?"
)
_SLUG_ID = re.compile(r"(?:^|-)(?:gif-)?(?:[0-9]+|(?=\w*[A-Z0-9])[A-Za-z0-9]{10,})$")
PREVIEW_WAITS = (0.5, 1.0, 1.5)
"""In seconds, between looks at a message whose link has no preview yet."""
_OWN_HOST = re.compile(r"cdn\.discordapp\.com|(?:media|images-ext-[0-9]+)\.discordapp\.net")
Body = discord.Message | discord.MessageSnapshot
"""A message, or the one that it forwards."""


@dataclass(frozen=True, slots=True)
class PictureSource:
    """Where a picture is. As text, it is the picture's `ref`."""

    channel: int
    message: int
    slot: str
    """Tells it from the message's other pictures when the message is fetched again."""
    url: str = ""
    """Empty for a link that Discord has not previewed yet."""

    @classmethod
    def of(cls, file: Picture | Recording) -> Self:
        channel, message, slot, url = file.ref.split(" ", 3)
        return cls(int(channel), int(message), slot, url)

    def __str__(self) -> str:
        return f"{self.channel} {self.message} {self.slot} {self.url}"


def bodies_of(raw: discord.Message) -> list[Body]:
    return [raw, *raw.message_snapshots]


def pictures_in(raw: discord.Message) -> tuple[Picture, ...]:
    """The most telling first."""
    return all_pictures_in(raw)[:MOST_PICTURES]


def all_pictures_in(raw: discord.Message) -> tuple[Picture, ...]:
    found: dict[str, Picture] = {}
    for body in bodies_of(raw):
        for find in (_attachments, _embeds, _galleries, _links, _stickers, _emoji):
            for picture in find(raw, body):
                found.setdefault(PictureSource.of(picture).slot, picture)
    return tuple(found.values())


def components_in(body: Body) -> Iterator[Mapping[str, Any]]:
    """Every component, in the order in which they are shown."""

    def within(data: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
        yield data
        for inner in (*data.get("components", ()), data.get("accessory")):
            yield from within(inner) if inner else ()

    for component in _components(body):
        yield from within(component.to_dict())


def _components(body: Body) -> list[Any]:
    """The library leaves the attribute unset where Discord leaves the field out."""
    return list(getattr(body, "components", ()))


def awaits_preview(raw: discord.Message) -> bool:
    """Whether a member's link to a page has no preview yet."""
    if "://" not in raw.content or raw.embeds or raw.flags.suppress_embeds or raw.author.bot:
        return False
    text = without_links(raw.content, raw)
    return not text.startswith("/") and any(parts["link"] for parts in _LINK.finditer(text))


def without_links(text: str, raw: discord.Message) -> str:
    """The text without the links that stand for pictures. A command keeps its argument."""
    if "://" not in text or text.startswith("/"):
        return text
    slots = {PictureSource.of(picture).slot for picture in pictures_in(raw)}
    return _LINK.sub(lambda m: "" if m["link"] and _slot(m["link"]) in slots else m[0], text)


def _picture(
    raw: discord.Message,
    slot: object,
    url: str,
    kind: Literal["picture", "GIF", "sticker", "custom emoji"],
    name: str | None,
) -> Picture:
    return Picture(str(PictureSource(raw.channel.id, raw.id, str(slot), url)), kind, label(name))


def _attachments(raw: discord.Message, body: Body) -> Iterator[Picture]:
    for file in body.attachments:
        if is_picture(file.filename, file.content_type):
            moves = file.content_type == "image/gif" or _is_gif(file.filename)
            yield _picture(raw, file.id, file.url, "GIF" if moves else "picture", file.description)


def pictures_given(interaction: discord.Interaction) -> tuple[Picture, ...]:
    """Those attached to a slash command."""
    data: Any = interaction.data or {}
    where = interaction.channel_id or 0, interaction.id
    return tuple(
        Picture(str(PictureSource(*where, id_, file["url"])))
        for id_, file in data.get("resolved", {}).get("attachments", {}).items()
        if is_picture(file["filename"], file.get("content_type"))
    )


def _galleries(raw: discord.Message, body: Body) -> Iterator[Picture]:
    """The library's dictionaries leave out where Discord keeps its copy."""
    waiting: list[Any] = _components(body)
    for each in waiting:
        waiting += [*getattr(each, "children", ()), *getattr(each, "items", ())]
        waiting += filter(None, [getattr(each, "accessory", None)])
        media = getattr(each, "media", None)
        if media and media.proxy_url and is_picture(media.url.split("?")[0], media.content_type):
            name = getattr(each, "description", None)
            yield _picture(raw, _slot(media.url), media.proxy_url, "picture", name)


def _embeds(raw: discord.Message, body: Body) -> Iterator[Picture]:
    """A GIF site's embed is a video, whose thumbnail is a still. A page's preview is no picture."""
    for embed in body.embeds:
        if embed.type not in ("gifv", "image", "rich"):
            continue
        media = embed.image if embed.image or embed.type == "rich" else embed.thumbnail
        if not media.proxy_url:
            continue
        # A card's link says more than its picture does, and so stays in the text.
        link = (media.url or "") if embed.type == "rich" else _previewed(embed, body)
        parts = _LINK.match(link)
        moves = embed.type == "gifv" or bool(parts and _is_gif(parts["path"] or ""))
        name = (parts and _gif_name(parts)) or embed.title
        yield _picture(raw, _slot(link), media.proxy_url, "GIF" if moves else "picture", name)


def _links(raw: discord.Message, body: Body) -> Iterator[Picture]:
    """A message often arrives before the previews of its links."""
    if "://" not in body.content or body.flags.suppress_embeds:
        return
    previewed = {_slot(_previewed(embed, body)) for embed in body.embeds}
    for parts in _LINK.finditer(body.content):
        if not parts["link"] or _slot(parts["link"]) in previewed:
            continue
        name = _gif_name(parts)
        if name is not None or is_picture(parts["path"]):
            moves = name is not None or _is_gif(parts["path"])
            yield _picture(raw, _slot(parts["link"]), "", "GIF" if moves else "picture", name)


def _stickers(raw: discord.Message, body: Body) -> Iterator[Picture]:
    for sticker in body.stickers:
        if sticker.format is discord.StickerFormatType.gif:
            url = f"{MEDIA}/stickers/{sticker.id}.gif"
        elif sticker.format is not discord.StickerFormatType.lottie:
            url = f"{CDN}/stickers/{sticker.id}.png"
        else:
            continue
        yield _picture(raw, f"sticker{sticker.id}", url, "sticker", sticker.name)


def _emoji(raw: discord.Message, body: Body) -> Iterator[Picture]:
    for tag in EMOJI_TAG.finditer(re.sub(CODE, " ", body.content)):
        # One that was uploaded as WebP or AVIF is served only as WebP, and so is every other.
        url = f"{CDN}/emojis/{tag['id']}.webp"
        yield _picture(raw, f"emoji{tag['id']}", url, "custom emoji", tag["name"])


def _previewed(embed: discord.Embed, body: Body) -> str:
    """The link that an embed previews. Its own URL may be where that link redirects."""
    links = [parts["link"] for parts in _LINK.finditer(body.content) if parts["link"]]
    if len(links) == len(body.embeds) == 1:
        return links[0]
    return embed.url or embed.thumbnail.url or ""


def _slot(link: str) -> str:
    """Discord may rewrite a link's query, as when it signs one of its own afresh."""
    bare = unquote(re.split(r"[?#]", link)[0]).rstrip("/")
    return hashlib.sha256(bare.encode(errors="replace")).hexdigest()[:16]


def _is_gif(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() == ".gif"


def _gif_name(link: re.Match[str]) -> str | None:
    """The words in the address of a GIF site's page, or None for any other link."""
    if page := _GIF_PAGE.fullmatch(f"{link['host']}{link['path']}"):
        return _SLUG_ID.sub("", unquote(page["slug"]).partition("--")[0]).replace("-", " ")
    return None


class PictureFetcher:
    def __init__(self, client: DiscordClient, base_url: str | None, clock: Clock) -> None:
        self._client = client
        self._base = URL(base_url) if base_url else None
        self._clock = clock

    async def fetch(self, file: Picture | Recording) -> bytes:
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                return await self._fetch(PictureSource.of(file))
        except TimeoutError:
            raise RetryLater(f"The picture did not arrive in {FETCH_SECONDS:g} s") from None
        except MALFORMED:
            raise PlatformError("Discord's description of the picture cannot be read") from None

    def located(self, address: str) -> URL:
        """Where to ask for a picture. With a `base_url`, that server stands for all of Discord."""
        url = URL(address, encoded=True)
        if self._base and url.absolute and _origin(url) == _origin(self._base):
            return url.with_user(None)
        if url.scheme != "https" or url.port != 443 or not _OWN_HOST.fullmatch(url.host or ""):
            raise PlatformError("The picture is not on Discord's own servers")
        if self._base:
            return URL(str(self._base).rstrip("/") + url.raw_path_qs, encoded=True)
        return url.with_user(None)

    async def _fetch(self, source: PictureSource) -> bytes:
        if source.url:
            # A signed address expires, and the message then has a new one.
            with contextlib.suppress(PictureGone):
                return await self.download(source.url)
        for wait in (0, *PREVIEW_WAITS):
            await self._clock.sleep(wait)
            if url := await self._present_url(source):
                return await self.download(url)
        raise PlatformError("Discord shows no picture for the link")

    async def _present_url(self, source: PictureSource) -> str:
        await self._client.open()
        raw = await self._client.get_partial_messageable(source.channel).fetch_message(
            source.message
        )
        for present in map(PictureSource.of, pictures_in(raw)):
            if present.slot == source.slot:
                return present.url
        for file in (file for body in bodies_of(raw) for file in body.attachments):
            if str(file.id) == source.slot:
                return file.url
        raise PictureGone

    async def download(self, address: str) -> bytes:
        """A file from Discord's own servers."""
        url = self.located(address)
        # Apart from the API's session, whose hooks take any answer but JSON for a failure.
        async with aiohttp.ClientSession(proxy=proxy_for(url)) as session:
            return await download(session, url)


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port
