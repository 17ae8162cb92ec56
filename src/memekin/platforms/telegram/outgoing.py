"""Sending parts to Telegram: text, with entities for its styles."""

import contextlib
import logging
import math
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import telegram
from telegram import MessageEntity
from telegram.constants import InlineKeyboardButtonLimit, MessageLimit
from telegram.error import BadRequest, ChatMigrated

from memekin.core.errors import NeedsOwner, RoomGone, SendRefused
from memekin.core.messages import POLL_LASTS, Button, Part, Poll, Room
from memekin.core.platform import Host
from memekin.core.text import utf16_length, well_formed
from memekin.platforms.common import AccountCast, picture_in, without_picture
from memekin.platforms.telegram.client import FileKind, GroupUpgrade, TelegramClient
from memekin.platforms.telegram.ids import DM, ChatAddress, poll_id
from memekin.platforms.telegram.markdown import Style, rendered

# Wider than Telegram's own rule, because a miss pings somebody.
_USERNAME = re.compile(r"(?<![A-Za-z0-9_])@[A-Za-z0-9_]{2,}")
# Narrower than Telegram's, which makes no mention inside a link.
_LINK_OR_USERNAME = re.compile(
    r"(?<![^\s(])(?:https?://)?(?:[a-z0-9]{1,63}\.){1,4}(?:app|com|io|me|net|org|social|tv)"
    rf"/(?:[A-Za-z0-9_-]+/)*@[A-Za-z0-9_]+|(?P<username>{_USERNAME.pattern})"
)
# Telegram ignores entities past its limit, and the speaker's name takes one.
_MOST_CODE_SPANS = MessageLimit.MESSAGE_ENTITIES - 1
# More than this is cut off on a phone.
_MOST_IN_A_ROW, _ROW_WIDTH = 4, 36
_CODE = (MessageEntity.CODE, MessageEntity.PRE)
_ABOUT_ENTITIES = re.compile("entit(y|ies)", re.IGNORECASE)
_BELL = "🔔"
"""What a mention is shown as. A name would be the member's own words, unscreened."""
_NO_PREVIEW = {"is_disabled": True}
ASKS = "?"
"""Opens the data of a button that asks. Its command follows, and on a second line its question."""

T = TypeVar("T")

log = logging.getLogger(__name__)


