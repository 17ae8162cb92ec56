"""One Telegram bot as a `Platform`, and its polling for updates."""

import asyncio
import logging
import re
import time
from collections.abc import Collection, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn

from telegram.constants import FloodLimit

from memekin.config.accounts import AccountSettings
from memekin.core.alerts import DiagnosticFinding
from memekin.core.clock import Clock
from memekin.core.errors import PlatformError, RoomGone, SendRefused
from memekin.core.messages import (
    Message,
    Part,
    Persona,
    Picture,
    Reactions,
    Recording,
    Room,
    Visibility,
    VoiceNote,
)
from memekin.core.platform import BarePlatform, BotProfile, Host, MemberStatus, Rate
from memekin.core.text import translatable
from memekin.languages import tr
from memekin.platforms.common import AccountCast, PlatformClock
from memekin.platforms.telegram import pictures
from memekin.platforms.telegram.client import (
    MALFORMED,
    NOT_STARTED,
    PAGE_SIZE,
    GroupUpgrade,
    TelegramClient,
)
from memekin.platforms.telegram.commands import (
    ButtonPress,
    CommandMenus,
    SeenUsernames,
    acknowledge,
)
from memekin.platforms.telegram.content import load_text_files, text_files_in
from memekin.platforms.telegram.doctor import check_up
from memekin.platforms.telegram.groups import GroupCache
from memekin.platforms.telegram.ids import DM, ChatAddress, account_id
from memekin.platforms.telegram.incoming import MembershipChange, ParsedUpdate, UpdateReader
from memekin.platforms.telegram.moderators import ModeratorCheck
from memekin.platforms.telegram.outgoing import TelegramSender, room_for_text

if TYPE_CHECKING:
    from memekin.platforms.live.check import LiveCheck

_LONG_POLL_SECONDS = 25
# Keeps the loop from spinning on a server that does not hold an empty poll.
_IDLE_POLL_SECONDS = 0.05
ALBUM_SECONDS = 0.4
"""How long the rest of an album is waited for, each time that it has grown."""
_MOST_ALBUM_WAITS = 5
_TARGET = re.compile(r"(?P<id>-?[0-9]{1,20})(:(?P<topic>[0-9]{1,20}))?|@\w+")
_GENERAL = 1
"""The topic that links give for what is the chat itself."""
_OWN_LINK = "https://t.me/<bot>"
"""Stands for the bot's link until Telegram has told its username."""

log = logging.getLogger(__name__)


