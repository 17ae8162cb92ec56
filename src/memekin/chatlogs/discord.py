"""DiscordChatExporter's JSON, of a channel, a thread or a DM."""

import re
from collections.abc import Iterator

from memekin.chatlogs.files import ExportFile
from memekin.chatlogs.json_stream import Json, JsonStream, messages_in
from memekin.chatlogs.lines import MALFORMED, Chat, LeftOut, Line, ReaderOptions
from memekin.core.messages import Person, Room, RoomDetails, Visibility
from memekin.core.text import folded_key
from memekin.platforms.common import Shown, label, with_shown
from memekin.platforms.discord.ids import RoomAddress, namespaced

# The exporter gives a number for a type that it has no name for. These are answers to commands.
_SPOKEN = ("default", "reply", "0", "19", "20", "23")
_TAG = re.compile(r"<(?:(@&|@!?|#)([0-9]{1,20})|a?(:\w+:)[0-9]+)>")


def read(source: ExportFile, options: ReaderOptions) -> Iterator[Line | LeftOut]:
    chat = None
    for stream, head, message in _messages(source):
        try:
            chat = chat or _chat(head, source, options)
            known_as = (None, chat.source, label(head["channel"].get("name")).casefold())
            is_chosen = (options.chat and options.chat.casefold().removeprefix("#")) in known_as
            yield _line(message, chat, options) if is_chosen else LeftOut.NOT_CHOSEN
        except MALFORMED:
            problem = "this message or its channel lacks a sound id, author or time"
            raise stream.fault(problem) from None


def _messages(source: ExportFile) -> Iterator[tuple[JsonStream, Json, Json]]:
    return messages_in(source, ("guild", "channel"), lambda stream: iter([stream.fields()]))


def _chat(head: Json, source: ExportFile, options: ReaderOptions) -> Chat:
    guild, channel = head["guild"], head["channel"]
    id_, kind = _snowflake(channel["id"]), str(channel.get("type"))
    if kind.startswith("Direct") or not _snowflake(guild["id"]):
        authors = (namespaced(message["author"]["id"]) for _, _, message in _messages(source))
        ours = (author for author in authors if author in options.accounts)
        if account := next(ours, None) if options.accounts else None:
            room = Room(f"{account}:{id_}", Visibility.DIRECT)
            return Chat(room, RoomDetails(), str(id_))
        room = Room(f"discord:chat:{id_}", Visibility.PRIVATE)
        return Chat(room, RoomDetails(), str(id_), is_live=False)
    # A thread's "category" is its channel.
    parent, is_a_thread = _snowflake(channel.get("categoryId") or 0), kind.endswith("Thread")
    room = Room(
        id=namespaced(id_),
        visibility=Visibility.PRIVATE,
        address=str(RoomAddress(parent, id_) if is_a_thread and parent else RoomAddress(id_)),
        community=namespaced(_snowflake(guild["id"])),
        chats=tuple(str(each) for each in (id_, parent) if each),
        is_a_thread=is_a_thread,
    )
    names = (channel.get("name"), channel.get("topic"), guild.get("name"))
    details = RoomDetails(*map(label, names))
    return Chat(room, details, str(id_), may_be_public=kind != "GuildPrivateThread")


def _line(message: Json, chat: Chat, options: ReaderOptions) -> Line | LeftOut:
    author = Person(namespaced(_snowflake(message["author"]["id"])), _name(message["author"]))
    if message["author"].get("isBot") or author.id in options.accounts:
        return LeftOut.BOT
    forward = (message.get("forwardedMessage") or {}).get("content")
    shown = [Shown("a forward", _spelled(forward, message))] if forward else []
    text = with_shown(_spelled(message.get("content") or "", message), shown)
    if folded_key(str(message.get("type", "Default"))) not in _SPOKEN or not text:
        return LeftOut.WORDLESS
    replied = not forward and (message.get("reference") or {}).get("messageId")
    return Line(
        chat,
        namespaced(_snowflake(message["id"])),
        author,
        text,
        options.iso_time(message["timestamp"]),
        namespaced(_snowflake(replied)) if replied else "",
    )


def _snowflake(id_: object) -> int:
    """One that a tool has made a float of has lost its last digits, and raises `ValueError`."""
    return int(str(id_))


def _name(user: Json) -> str:
    return label(user.get("nickname") or user.get("name")) or "someone"


def _spelled(text: str, message: Json) -> str:
    """The exporter leaves Discord's tags in when it is told not to format markdown."""

    def name(tag: re.Match[str]) -> str:
        kind, id_, emoji = tag.groups()
        users = {str(user["id"]): _name(user) for user in message.get("mentions", ())}
        return emoji or {"#": "#channel", "@&": "@role"}.get(kind, f"@{users.get(id_, 'someone')}")

    return _TAG.sub(name, text).strip()