class TelegramSender:
    def __init__(self, account: str, client: TelegramClient, account_cast: AccountCast) -> None:
        self.host: Host | None = None
        """Told when a send finds that a group has become a supergroup."""
        self._account = account
        self._client = client
        self._bot = client.bot
        self._account_cast = account_cast

    async def send(self, part: Part) -> str:
        if part.reaction:
            await self._react(part)
            return ""
        if part.voice:
            return await self._deliver(replace(part, file=part.voice.file), "voice")
        if part.poll:
            return await self._ask(part, part.poll)
        if picture := picture_in(part):
            kind: FileKind = "animation" if picture.name.lower().endswith(".gif") else "photo"
            try:
                return await self._deliver(replace(part, file=picture), kind)
            except RoomGone:
                raise
            except SendRefused as error:
                log.info("A picture was left out in %s. %s", part.room.id, error)
            part = without_picture(part)
        return await self._deliver(part)

    async def delete(self, room: Room, id: str) -> None:
        async def delete_in(address: ChatAddress) -> None:
            try:
                await self._bot.ask("deleteMessage", **_naming(id, address))
            except BadRequest as error:
                if "message to delete not found" not in error.message.lower():
                    raise

        await self._in_room(ChatAddress.of(self._account, room).holding(id).room, delete_in)

    async def show_typing(self, room: Room) -> None:
        def show_in(address: ChatAddress) -> Awaitable[None]:
            return self._bot.show_typing(chat_id=address.chat, message_thread_id=address.topic)

        # A server without this method answers as it would to a bad token, which `listen` reports.
        with contextlib.suppress(NeedsOwner):
            await self._in_room(room, show_in)

    async def _ask(self, part: Part, poll: Poll) -> str:
        """Where the bot may send no poll, it goes in its plain form."""
        if poll.as_buttons:
            return await self._deliver(replace(part, text=poll.question))

        async def ask_in(address: ChatAddress) -> str:
            sent = await self._bot.send_native_poll(
                chat_id=address.chat,
                message_thread_id=address.topic,
                question=_unpinged(poll.question),
                options=[{"text": _unpinged(option)} for option in poll.options],
                is_anonymous=False,  # or the bot is told of no vote
                open_period=int(POLL_LASTS.total_seconds()),
            )
            return poll_id(sent)

        try:
            return await self._in_room(part.room, ask_in)
        except RoomGone:
            raise
        except SendRefused as error:
            log.info("A poll is sent as text in %s. %s", part.room.id, error)
        return await self._deliver(part)

    async def _deliver(self, part: Part, kind: FileKind = "document") -> str:
        persona = self._account_cast.named_in(part)
        speaker = persona.name if persona else None
        is_caption, is_markdown = part.file is not None, part.persona is not None
        styled = written(part.text, speaker, is_caption=is_caption, is_markdown=is_markdown)

        async def send_to(address: ChatAddress) -> str:
            try:
                return await send_as(address, *_with_mention(styled, part, address))
            except BadRequest as error:
                if not (styled[1] and _ABOUT_ENTITIES.search(error.message)):
                    raise
            text, _ = written(part.text, speaker, is_caption=is_caption)
            return await send_as(address, _unpinged(text), [])

        async def send_as(address: ChatAddress, text: str, entities: list[MessageEntity]) -> str:
            where = {
                "chat_id": address.chat,
                "message_thread_id": address.topic,
                "reply_parameters": _reply(part, address),
                "reply_markup": keyboard(part.buttons),
            }
            if part.voice:
                where["duration"] = math.ceil(part.voice.seconds)
            if part.file:
                number = await self._bot.send_file(
                    kind, part.file, caption=text, caption_entities=entities or None, **where
                )
            else:
                number = await self._bot.send_text(
                    text=text, entities=entities or None, link_preview_options=_NO_PREVIEW, **where
                )
            return address.message_id(number)

        return await self._in_room(part.room, send_to)

    async def _react(self, part: Part) -> None:
        ref = part.answers.ref if part.answers else ""
        emoji = [telegram.ReactionTypeEmoji(part.reaction)]

        def react_in(address: ChatAddress) -> Awaitable[bool]:
            return self._bot.ask("setMessageReaction", reaction=emoji, **_naming(ref, address))

        await self._in_room(part.room, react_in)

    async def _in_room(self, room: Room, call: Callable[[ChatAddress], Awaitable[T]]) -> T:
        """Make a call in a room, following it if it has become a supergroup."""
        address = ChatAddress.of(self._account, room)
        with self._client.errors(refusal=SendRefused):
            try:
                return await call(address)
            except ChatMigrated as migrated:
                upgrade = GroupUpgrade.of(self._account, address.chat, migrated.new_chat_id)
        if self.host:
            await self.host.room_moved(upgrade.old.room, upgrade.new.room)
        with self._client.errors(refusal=SendRefused):
            return await call(upgrade.new)


def room_for_text(speakers: list[str]) -> int:
    """The UTF-16 units that are left for text after the longest of these speakers' prefixes."""
    longest = max((utf16_length(_prefix(speaker)) for speaker in speakers), default=0)
    return MessageLimit.MAX_TEXT_LENGTH - longest


def written(
    text: str, speaker: str | None, *, is_caption: bool = False, is_markdown: bool = False
) -> tuple[str, list[MessageEntity]]:
    """The text to send and its entities.

    Usernames become code, which keeps their spelling and stops Telegram from making mentions.
    """
    limit = MessageLimit.CAPTION_LENGTH if is_caption else MessageLimit.MAX_TEXT_LENGTH
    shown, styles = rendered(well_formed(text)) if is_markdown else (well_formed(text), [])
    # A text that was written before the cast changed may have left no room for the name.
    if speaker and utf16_length(_prefix(speaker) + shown) <= limit:
        prefix = well_formed(_prefix(speaker))
        styles = [s._replace(start=s.start + len(prefix), end=s.end + len(prefix)) for s in styles]
        # Bold text may not contain code.
        if not _USERNAME.search(speaker):
            styles.insert(0, Style(MessageEntity.BOLD, 0, len(well_formed(speaker))))
        shown = prefix + shown if shown else prefix.rstrip()
    found = _LINK_OR_USERNAME.finditer(shown) if "@" in shown else ()
    spans = [match.span() for match in found if match["username"]]
    if len(spans) > _MOST_CODE_SPANS:
        spans[_MOST_CODE_SPANS - 1 :] = [(spans[_MOST_CODE_SPANS - 1][0], spans[-1][1])]
    styles = [*_nested([*styles, *(Style(MessageEntity.CODE, *span) for span in spans)])]
    if is_markdown and len(styles) > MessageLimit.MESSAGE_ENTITIES:
        return written(text, speaker, is_caption=is_caption)
    return shown, [
        MessageEntity(
            kind, utf16_length(shown[:start]), utf16_length(shown[start:end]), language=language
        )
        for kind, start, end, language in sorted(styles, key=lambda s: (s.start, -s.end))
    ]