class UpdatePoller:
    """The `getUpdates` loop, which confirms nothing until the host has stored it."""

    def __init__(
        self, client: TelegramClient, reader: UpdateReader, moderators: ModeratorCheck, host: Host
    ) -> None:
        self._client = client
        self._reader = reader
        self._host = host
        self._moderators = moderators
        self._groups = GroupCache(client)
        self._offset: int | None = None
        self._last_upgrade: GroupUpgrade | None = None

    async def run(self) -> NoReturn:
        while await self._poll(wait=0) >= PAGE_SIZE:
            pass
        self._host.ready()
        while True:
            earliest_next = time.monotonic() + _IDLE_POLL_SECONDS
            if not await self._poll(wait=_LONG_POLL_SECONDS):
                await asyncio.sleep(earliest_next - time.monotonic())

    async def aclose(self) -> None:
        await self._groups.close()

    async def _poll(self, wait: int) -> int:
        """Confirm the last page, hand over the next, and return how many updates it had."""
        updates = await self._page(wait)
        # Telegram may be partway through an album. Asking again from here confirms nothing more.
        for _ in range(_MOST_ALBUM_WAITS):
            if len(updates) >= PAGE_SIZE or not (items := _album_items(updates)):
                break
            await asyncio.sleep(ALBUM_SECONDS)
            updates = await self._page(wait=0)
            if _album_items(updates) == items:
                break
        count = len(updates)
        if count >= PAGE_SIZE and (last := pictures.album_of(updates[-1].get("message"))):
            albums = [pictures.album_of(update.get("message")) for update in updates]
            updates = updates[: albums.index(last)] or updates
        await self._hand_over(self._reader.albums.folded(updates))
        # An offset is not kept once it has been sent: after a quiet week, ids restart at random.
        self._offset = max((update["update_id"] + 1 for update in updates), default=None)
        return count

    async def _page(self, wait: int) -> list[dict[str, Any]]:
        with self._client.errors():
            page = await self._client.bot.get_raw_updates(self._offset, wait)
        return [u for u in page if isinstance(u, dict) and isinstance(u.get("update_id"), int)]

    async def _hand_over(self, updates: list[dict[str, Any]]) -> None:
        """One `accept` for the page, unless something happens to a room in the middle of it."""
        messages: list[Message] = []
        presses: list[ButtonPress] = []
        await self._load_text_files(updates)
        for update in updates:
            match self._read(update):
                case Message() as message:
                    messages.append(message)
                case ButtonPress() as press:
                    is_barred = press.message and not self._host.admits(press.message)
                    presses.append(replace(press, is_barred=bool(is_barred)))
                    if press.message and not press.asks:
                        messages.append(press.message)
                case Reactions() as reactions:
                    self._host.reacted(reactions)
                # Telegram tells of an upgrade twice, in the old chat and in the new.
                case GroupUpgrade() as upgrade if upgrade != self._last_upgrade:
                    await self._accept(messages)
                    messages = []
                    await self._host.room_moved(upgrade.old.room, upgrade.new.room)
                    self._last_upgrade = upgrade
                case MembershipChange(chat, present, room, details):
                    await self._accept(messages)
                    messages = []
                    await self._host.membership_changed(str(chat), present=present)
                    await self._host.rooms_seen(str(chat), [(room, details)] * present)
        await self._accept(messages)
        await self._hand_over_responses(updates)
        if presses:
            await asyncio.gather(*(acknowledge(self._client, press) for press in presses))

    async def _hand_over_responses(self, updates: list[dict[str, Any]]) -> None:
        for update in updates if self._host.has_hooks else ():
            for response in self._reader.responses(update):
                await self._host.responded(response)

    async def _load_text_files(self, updates: list[dict[str, Any]]) -> None:
        wanted = []
        for update in updates:
            if files := list(text_files_in(update)):
                message = self._read(update)
                wanted += (
                    files if isinstance(message, Message) and self._host.admits(message) else []
                )
        if wanted:
            await load_text_files(self._client, wanted)

    async def _accept(self, messages: list[Message]) -> None:
        if in_groups := [m for m in messages if m.room.visibility is not Visibility.DIRECT]:
            await self._groups.look_up([each for each in in_groups if self._host.admits(each)])
            messages = [self._groups.described(message) for message in messages]
        if any("/" in message.text for message in messages):
            messages = await self._moderators.marked(messages)
        if messages:
            await self._host.accept(messages)

    def _read(self, update: dict[str, Any]) -> ParsedUpdate | None:
        try:
            return self._reader.read(update)
        except MALFORMED as error:
            # The error's text may quote a member.
            log.warning(
                "%s skipped update %d, which it cannot read (%s)",
                self._reader.account,
                update["update_id"],
                type(error).__name__,
            )
            return None


def _album_items(updates: list[dict[str, Any]]) -> int:
    return sum(bool(pictures.album_of(update.get("message"))) for update in updates)


