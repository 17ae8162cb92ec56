"""Discord's messages as Memekin's."""

import hashlib
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import discord
from cachetools import LRUCache

from memekin.core.messages import Action, Addressing, Message, Person, Quote, Room, Visibility
from memekin.platforms.common import placeholder, with_shown
from memekin.platforms.discord.client import DiscordClient, Json
from memekin.platforms.discord.content import Content, TextFiles, recording_in
from memekin.platforms.discord.ids import namespaced
from memekin.platforms.discord.moderators import ModeratorCheck
from memekin.platforms.discord.pictures import pictures_in, without_links
from memekin.platforms.discord.rooms import DiscordRooms
from memekin.platforms.discord.text import without_addressee

_SPOKEN = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)
_JOIN = discord.MessageType.new_member
_QUOTING = (discord.MessageType.reply, discord.MessageType.thread_starter_message)
_TAG = re.compile(r"<(?:(@&|@!?|#)([0-9]{1,20})|a?(:\w+:)[0-9]+|(/[\w -]+):[0-9]+)>")
_LEADING_MENTION = re.compile(r"<@[!&]?([0-9]{1,20})>(?!['’])[\s,:]*")
_TIME = re.compile(r"<t:(-?[0-9]{1,13})(?::[a-zA-Z])?>")
_REPOSTERS = {466378653216014359: "PluralKit", 431544605209788416: "Tupperbox"}
"""The applications that delete a member's message, and post it again under a name they chose."""
_ORIGINALS_KEPT = 2_000
_NOBODY = Person(namespaced("unknown"), "someone")


def person(user: discord.User | discord.Member) -> Person:
    return Person(namespaced(user.id), user.display_name, user.bot)


def person_in(user: Json, nickname: str | None) -> Person:
    """The same for a user that the library has not parsed."""
    name = nickname or user.get("global_name") or user["username"]
    return Person(namespaced(user["id"]), name, bool(user.get("bot")))


def is_repost(raw: discord.Message) -> bool:
    """An application's answers to its own commands come through a webhook with its own id."""
    return raw.application_id in _REPOSTERS and raw.webhook_id not in (None, raw.application_id)


