"""Telegram Desktop's result.json, of one chat or of a whole account."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from memekin.chatlogs.files import ExportFile
from memekin.chatlogs.json_stream import Json, JsonStream, messages_in
from memekin.chatlogs.lines import MALFORMED, Chat, LeftOut, Line, LineIds, ReaderOptions
from memekin.core.errors import FileFaults
from memekin.core.messages import Person, Room, RoomDetails, Visibility
from memekin.platforms.common import Shown, label, named, with_shown
from memekin.platforms.telegram.ids import BASIC_GROUP, DM, SUPERGROUP, ChatAddress

_CHANNELS_FROM = 10**12
_OLD_SHIFT = 2**32
"""Exports from before 2021 add this to a user's id, and twice this to a chat's."""
_BOTS_NAME = re.compile(r"\A\w*(?:[a-z0-9]Bot|_[Bb]ot)\Z|(?<!\b[Aa]) (?:Bot|BOT)\Z")
"""As in `QuizBot`, `price_bot` and `Quiz Bot`, but not `Talbot` or `Not A Bot`."""
_AT_ONCE, _FEWEST_ANSWERS, _ANSWERS_SHARE = timedelta(seconds=2), 3, 0.2
_MARKS = {"code": "`{}`", "pre": "```\n{}\n```", "strikethrough": "~~{}~~", "spoiler": "||{}||"}


class _Layout:
    """An export is one chat, or an account with lists of chats."""

    def __init__(self) -> None:
        self.is_an_account = False

    def chats(self, stream: JsonStream) -> Iterator[Iterator[str]]:
        """The top counts as a chat, whose keys break off at each list."""
        top = stream.fields()
        while True:
            yield takewhile(lambda key: key not in ("chats", "left_chats"), top)
            if not stream.sign():
                return
            self.is_an_account = True
            for key in stream.fields():
                if key == "list":
                    yield from (stream.fields() for _ in stream.entries())
                else:
                    stream.skip()


def read(source: ExportFile, options: ReaderOptions) -> Iterator[Line | LeftOut]:
    reader, layout = None, _Layout()
    bots = _bots_in(source)
    for stream, head, message in messages_in(source, ("name", "type", "id"), layout.chats):
        try:
            if reader is None or reader.head is not head:
                reader = _ChatReader(head, options, bots, is_an_account=layout.is_an_account)
            yield reader.left_out or reader.line(message)
        except MALFORMED:
            raise stream.fault(
                "this message or its chat lacks a sound id, sender or date"
            ) from None


def _bots_in(source: ExportFile) -> set[str]:
    """An export does not mark bots. They have buttons, a bot's name, or answer commands at once."""
    bots: set[str] = set()
    lines, answers, last = Counter[str](), Counter[str](), Json()
    # The reading proper tells of a fault, in its place.
    with suppress(FileFaults, *MALFORMED):
        for _, _, message in messages_in(source, (), _Layout().chats):
            if not (sender := str(message.get("from_id", ""))).startswith("user"):
                continue
            if _has_own_buttons(message) or _BOTS_NAME.search(message.get("from") or ""):
                bots.add(sender)
            lines[sender] += 1
            answers[sender] += _answers_a_command(message, last)
            last = message
    enough = (who for who, count in answers.items() if count >= _FEWEST_ANSWERS)
    return bots.union(who for who in enough if answers[who] >= _ANSWERS_SHARE * lines[who])


def _has_own_buttons(message: Json) -> bool:
    return "inline_bot_buttons" in message and not _origin(message)


def _answers_a_command(message: Json, before: Json) -> bool:
    if before.get("from_id") in (None, message["from_id"]) or not _text_of(before).startswith("/"):
        return False
    asked, answered = (datetime.fromisoformat(each["date"].strip()) for each in (before, message))
    return timedelta() <= answered - asked <= _AT_ONCE