def _unpinged(text: str) -> str:
    """With no style to stop it, only another sign keeps a username from pinging."""
    return _LINK_OR_USERNAME.sub(lambda m: f"＠{m[0][1:]}" if m[1] else m[0], text)


def _with_mention(
    styled: tuple[str, list[MessageEntity]], part: Part, address: ChatAddress
) -> tuple[str, list[MessageEntity]]:
    """A reply notifies by itself."""
    text, entities = styled
    user = part.pings.removeprefix("telegram:")
    if not user.isdecimal() or _reply(part, address):
        return styled
    whom = telegram.User(int(user), _BELL, is_bot=False)
    span = utf16_length(text) + 1, utf16_length(_BELL)
    return f"{text} {_BELL}", [
        *entities,
        MessageEntity(MessageEntity.TEXT_MENTION, *span, user=whom),
    ]


def _nested(styles: list[Style]) -> Iterator[Style]:
    """As Telegram allows: code overlaps no code, and other styles stop around it."""
    code: list[Style] = []
    for style in sorted((s for s in styles if s.kind in _CODE), key=lambda s: s.start):
        if code and style.start < code[-1].end:
            code[-1] = code[-1]._replace(end=max(style.end, code[-1].end))
        else:
            code.append(style)
    for style in (s for s in styles if s.kind not in _CODE):
        at = style.start
        for span in () if style.kind == MessageEntity.BLOCKQUOTE else code:
            if span.start < style.end and span.end > at:
                if span.start > at:
                    yield style._replace(start=at, end=span.start)
                at = span.end
        if at < style.end:
            yield style._replace(start=at)
    yield from code


def _prefix(speaker: str) -> str:
    return f"{speaker}: "


def keyboard(buttons: Sequence[Button]) -> telegram.InlineKeyboardMarkup | None:
    rows: list[list[telegram.InlineKeyboardButton]] = []
    for button in buttons:
        key = telegram.InlineKeyboardButton(well_formed(button.label), callback_data=_data(button))
        if rows and _fit_in_a_row([*rows[-1], key]):
            rows[-1].append(key)
        else:
            rows.append([key])
    return telegram.InlineKeyboardMarkup(rows) if rows else None


def _data(button: Button) -> str:
    """A question that does not fit is left out, and the label is asked in its place."""
    if not button.asks:
        return button.command
    whole = well_formed(f"{ASKS}{button.command}\n{button.asks}")
    fits = len(whole.encode()) <= InlineKeyboardButtonLimit.MAX_CALLBACK_DATA
    return whole if fits else ASKS + button.command


def _fit_in_a_row(keys: Sequence[telegram.InlineKeyboardButton]) -> bool:
    """A row's buttons are all equally wide."""
    widest = max(len(key.text) for key in keys)
    return len(keys) <= _MOST_IN_A_ROW and widest * len(keys) <= _ROW_WIDTH


def _naming(message_id: str, address: ChatAddress) -> dict[str, int]:
    if (number := address.number_of(message_id)) is None:
        raise SendRefused(
            "This bot cannot reach that message: another bot saw it in a basic group, or the "
            "group has been upgraded since."
        )
    return {"chat_id": address.chat, "message_id": number}


def _reply(part: Part, address: ChatAddress) -> telegram.ReplyParameters | None:
    number = address.number_of(part.answers.ref) if part.answers and address.kind != DM else None
    return telegram.ReplyParameters(number, allow_sending_without_reply=True) if number else None