class MessageReader:
    def __init__(
        self,
        client: DiscordClient,
        rooms: DiscordRooms,
        moderators: ModeratorCheck,
        files: TextFiles,
    ) -> None:
        self._client = client
        self._rooms = rooms
        self._moderators = moderators
        self.files = files
        self.originals: LRUCache[int, discord.Message] = LRUCache(_ORIGINALS_KEPT)
        """By a repost's id, the member's own message that it replaced."""

    def message(self, raw: discord.Message, room: Room) -> Message | None:
        """None for our own, and for those that are blank for want of the message-content intent."""
        author = self._author(raw)
        if author.id == self._client.account:
            return None
        original = self.originals.get(raw.id, raw)
        quote, is_spoken = self._quote(original), raw.type in _SPOKEN
        addressing = self._addressing(original, room, quote) if is_spoken else Addressing.NONE
        text = self._text(raw)
        if not (text or self._client.reads_content) and addressing is Addressing.NONE:
            return None
        locale = self._rooms.locale(room)
        if raw.type is _JOIN and locale == "en-US":  # which only a Community server can change
            locale = ""
        return Message(
            id=namespaced(raw.id),
            account=self._client.account,
            room=room,
            # Discord wrote a notice, so it is owed no answer, but it is erased with its member.
            author=author if is_spoken else replace(author, is_bot=True),
            text=text or "[a message that cannot be read]",
            at=raw.created_at,
            addressing=addressing,
            ref=str(raw.id),
            quote=quote,
            pictures=pictures_in(raw),
            by_moderator=is_spoken and self._moderators.wrote(original),
            member=_named_in(raw) if text.startswith("/") else None,
            room_details=self._rooms.details(room),
            locale=locale,
            recording=recording_in(raw),
            joined=(author,) if raw.type is _JOIN and not author.is_bot else (),
        )

    def as_edit(self, raw: discord.Message, room: Room) -> Message | None:
        """The message as it is now, whether its author or a link's preview changed it."""
        if self._author(raw).id == self._client.account:
            return None
        at = raw.edited_at or raw.created_at
        # One that can no longer be read loses its old words.
        message = self.message(raw, room) if self._text(raw) else None
        message = message or replace(self.deletion(raw.id, room), author=self._author(raw))
        version = at.isoformat()
        if raw.embeds or raw.edited_at is None:
            version += f" {_number(message.text)}"
        return replace(message, action=Action.EDITED, at=at, fingerprint=version)

    def deletion(self, message_id: int, room: Room) -> Message:
        return Message(
            id=namespaced(message_id),
            account=self._client.account,
            room=room,
            author=Person("", ""),
            text="",
            at=self._client.time.now(),
            action=Action.DELETED,
        )

    def room_deletion(self, room: Room) -> Message:
        return replace(self.deletion(0, room), id="", fingerprint=room.id)

    def is_command(self, raw: discord.Message) -> bool:
        return "/" in raw.content and self._text(raw).startswith("/")

    def as_quote(self, raw: discord.Message) -> Quote:
        text = without_addressee(raw.content) if raw.webhook_id else raw.content
        words = self._spell(without_links(text, raw), raw)
        return Quote(
            namespaced(raw.id),
            self._author(raw),
            self._whole(words, raw),
            pictures_in(raw),
            recording_in(raw),
        )

    def _author(self, raw: discord.Message) -> Person:
        if is_repost(raw):
            name, original = raw.author.display_name, self.originals.get(raw.id)
            stranger = f"{raw.guild and raw.guild.id} {raw.application_id} {name}"
            return Person(namespaced(original.author.id if original else _number(stranger)), name)
        if raw.webhook_id is None:
            is_ours = raw.author == self._client.user
            author = person(raw.author)
        else:
            is_ours = raw.application_id == self._client.application_id
            owner = namespaced(raw.application_id or raw.webhook_id)
            author = Person(owner, raw.author.display_name, is_bot=True)
        return Person(self._client.account, author.name, is_bot=True) if is_ours else author

    def _quote(self, raw: discord.Message) -> Quote | None:
        reference = raw.reference
        if raw.type not in _QUOTING or not reference or not reference.message_id:
            return None
        quoted = reference.resolved
        if not isinstance(quoted, discord.Message):
            return Quote(namespaced(reference.message_id), _NOBODY, "")
        return self.as_quote(quoted)

    def _addressing(self, raw: discord.Message, room: Room, quote: Quote | None) -> Addressing:
        if room.visibility is Visibility.DIRECT:
            return Addressing.DIRECT
        # Before mentions, since a reply that pings lists the bot among those too.
        if quote and quote.author.id == self._client.account:
            return Addressing.REPLY
        mentioned = {user.id for user in raw.mentions} | {role.id for role in raw.role_mentions}
        return Addressing.MENTION if mentioned & self._own_ids(raw) else Addressing.NONE

    def _own_ids(self, raw: discord.Message) -> set[int]:
        """The bot and its managed role, which has the same name in Discord's mention menu."""
        role = raw.guild.self_role if raw.guild and raw.role_mentions else None
        return {own.id for own in (self._client.user, role) if own}

    def _text(self, raw: discord.Message) -> str:
        text = without_links(raw.content.strip(), raw).strip()
        if (leading := _LEADING_MENTION.match(text)) and int(leading[1]) in self._own_ids(raw):
            rest = text[leading.end() :]
            if re.search(r"\w", rest) or (not rest and self._whole("", raw)):
                text = rest
        words = self._spell(text, raw)
        # A preview or a file is no part of a command's argument.
        return words if words.startswith("/") and raw.type in _SPOKEN else self._whole(words, raw)

    def _whole(self, words: str, raw: discord.Message) -> str:
        spell = partial(self._spell, raw=raw)
        content = Content(raw, spell, self.files.texts, raw.id in self.originals)
        if raw.type not in _SPOKEN:
            return with_shown("", [content.notice()])
        if not words:
            pictures = (each for each in pictures_in(raw) if each.kind != "custom emoji")
            words = next(map(placeholder, pictures), "")
        return with_shown(words, content.shown())

    def _spell(self, text: str, raw: discord.Message) -> str:
        """Put names in place of the tags for people, roles, channels, emoji, commands and times."""

        def name(tag: re.Match[str]) -> str:
            kind, id_, emoji, command = tag.groups()
            if kind is None:
                return emoji or command
            if kind == "#":
                return "#" + self._channel_name(raw.guild, int(id_))
            if kind == "@&":
                role = raw.guild.get_role(int(id_)) if raw.guild else None
                return "@" + (role.name.removeprefix("@") if role else "role")
            user = discord.utils.get(raw.mentions, id=int(id_))
            return "@" + (user.display_name if user else "someone")

        return _TIME.sub(_time, _TAG.sub(name, text)).strip()

    def _channel_name(self, guild: discord.Guild | None, channel_id: int) -> str:
        """Discord hides a private channel's name from outsiders, so the cast must not learn it."""
        channel = guild.get_channel_or_thread(channel_id) if guild else None
        if channel is None:
            return "channel"
        room = self._rooms.describe(channel.guild.id, channel_id)
        return channel.name if room.visibility is Visibility.PUBLIC else "channel"


def _named_in(raw: discord.Message) -> Person | None:
    """The first mention in a typed command. Discord's own list is unordered, and has a reply's."""
    tags = _TAG.finditer(raw.content.partition("/")[2])
    ids = (int(tag[2]) for tag in tags if tag[1] in ("@", "@!"))
    user = discord.utils.get(raw.mentions, id=next(ids, None))
    return person(user) if user else None


def _time(tag: re.Match[str]) -> str:
    try:
        return f"{datetime.fromtimestamp(int(tag[1]), UTC):%A %Y-%m-%d %H:%M} UTC"
    except (OverflowError, OSError, ValueError):
        return tag[0]


def _number(text: str) -> int:
    """A hash in the form of one of Discord's ids."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:7])
