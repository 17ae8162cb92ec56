"""Commands and buttons: their menus, whom one names, and the questions that some buttons ask.

A button or a question holds its own command, and so outlives a restart.
"""

import asyncio
import contextlib
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import telegram
from cachetools import TTLCache
from telegram import MessageEntity
from telegram.constants import BotCommandLimit

from memekin.core.errors import PlatformError, SendRefused
from memekin.core.messages import Button, Message, Person
from memekin.core.platform import CommandSpec
from memekin.core.text import translatable, utf16_length, well_formed
from memekin.languages import in_use, speaking, tr
from memekin.platforms.telegram.client import TelegramClient
from memekin.platforms.telegram.ids import ChatAddress
from memekin.platforms.telegram.outgoing import ASKS, written

_HINT = translatable("Reply to this message. Your words are added to")
TRANSLATE_AFTER_SECONDS = 10
"""So that the menus in other languages wait for the first replies."""
_NAME = re.compile(r"[a-z0-9_]{1,32}")
_COMMAND = re.compile(r"\s*/\w+(\s|$)")
_MOST_COMMANDS = 100
_LONGEST_NOTICE = 200
_MOST_USERNAMES = 10_000
# A username can pass to somebody else.
_USERNAME_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ButtonPress:
    id: str
    message: Message | None = None
    """The command that it gives, unless the button cannot be used."""
    asks: str = ""
    """What must be answered before the command is given."""
    is_barred: bool = False
    """The host will ignore it."""
    language: str = ""


def pressed(data: str, message: telegram.Message) -> Button | None:
    """A client can send any data, so a question is taken only from a button that is there."""
    if not data.startswith(ASKS):
        return Button("", well_formed(data)) if data.startswith("/") else None
    rows = message.reply_markup.inline_keyboard if message.reply_markup else ()
    label = next((key.text for row in rows for key in row if key.callback_data == data), None)
    command, _, asks = data.removeprefix(ASKS).partition("\n")
    return Button(label, command, asks or label) if label else None


def question(asks: str, command: str, whom: telegram.User) -> tuple[str, list[MessageEntity]]:
    """It mentions whoever pressed, so that Telegram opens the reply box for them alone."""
    name = whom.first_name.replace("@", "").strip() or "You"
    text, entities = written(f"{name}: {asks}\n{tr(_HINT)}\n", None)
    mention = MessageEntity(MessageEntity.TEXT_MENTION, 0, utf16_length(name), user=whom)
    mark = MessageEntity(MessageEntity.PRE, utf16_length(text), utf16_length(command))
    return text + command, [mention, *entities, mark]


def asked_by(message: telegram.Message) -> str | None:
    """The command that a question waits to complete.

    A character can be talked into a question's words, but its text is never preformatted.
    """
    asked, _, command = (message.text or "").rpartition("\n")
    hints = (in_use().find(_HINT, language) or _HINT for language in ("", *in_use().languages))
    if not (re.match(r"/\w", command) and any(asked.endswith(f"\n{hint}") for hint in hints)):
        return None
    return command if command in message.parse_entities([MessageEntity.PRE]).values() else None


async def acknowledge(client: TelegramClient, press: ButtonPress) -> None:
    """Stop the button's spinner, after asking its question if it has one."""
    with speaking(press.language):
        notice = await _notice_for(client, press)
    # A press that waited while the bot was off is too old to answer, and still counts.
    with contextlib.suppress(PlatformError), client.errors():
        await client.bot.ask("answerCallbackQuery", callback_query_id=press.id, text=notice)


async def _notice_for(client: TelegramClient, press: ButtonPress) -> str | None:
    notice = None
    if press.message is None:
        notice = tr("That button no longer works. Please send the command.")
    elif press.is_barred:
        notice = tr("You cannot use that here.")
    elif press.asks:
        try:
            await _ask(client, press.message, press.asks)
        except PlatformError as error:
            log.warning("A question was not asked in %s. %s", press.message.room.id, error)
            notice = tr(
                "In a group, send {command} and then your words.", command=press.message.text
            )
    return notice and notice[:_LONGEST_NOTICE]


async def _ask(client: TelegramClient, command: Message, asks: str) -> None:
    address = ChatAddress.of(command.account, command.room)
    whom = telegram.User(int(command.author.id.partition(":")[2]), command.author.name, False)
    text, entities = question(asks, command.text, whom)
    with client.errors(refusal=SendRefused):
        await client.bot.ask(
            "sendMessage",
            chat_id=address.chat,
            message_thread_id=address.topic,
            text=text,
            entities=entities,
            reply_markup=telegram.ForceReply(selective=True),
        )


def is_command(text: str) -> bool:
    """Not one that names another bot."""
    return _COMMAND.match(text) is not None


class CommandMenus:
    """One for everybody, and a longer one that a group's admins see in its place."""

    def __init__(self, account: str, client: TelegramClient) -> None:
        self._account = account
        self._client = client
        self._shown: tuple[CommandSpec, ...] | None = None

    async def show(self, commands: tuple[CommandSpec, ...]) -> None:
        """Commands work without a menu, so nothing waits for this or fails with it."""
        if commands == self._shown:
            return
        everybodys = tuple(each for each in commands if not each.for_moderators)
        scopes = {"default": everybodys, "all_chat_administrators": commands}
        try:
            for language in ("", *in_use().languages):
                for scope, listed in scopes.items():
                    await self._set(listed, scope, language)
                await asyncio.sleep(0 if language else TRANSLATE_AFTER_SECONDS)
        except PlatformError:
            log.info("%s could not set its command menu. Typed commands still work.", self._account)
        else:
            self._shown = commands

    async def _set(self, commands: Iterable[CommandSpec], scope: str, language: str) -> None:
        """Changes are rationed, so of the many translations only those that differ are sent."""
        with speaking(language):
            menu = _menu(commands)
        ask = partial(self._client.bot.ask, scope={"type": scope}, language_code=language or None)
        with self._client.errors():
            if not language or await ask("getMyCommands") != menu:
                await ask("setMyCommands", commands=menu)


class SeenUsernames:
    """Who was lately seen under which username in each chat. The Bot API cannot look one up."""

    def __init__(self) -> None:
        self._seen: TTLCache[tuple[int, str], Person] = TTLCache(_MOST_USERNAMES, _USERNAME_SECONDS)

    def note(self, chat: int, username: str, person: Person) -> None:
        self._seen[chat, f"@{username}".lower()] = person

    def owner_of(self, chat: int, mention: str) -> Person | None:
        return self._seen.get((chat, mention.lower()))


def _menu(commands: Iterable[CommandSpec]) -> list[dict[str, str]]:
    longest = BotCommandLimit.MAX_DESCRIPTION
    return [
        {"command": command.name, "description": tr(command.description)[:longest] or command.name}
        for command in commands
        if command.listed and _NAME.fullmatch(command.name)
    ][:_MOST_COMMANDS]
