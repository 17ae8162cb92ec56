"""The connection on which Discord sends events, and what each adds to the queue.

No handler waits for anything.
"""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from memekin.core.clock import Clock
from memekin.core.errors import NeedsOwner, RetryLater
from memekin.core.messages import Message, Room
from memekin.core.platform import Host
from memekin.core.tasks import Tasks
from memekin.platforms.common import MALFORMED
from memekin.platforms.discord.arrivals import Arrivals
from memekin.platforms.discord.client import DiscordClient
from memekin.platforms.discord.commands import (
    BUSY,
    NOT_ADMITTED,
    OUTDATED,
    InteractionReader,
    SlashCommands,
)
from memekin.platforms.discord.errors import PORTAL, bad_token, unreachable
from memekin.platforms.discord.forwarding import (
    CatchUpNeeded,
    CaughtUp,
    EventQueue,
    MembershipChange,
    PendingMessage,
    RoomRemoval,
)
from memekin.platforms.discord.ids import namespaced
from memekin.platforms.discord.incoming import MessageReader
from memekin.platforms.discord.rooms import DiscordRooms
from memekin.platforms.discord.webhooks import ChannelWebhooks

MAX_UNSTORED_ANSWERS = 200
_AUDIENCE_EVENTS = (
    "guild_channel_create",
    "guild_channel_update",
    "guild_role_create",
    "guild_role_update",
    "guild_role_delete",
    "member_update",
)
CONNECT_SECONDS = 30
DROPS_PER_MINUTE = 3
IDENTIFY_SPACING_SECONDS = 5
IDENTIFY_RESERVE = 20
"""Log-ins left unused each day, because Discord resets the token of a bot that runs out."""
RESUMABLE_SECONDS = 5 * 60
NO_CONTENT = (
    "The message-content intent is off, so the bot reads only mentions, replies and DMs, "
    "and characters that share it speak under its name"
)
NO_CONTENT_REMEDY = (
    f"At {PORTAL} open the application, then Bot, turn on Message Content Intent, "
    "save, and restart Memekin"
)
_BAD_TOKEN, _SHARDING_REQUIRED, _INTENT_REFUSED = 4004, 4011, 4014
_SESSION_OVER = (4007, 4009)
_NEVER_ACCEPTED = (4010, 4012, 4013, 4014)

log = logging.getLogger(__name__)


