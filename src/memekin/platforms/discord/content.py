"""What a message shows besides its author's own words, as text."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import discord
from cachetools import TTLCache

from memekin.core.errors import PlatformError
from memekin.core.messages import Recording
from memekin.core.text import counted
from memekin.platforms.common import MOST_PICTURES, Shown, is_picture, is_text_file, named, text_in
from memekin.platforms.discord.pictures import (
    Body,
    PictureFetcher,
    PictureSource,
    all_pictures_in,
    bodies_of,
    components_in,
)

TEXT_FILE_SECONDS = 5
LONGEST_PREVIEW = 1_000
_FILES_KEPT, _FILES_KEPT_SECONDS = 200, 300
_FILE_KINDS = {"video": "a video", "audio": "a recording"}
_PROXY_REPLY = re.compile(r"\*+\[(?:Reply to:|\(click to see attachment\))\]\(")
_NOTICES = {
    1: "added somebody to the thread",
    2: "removed somebody from the thread",
    3: "started a call",
    4: "renamed the room",
    5: "changed the room's icon",
    6: "pinned a message",
    7: "joined the server",
    **dict.fromkeys((8, 9, 10, 11), "boosted the server"),
    12: "made this channel follow another",
    **dict.fromkeys((14, 15, 16, 17), "a notice about Server Discovery"),
    18: "started a thread",
    21: "the message that this thread began from",
    22: "a reminder to invite people",
    24: "AutoMod flagged a message",
    25: "subscribed to a role",
    **dict.fromkeys((26, 32), "a notice about an app's subscription"),
    27: "started a stage",
    28: "ended a stage",
    29: "became a speaker",
    31: "changed the stage's topic",
    36: "turned on the server's security actions",
    37: "turned off the server's security actions",
    38: "reported a raid",
    39: "reported a false alarm",
    44: "bought a product",
    46: "a poll has closed",
    55: "upgraded the stream",
}


class TextFiles:
    """The beginnings of attached text files. They are fetched first, so reading never waits."""

    def __init__(self, fetcher: PictureFetcher) -> None:
        self._fetcher = fetcher
        self.texts: TTLCache[int, str] = TTLCache(_FILES_KEPT, _FILES_KEPT_SECONDS)

    def missing(self, raw: discord.Message) -> list[discord.Attachment]:
        quoted = raw.reference.resolved if raw.reference else None
        bodies = bodies_of(raw) + ([quoted] if isinstance(quoted, discord.Message) else [])
        files = (file for body in bodies for file in body.attachments)
        return [file for file in files if _is_text(file) and file.id not in self.texts]

    async def load(self, raw: discord.Message) -> None:
        await asyncio.gather(*map(self._load, self.missing(raw)))

    async def _load(self, file: discord.Attachment) -> None:
        with contextlib.suppress(PlatformError, TimeoutError, ValueError):
            async with asyncio.timeout(TEXT_FILE_SECONDS):
                data = await self._fetcher.download(file.url)
            if (text := text_in(data)) is not None:
                self.texts[file.id] = text


def _is_text(file: discord.Attachment) -> bool:
    return is_text_file(file.filename, file.content_type, file.size)


def recording_in(raw: discord.Message) -> Recording | None:
    """Only a voice message is taken for its sender's own speech."""
    for body, file in ((each, file) for each in bodies_of(raw) for file in each.attachments):
        if file.is_voice_message() or (file.content_type or "").startswith("audio/"):
            return Recording(
                str(PictureSource(raw.channel.id, raw.id, str(file.id), file.url)),
                "> " * (body is not raw) + f"[{_unopened(file)}]",
                file.duration or 0,
                file.size,
                is_own=body is raw and file.is_voice_message(),
            )
    return None


def _unopened(file: discord.Attachment) -> str:
    name = file.title or file.filename
    kind = _FILE_KINDS.get((file.content_type or "").partition("/")[0], "a file")
    if file.is_voice_message():
        kind, name = "a voice message", ""
    length = f" of {file.duration:.0f} s" if file.duration else ""
    return named(f"{kind}{length} that cannot be opened", name)