class TelegramPlatform(BarePlatform):
    """A bot that speaks for one character, or for several behind a name prefix."""

    blind_spots = translatable(
        "Telegram never tells a bot that a message was deleted, so deleting one does not make the "
        "characters forget it. Edits do reach the bot, unless it stays off for more than a day."
    )

    def __init__(
        self, settings: AccountSettings, cast: Sequence[Persona], clock: Clock | None = None
    ) -> None:
        token = settings.token.get_secret_value()
        self.id = account_id(token)
        self._account_cast = AccountCast(cast)
        self.recast(cast)
        self._settings = settings
        self._clock = clock or Clock()
        self._client = TelegramClient(token, settings.base_url, PlatformClock(self._clock))
        self._bot = self._client.bot
        self._sender = TelegramSender(self.id, self._client, self._account_cast)
        self._menus = CommandMenus(self.id, self._client)
        self._moderators = ModeratorCheck(self._client)
        self._usernames = SeenUsernames()

    @property
    def profile(self) -> BotProfile | None:
        if not (name := self._client.username):
            return None
        return BotProfile(f"@{name}", self._link, f"{self._link}?startgroup=true")

    async def listen(self, host: Host) -> None:
        self._sender.host = host
        me = await self._client.identify()
        with self._client.errors():
            await self._bot.delete_webhook()
        menu = asyncio.create_task(self._menus.show(tuple(host.commands)))
        try:
            reader = UpdateReader(self.id, me, self._usernames, self._client.time)
            async with aclosing(
                UpdatePoller(self._client, reader, self._moderators, host)
            ) as poller:
                await poller.run()
        finally:
            menu.cancel()
            await asyncio.wait([menu])

    async def send(self, part: Part) -> str:
        # A command left over from the last run may be answered before `listen` has connected.
        if not part.persona and _OWN_LINK in part.text:
            await self._client.identify()
            part = replace(part, text=part.text.replace(_OWN_LINK, self._link))
        return await self._sender.send(part)

    async def now(self) -> datetime:
        return await self._client.time.now_by_asking(self._client.identify)

    async def room_at(self, chat: str) -> Room:
        """For `ID`, `ID:TOPIC` or `@name`. Only a send can tell whether a topic is still there."""
        if (named := _TARGET.fullmatch(chat)) is None:
            raise SendRefused(
                "That is no Telegram chat. Write `CHAT_ID`, `CHAT_ID:TOPIC_ID` or `@name`."
            )
        with self._client.errors(refusal=SendRefused):
            found = await self._bot.ask_about("getChat", int(named["id"]) if named["id"] else chat)
            address = ChatAddress.of_chat(self.id, found)
        topic = int(named["topic"] or 0)
        if not topic or (topic == _GENERAL and address.kind != DM):
            return address.room
        if address.kind != DM and not found.get("is_forum"):
            raise RoomGone("That Telegram chat has no topics. Leave the topic's number out.")
        return replace(address, topic=topic).room

    async def dm_with(self, person: str) -> Room:
        if not re.fullmatch(r"[0-9]{1,20}", user := person.removeprefix("telegram:")):
            raise SendRefused("That is no Telegram user's id. /whoami gives a person theirs.")
        try:
            return await self.room_at(user)
        except RoomGone as error:
            if "chat not found" in str(error).lower():
                raise RoomGone(NOT_STARTED) from None
            raise

    async def standing(self, message: Message) -> MemberStatus:
        return MemberStatus(await self._moderators.wrote(message))

    async def member_names(self, room: Room, starts: Collection[str]) -> Collection[str]:
        return await self._moderators.names_in(ChatAddress.of(self.id, room).chat)

    async def find(self, part: Part, since: datetime) -> str | None:
        raise PlatformError("Telegram does not tell a bot whether a message of its own arrived.")

    async def delete(self, room: Room, id: str) -> None:
        await self._sender.delete(room, id)

    async def fetch(self, file: Picture | Recording) -> bytes:
        return await pictures.fetch(self._client, file)

    def recast(self, cast: Sequence[Persona]) -> None:
        self.cast = self._account_cast.cast = tuple(cast)
        self.text_limit = room_for_text(
            [each.name for each in cast if self._account_cast.is_shared]
        )

    async def show_typing(self, room: Room) -> None:
        await self._sender.show_typing(room)

    def private_way(self, command: str) -> str:
        # The link comes last, so that no full stop is taken for a part of it.
        link = f"{self._link}?start={command}"
        return tr("To keep this private, open our DM and tap Start: {link}", link=link)

    def link_to(self, room: Room, id: str) -> str:
        return ChatAddress.of(self.id, room).link_to(id)

    def rates(self, room: Room) -> Sequence[Rate]:
        if not self._settings.pacing:
            return ()
        address = ChatAddress.of(self.id, room)
        rates = [
            Rate("bot", FloodLimit.MESSAGES_PER_SECOND.value, 1),
            Rate(f"chat:{address.chat}", FloodLimit.MESSAGES_PER_SECOND_PER_CHAT.value, 1),
        ]
        if address.kind != DM:
            per_minute = FloodLimit.MESSAGES_PER_MINUTE_PER_GROUP.value
            rates.append(Rate(f"group:{address.chat}", per_minute, 60))
        return rates

    async def diagnose(self) -> Sequence[DiagnosticFinding]:
        return await check_up(self._client, self._settings.allow)

    def live_check(self, voice: VoiceNote | str) -> "LiveCheck":
        """For an adapter that does not listen. `voice` is a note, or why there is none."""
        from memekin.platforms.telegram.live import TelegramLiveCheck

        return TelegramLiveCheck(self, self._client, voice, self._clock)

    async def close(self) -> None:
        await self._client.close()

    @property
    def _link(self) -> str:
        return f"https://t.me/{name}" if (name := self._client.username) else _OWN_LINK
