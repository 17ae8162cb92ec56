"""Messages that are not yet whole: a preview, a text file or a repost may be on its way."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import discord
from cachetools import LRUCache, TTLCache

from memekin.core.messages import Message, Room
from memekin.core.tasks import Tasks
from memekin.platforms.common import MALFORMED
from memekin.platforms.discord.ids import namespaced
from memekin.platforms.discord.incoming import MessageReader, is_repost
from memekin.platforms.discord.pictures import awaits_preview

WAIT_SECONDS = 2.0
REPOSTED_WITHIN_SECONDS = 10
PREVIEWED_WITHIN_SECONDS = 300
LONGEST_PROXY_TAGS = 40
MOST_HELD = 100
"""In one room. Past that, nothing more is waited for."""
_MOST_KEPT = 2_000

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class _Held:
    raw: discord.Message
    room: Room
    is_update: bool = False
    until: float = 0.0
    is_whole: asyncio.Event = field(default_factory=asyncio.Event)


class Arrivals:
    """Holds such a message briefly, and behind it the rest of its room, but no other room."""

    def __init__(
        self, reader: MessageReader, hand_over: Callable[[Message], None], background: Tasks
    ) -> None:
        self._reader = reader
        self._hand_over = hand_over
        self._background = background
        self._held: dict[int, deque[_Held]] = {}
        self._recent: TTLCache[int, discord.Message] = TTLCache(_MOST_KEPT, REPOSTED_WITHIN_SECONDS)
        self._texts: TTLCache[int, int] = TTLCache(_MOST_KEPT, PREVIEWED_WITHIN_SECONDS)
        """A hash of what was last handed over of each recent message."""
        self._reposted: LRUCache[tuple[str | None, int], bool] = LRUCache(_MOST_KEPT)
        """By server, the members who were seen to speak through a webhook."""
        self._stands_for: LRUCache[int, int] = LRUCache(_MOST_KEPT)
        """Reposts whose originals had been handed over, and whose ids they go by."""

    def said(self, raw: discord.Message, room: Room) -> None:
        if is_repost(raw) and (original := self._original_of(raw)):
            del self._recent[original.id]
            self._reposted[room.community, original.author.id] = True
            self._reader.originals[raw.id] = original
            if not self._withdraw(raw.channel.id, original.id):
                self._stands_for[raw.id] = original.id
        elif raw.guild and not raw.author.bot:
            self._recent[raw.id] = raw
        held = _Held(raw, room)
        if self._may_be_reposted(held) or awaits_preview(raw):
            held.until = asyncio.get_running_loop().time() + WAIT_SECONDS
        self._add(held)

    def updated(self, raw: discord.Message, room: Room) -> None:
        for held in self._held.get(raw.channel.id, ()):
            if held.raw.id == raw.id and not held.is_update and raw.edited_at is None:
                held.raw = raw
                if not (awaits_preview(raw) or self._may_be_reposted(held)):
                    held.is_whole.set()
                return
        self._add(_Held(raw, room, is_update=True))

    def deleted(self, channel: int, message: int) -> int | None:
        """The id to report as deleted. None for an original that lives on as its repost."""
        self._withdraw(channel, message)
        if message in self._stands_for.values():
            return None
        return self._stands_for.pop(message, message)

    def _may_be_reposted(self, held: _Held) -> bool:
        return (held.room.community, held.raw.author.id) in self._reposted

    def _original_of(self, repost: discord.Message) -> discord.Message | None:
        """None if it might be either of two members'."""
        found = [each for each in self._recent.values() if _is_copy(repost, each)]
        return found[0] if len({each.author.id for each in found}) == 1 else None

    def _withdraw(self, channel: int, message: int) -> bool:
        """Whether it was never handed over."""
        line = self._held.get(channel, deque())
        for held in [each for each in line if each.raw.id == message]:
            line.remove(held)
            held.is_whole.set()
        return message not in self._texts

    def _add(self, held: _Held) -> None:
        channel = held.raw.channel.id
        if (line := self._held.get(channel)) is not None:
            line.append(held)
            if len(line) > MOST_HELD:
                self._pass_on(first := line.popleft())
                first.is_whole.set()
        elif held.until or self._reader.files.missing(held.raw):
            self._held[channel] = deque([held])
            self._background.start(self._release(channel))
        else:
            self._pass_on(held)

    async def _release(self, channel: int) -> None:
        line = self._held[channel]
        try:
            while line:
                held = line[0]
                await self._reader.files.load(held.raw)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(held.until):
                        await held.is_whole.wait()
                if line and line[0] is held:
                    self._pass_on(line.popleft())
        finally:
            del self._held[channel]

    def _pass_on(self, held: _Held) -> None:
        try:
            message = self._read(held)
        except MALFORMED:
            log.exception("Cannot read a message in %s", held.room.id)
            return
        if message:
            self._texts[held.raw.id] = hash(message.text)
            self._hand_over(message)

    def _read(self, held: _Held) -> Message | None:
        raw, original = held.raw, self._stands_for.get(held.raw.id)
        if not (held.is_update or original):
            return self._reader.message(raw, held.room)
        if (edit := self._reader.as_edit(raw, held.room)) is None:
            return None
        # A pin updates a message too, and changes nothing that it shows.
        shows_more = self._texts.get(raw.id, hash(edit.text)) != hash(edit.text)
        if held.is_update and not (raw.edited_at or shows_more):
            return None
        return replace(edit, id=namespaced(original)) if original else edit


def _is_copy(repost: discord.Message, original: discord.Message) -> bool:
    """A repost lacks the tags, such as `k:`, with which its author chose the name."""
    return (
        repost.channel.id == original.channel.id
        and repost.content in original.content
        and len(original.content) - len(repost.content) <= LONGEST_PROXY_TAGS
        and len(repost.attachments) == len(original.attachments)
        and bool(repost.content or repost.attachments)
    )