class EventHandlers:
    def __init__(
        self,
        client: DiscordClient,
        rooms: DiscordRooms,
        reader: MessageReader,
        commands: SlashCommands,
        interactions: InteractionReader,
        webhooks: ChannelWebhooks,
        queue: EventQueue,
        background: Tasks,
    ) -> None:
        self._client = client
        self._rooms = rooms
        self._reader = reader
        self._commands = commands
        self._interactions = interactions
        self._webhooks = webhooks
        self._queue = queue
        self._background = background
        self._arrivals = Arrivals(reader, self._enqueue, background)
        self._servers: set[int] = set()
        """The servers that the bot is in."""
        self._awaited: set[int] = set()
        """The servers that a new session has named, but not yet described."""
        self._down: set[int] = set()
        """The servers in an outage."""
        self.online = asyncio.Event()
        """Set while there is a session whose servers are in the cache."""

    def handlers(self, host: Host) -> dict[str, Callable[..., None]]:
        """By the library's name for each event."""
        return {
            "connect": self._session_began,
            "resumed": self._session_resumed,
            "ready": self._stop_awaiting,
            "guild_available": self._server_arrived,
            "guild_join": self._server_arrived,
            "guild_unavailable": lambda guild: self._down.add(guild.id),
            "guild_remove": self._server_left,
            "guild_update": lambda _, guild: self._recheck(guild.id),
            **dict.fromkeys(_AUDIENCE_EVENTS, lambda part, *_: self._recheck(part.guild.id)),
            "guild_channel_delete": lambda channel: self._removed(channel.guild.id, channel.id),
            "thread_update": self._thread_updated,
            "raw_thread_delete": self._thread_deleted,
            "webhooks_update": lambda channel: self._webhooks.forget(namespaced(channel.guild.id)),
            "message": lambda raw: self._arrivals.said(raw, self._room_of(raw)),
            "raw_message_edit": lambda event: self._edit(event.message),
            "raw_message_delete": lambda event: self._deletions(event, [event.message_id]),
            "raw_bulk_message_delete": lambda event: self._deletions(event, event.message_ids),
            "interaction": partial(self._interaction, host),
        }

    def _session_began(self) -> None:
        self._rooms.forget_threads()
        self._webhooks.forget()
        self._queue.add(CatchUpNeeded())
        self._down.clear()
        self._servers = {guild.id for guild in self._client.guilds}
        self._awaited = set(self._servers)
        self.online.clear()
        self._session_resumed()

    def _session_resumed(self) -> None:
        self._queue.add(CaughtUp())
        if not self._awaited:
            self.online.set()

    def _server_arrived(self, guild: discord.Guild) -> None:
        self._down.discard(guild.id)
        # Early in a session the library calls a join a return, and may tell of it after a removal.
        if guild.id not in self._servers and self._client.get_guild(guild.id):
            self._servers.add(guild.id)
            self._queue.add(MembershipChange(namespaced(guild.id), present=True))
        # The library says `ready` only after two quiet seconds; counting servers saves those.
        if guild.id not in self._awaited:
            self._queue.add(CatchUpNeeded(namespaced(guild.id)))
        elif len(self._awaited) > 1:
            self._awaited.remove(guild.id)
        else:
            self._stop_awaiting()

    def _server_left(self, guild: discord.Guild) -> None:
        self._recheck(guild.id)
        self._servers.discard(guild.id)
        self._queue.add(MembershipChange(namespaced(guild.id), present=False))

    def _stop_awaiting(self) -> None:
        if self._awaited:
            self._awaited.clear()
            self.online.set()

    def _recheck(self, guild_id: int) -> None:
        self._queue.add_recheck(namespaced(guild_id))

    def _thread_updated(self, before: discord.Thread, thread: discord.Thread) -> None:
        if thread.archived:
            self._rooms.remember_thread(thread.id, thread)
        if thread.type != before.type:
            self._recheck(thread.guild.id)

    def _thread_deleted(self, event: discord.RawThreadDeleteEvent) -> None:
        self._rooms.remember_thread(event.thread_id, None)
        self._removed(event.guild_id, event.thread_id)

    def _removed(self, guild_id: int, channel_id: int) -> None:
        self._recheck(guild_id)
        self._queue.add(RoomRemoval(namespaced(guild_id), channel_id))

    def _edit(self, raw: discord.Message) -> None:
        self._arrivals.updated(raw, self._room_of(raw))

    def _deletions(
        self,
        event: discord.RawMessageDeleteEvent | discord.RawBulkMessageDeleteEvent,
        message_ids: Iterable[int],
    ) -> None:
        room = self._rooms.describe(event.guild_id, event.channel_id)
        for message_id in sorted(message_ids):
            if gone := self._arrivals.deleted(event.channel_id, message_id):
                self._queue.add_message(self._reader.deletion(gone, room))

    def _room_of(self, raw: discord.Message) -> Room:
        if raw.guild and raw.guild.id in self._down:
            # Early in a session, the library tells of a server's return only after its messages.
            self._server_arrived(raw.guild)
        guild_id = raw.guild.id if raw.guild else getattr(raw.channel, "guild_id", None)
        return self._rooms.describe(guild_id, raw.channel.id)

    def _enqueue(self, message: Message) -> None:
        if self._rooms.is_cached(message.room) or not self._queue.has_room_for(message.room):
            self._queue.add_message(message)
        else:
            self._queue.add(PendingMessage(self._background.start(self._placed(message))))

    def _interaction(self, host: Host, interaction: discord.Interaction) -> None:
        if interaction.channel_id is None:
            return
        room = self._room_for(interaction, interaction.channel_id)
        message = self._interactions.message(interaction, room)
        message = replace(message, room_details=self._rooms.details(room))
        is_admitted = host.admits(message)
        is_stored = bool(message.text) and self._queue.has_room_for(room)
        if is_stored and is_admitted:
            self._queue.add(
                PendingMessage(self._background.start(self._deferred(interaction, message)))
            )
            return
        if is_stored:  # the host records why it was refused
            self._queue.add_message(message)
        if len(self._background) < MAX_UNSTORED_ANSWERS:
            self._background.start(self._answer_at_once(host, interaction, message, is_admitted))

    def _room_for(self, interaction: discord.Interaction, channel_id: int) -> Room:
        """There is no time to ask for the channel of a thread, which an allow list may name."""
        room = self._rooms.describe(interaction.guild_id, channel_id)
        if not self._rooms.is_cached(room) and isinstance(interaction.channel, discord.Thread):
            self._rooms.remember_thread(channel_id, interaction.channel)
            return self._rooms.describe(interaction.guild_id, channel_id)
        return room

    async def _answer_at_once(
        self, host: Host, interaction: discord.Interaction, message: Message, is_admitted: bool
    ) -> None:
        if interaction.type is discord.InteractionType.autocomplete:
            await self._commands.complete(interaction, host, message.room, is_admitted=is_admitted)
        elif not is_admitted:
            await self._commands.refuse(interaction, NOT_ADMITTED)
        elif message.text:
            await self._commands.refuse(interaction, BUSY)
        elif not await self._commands.ask(interaction):
            await self._commands.refuse(interaction, OUTDATED)

    async def _deferred(self, interaction: discord.Interaction, message: Message) -> Message | None:
        is_promised = await self._commands.defer(interaction, discreet=message.discreet)
        return await self._placed(message) if is_promised else None

    async def _placed(self, message: Message) -> Message:
        """The message, with what Discord can tell of a room that was not in the cache."""
        if not self._rooms.is_cached(message.room):
            with contextlib.suppress(NeedsOwner):
                room = await self._rooms.look_up(message.room)
                return replace(message, room=room, room_details=self._rooms.details(room))
        return message