@dataclass(frozen=True, slots=True)
class Content:
    raw: discord.Message
    spell: Callable[[str], str]
    """Puts names in place of tags."""
    files: Mapping[int, str]
    is_quoted_apart: bool = False
    """What it replies to is known, so the card that stands for a reply's arrow adds nothing."""

    def shown(self) -> Iterator[Shown]:
        raw = self.raw
        if used := raw._interaction:  # the newer `interaction_metadata` has no command's name
            yield Shown(named("an answer to the command", used.name))
        for snapshot in raw.message_snapshots:
            inner = (f"[{each.heading}]\n{each.text}" for each in self._body(snapshot))
            yield Shown("a forwarded message", _lines(self.spell(snapshot.content), *inner))
        yield from self._body(raw)
        if raw.poll:
            yield _poll(raw.poll)
        if raw.activity:
            app = raw.application.name if raw.application else ""
            yield Shown(named("an invitation to an activity", app))
        if raw.flags.loading:
            yield Shown("an answer that is still being written")
        pictures = [each for each in all_pictures_in(raw) if each.kind != "custom emoji"]
        if (more := len(pictures) - MOST_PICTURES) > 0:
            yield Shown(f"{counted(more, 'more picture')}, not shown")

    def notice(self) -> Shown:
        """One of Discord's own lines. What AutoMod kept from members is kept from the cast too."""
        raw = self.raw
        heading = _NOTICES.get(raw.type.value, "a message of an unknown kind")
        if raw.type is discord.MessageType.auto_moderation_action:
            return Shown(heading)
        tier = raw.role_subscription and raw.role_subscription.tier_name
        bought = raw.purchase_notification and raw.purchase_notification.guild_product_purchase
        rest = (each.text or f"[{each.heading}]" for each in self.shown())
        details = (tier or "", bought.product_name if bought else "", *rest)
        return Shown(heading, _lines(self.spell(raw.content), *details))

    def _body(self, body: Body) -> Iterator[Shown]:
        for file in body.attachments:
            if not is_picture(file.filename, file.content_type):
                yield self._file(file)
        for sticker in body.stickers:
            if sticker.format is discord.StickerFormatType.lottie:
                yield Shown(named("a sticker", sticker.name))
        for embed in () if body.flags.suppress_embeds else body.embeds:
            yield from self._embed(embed)
        if lines := _lines(*map(_component, components_in(body))):
            yield Shown("a panel", self.spell(lines))

    def _file(self, file: discord.Attachment) -> Shown:
        name = file.title or file.filename
        if (text := self.files.get(file.id)) is not None:
            return Shown(named("a file", name), text)
        return Shown(_unopened(file), file.description or "")

    def _embed(self, embed: discord.Embed) -> Iterator[Shown]:
        is_arrow = self.is_quoted_apart and _PROXY_REPLY.match(embed.description or "")
        if embed.type in ("gifv", "image") or is_arrow:
            return
        text = _lines(
            embed.provider.name,
            embed.author.name,
            embed.title,
            embed.description,
            *(f"{field.name}: {field.value}" for field in embed.fields),
            embed.footer.text,
            f"<t:{embed.timestamp.timestamp():.0f}>" if embed.timestamp else "",
            "[a video that cannot be opened]" if embed.video else "",
        )
        text = self.spell(text)
        if self.raw.author.bot or "://" not in self.raw.content:
            if text or not embed.image:
                yield Shown("a card", text)
        elif text:
            yield Shown("a link's preview", text, LONGEST_PREVIEW)


def _poll(poll: discord.Poll) -> Shown:
    answers = (
        f"- {_emoji_name(each.emoji.name if each.emoji else None)}{each.text or ''}"
        + (f" ({counted(each.vote_count, 'vote')})" if poll.total_votes else "")
        for each in poll.answers
    )
    kind = "a closed poll" if poll.is_finalised() else "a poll"
    return Shown(kind + ", with several choices" * poll.multiple, _lines(poll.question, *answers))


def _emoji_name(name: str | None) -> str:
    return f"{name} " if name else ""


def _component(data: Mapping[str, Any]) -> str:
    if data["type"] == discord.ComponentType.button.value:
        words = _emoji_name((data.get("emoji") or {}).get("name")) + (data.get("label") or "")
        return f"[a button: {' '.join(filter(None, (words.strip(), data.get('url'))))}]"
    if "max_values" in data:
        labels = (option["label"] for option in data.get("options", ()))
        return f"[a menu: {', '.join(filter(None, (data.get('placeholder'), *labels)))}]"
    if "file" in data:
        return f"[{named('a file that cannot be opened', data.get('name'))}]"
    return data.get("content") or ""


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))