class _ChatReader:
    def __init__(
        self, head: Json, options: ReaderOptions, bots: set[str], *, is_an_account: bool
    ) -> None:
        self.head, self._options, self._bots = head, options, bots
        self._kind, self._name = str(head["type"]), label(head.get("name"))
        self._is_shared = self._kind.endswith(("supergroup", "channel"))
        self._id = number = int(head["id"])
        if number > 0 and self._kind.endswith(("group", "channel")):
            number -= 2 * _OLD_SHIFT * (number >= 2 * _OLD_SHIFT)
            self._id = -number - _CHANNELS_FROM * self._is_shared
        self._is_with_the_cast = f"telegram:{self._id}" in options.accounts
        self._ids = LineIds()
        self._topics: dict[int, Chat] = {}
        """By the number of each message that is in one."""
        self._chat = self._whole_chat()
        self.left_out: LeftOut | None = None
        if options.chat is not None:
            known_as = (self._name.casefold(), str(self._id), str(head["id"]))
            self.left_out = None if options.chat.casefold() in known_as else LeftOut.NOT_CHOSEN
        elif is_an_account and not (self._kind.endswith("group") or self._is_with_the_cast):
            self.left_out = LeftOut.OTHER_CHAT

    def line(self, message: Json) -> Line | LeftOut:
        number = int(message["id"])
        replied = None if "reply_to_peer_id" in message else message.get("reply_to_message_id")
        chat = self._topics.get(int(replied or 0), self._chat)
        if message.get("action") == "topic_created":
            details = RoomDetails(label(message.get("title")), community=self._name)
            room = ChatAddress("", SUPERGROUP, self._id, number).room
            chat = replace(self._chat, room=room, details=details)
        if chat is not self._chat:
            self._topics[number] = chat
        if (
            "action" in message
            or message.get("type") == "service"
            or not (text := _text_of(message))
        ):
            return LeftOut.WORDLESS
        author, at = _author(message), self._time(message)
        is_another_bot = message["from_id"] in self._bots or _has_own_buttons(message)
        is_the_bot = self._kind == "bot_chat" and author.id == f"telegram:{self._id}"
        if author.id in self._options.accounts or is_the_bot or is_another_bot:
            return LeftOut.BOT
        if self._is_with_the_cast:
            account = f"telegram:{self._id}"
            room = ChatAddress(account, DM, int(author.id.partition(":")[2])).room
            chat = replace(chat, room=room, is_live=True)
        # Elsewhere, and from before an upgrade, each account has numbers of its own.
        if not (self._is_shared and number > 0):
            return Line(chat, self._ids.next(at.timestamp(), author.id), author, text, at)
        address = ChatAddress("", SUPERGROUP, self._id)
        is_a_reply = replied and not chat.room.id.endswith(f":{replied}")
        quotes = address.message_id(int(replied or 0)) if is_a_reply else ""
        return Line(chat, address.message_id(number), author, text, at, quotes)

    def _whole_chat(self) -> Chat:
        is_a_group = self._id < 0
        room = Room(f"telegram:chat:{self._id}", Visibility.PRIVATE)
        if is_a_group:
            room = ChatAddress("", SUPERGROUP if self._is_shared else BASIC_GROUP, self._id).room
        details = RoomDetails(self._name * is_a_group)
        return Chat(room, details, str(self._id), is_live=is_a_group, shares_ids=self._is_shared)

    def _time(self, message: Json) -> datetime:
        if seconds := message.get("date_unixtime"):
            return datetime.fromtimestamp(int(seconds), UTC)
        return self._options.iso_time(message["date"])


def _author(message: Json) -> Person:
    peer = str(message["from_id"]).strip()
    kind = peer.rstrip("0123456789")
    number = int(peer.removeprefix(kind))
    if not kind:
        kind, number = "channel" if number >= 2 * _OLD_SHIFT else "user", number % _OLD_SHIFT
    id_ = {"user": number, "chat": -number, "channel": -number - _CHANNELS_FROM}[kind]
    return Person(f"telegram:{id_}", label(message.get("from")) or "Deleted Account")


def _origin(message: Json) -> str:
    """A heading, if the words are not the sender's own."""
    if "forwarded_from" in message:
        return named("a forward", message["forwarded_from"])
    return named("sent through a bot", message["via_bot"]) if "via_bot" in message else ""


def _text_of(message: Json) -> str:
    text = message.get("text") or message.get("text_entities") or ""
    words = "".join(map(_piece, text if isinstance(text, list) else [text])).strip()
    shown = []
    if words and (origin := _origin(message)):
        words, shown = "", [Shown(origin, words)]
    if poll := message.get("poll"):
        answers = (f"- {each['text']}" for each in poll.get("answers", ()))
        shown.append(Shown("a poll", "\n".join((poll["question"], *answers))))
    return with_shown(words, shown)


def _piece(entity: Any) -> str:
    if not isinstance(entity, dict):
        return str(entity)
    kind, text = entity.get("type"), str(entity["text"])
    if kind == "blockquote":
        return "".join(f"\n> {line}" for line in text.splitlines()) + "\n"
    if kind == "text_link":
        return f"{text} ({entity['href']})"
    return _MARKS.get(str(kind), "{}").format(text)