@dataclass(frozen=True, slots=True)
class _Session:
    url: URL
    id: str
    sequence: int | None
    last_heard: float


class GatewayConnection:
    def __init__(self, client: DiscordClient, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._session: _Session | None = None
        self._next_identify = clock.monotonic()
        self._warned = False

    async def run(self) -> NoReturn:
        """Feed events to the client until cancelled. Raises `RetryLater` or `NeedsOwner`."""
        drops: deque[float] = deque(maxlen=DROPS_PER_MINUTE + 1)
        while True:
            await self._stay_connected()
            drops.append(self._clock.monotonic())
            if len(drops) == drops.maxlen and drops[-1] - drops[0] < 60:
                raise RetryLater("Discord keeps dropping the connection")

    async def _stay_connected(self) -> None:
        """Return when the connection ends in a way that connecting again can mend."""
        try:
            await self._read(await self._connect())
        except ReconnectWebSocket as request:
            if not request.resume:
                self._session = None
        except discord.ConnectionClosed as closed:
            self._session = None
            self._accept_closure(closed.code)
        except (aiohttp.ClientError, OSError) as error:
            raise unreachable(error) from None

    async def _connect(self) -> DiscordWebSocket:
        session = self._session
        if session and self._clock.monotonic() - session.last_heard < RESUMABLE_SECONDS:
            opening = DiscordWebSocket.from_client(
                self._client,
                gateway=session.url,
                resume=True,
                session=session.id,
                sequence=session.sequence,
            )
        else:
            self._session = None
            url = await self._prepare_to_identify()
            opening = DiscordWebSocket.from_client(self._client, gateway=url, initial=True)
        async with asyncio.timeout(CONNECT_SECONDS):
            return await opening

    async def _prepare_to_identify(self) -> URL:
        """Wait until a new session may start, and return where."""
        if not self._client.reads_content and not self._warned:
            self._warned = True
            log.warning("%s. %s.", NO_CONTENT, NO_CONTENT_REMEDY)
        if (wait := self._next_identify - self._clock.monotonic()) > 0:
            await self._clock.sleep(wait)
        gateway = await self._client.call("GET", "/gateway/bot")
        budget = gateway["session_start_limit"]
        if budget["remaining"] <= IDENTIFY_RESERVE:
            raise RetryLater(
                "The bot has used nearly all of today's log-ins, and Discord would reset its "
                "token past the limit. Check that nothing restarts it in a loop",
                budget["reset_after"] / 1000,
            )
        self._next_identify = self._clock.monotonic() + IDENTIFY_SPACING_SECONDS
        return URL(gateway["url"])

    async def _read(self, socket: DiscordWebSocket) -> NoReturn:
        first_sequence = socket.sequence
        leaving = False
        try:
            while True:
                try:
                    await socket.poll_event()
                except MALFORMED:
                    log.exception("Skipped an event from Discord that could not be read")
        except asyncio.CancelledError:
            leaving = True
            raise
        finally:
            if leaving or socket.socket.close_code in _SESSION_OVER:
                self._session = None
            elif socket.session_id and socket.sequence != first_sequence:
                self._session = _Session(
                    socket.gateway, socket.session_id, socket.sequence, self._clock.monotonic()
                )
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1):
                    # 1000 ends the session, and shows the bot as offline at once.
                    await socket.close(1000 if leaving else 4000)

    def _accept_closure(self, code: int) -> None:
        """Raise unless a new session can get past this close code."""
        if code == _INTENT_REFUSED and self._client.reads_content:
            self._client.forgo_content()
        elif code == _BAD_TOKEN:
            raise bad_token() from None
        elif code == _SHARDING_REQUIRED:
            raise NeedsOwner(
                "The bot is in 2500 servers or more, which takes sharding, and Memekin has none. "
                "Spread the servers over several bots"
            ) from None
        elif code in _NEVER_ACCEPTED:
            raise NeedsOwner(
                f"Discord refuses this version of Memekin (close code {code}). Upgrade it"
            ) from None
