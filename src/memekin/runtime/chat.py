"""Chat for a sender who waits for the answer: the API, the console, the library and `memekin chat`.

The message goes through the inbox and the pipeline like any other. Only its delivery differs.
"""

import asyncio
import hashlib
import secrets
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Self, TypeAlias
from weakref import WeakValueDictionary

from cachetools import TTLCache

from memekin.characters import Cast, Character
from memekin.core.alerts import EventFeed
from memekin.core.clock import Clock, until_stored
from memekin.core.errors import StoreUnavailable
from memekin.core.messages import (
    Addressing,
    Attachment,
    Message,
    Person,
    Picture,
    Recording,
    Room,
    Visibility,
)
from memekin.core.reasons import Reason
from memekin.core.tasks import PeriodicTask, Tasks
from memekin.core.text import checked_message
from memekin.memory.rooms import ROOMS, Rooms
from memekin.runtime.accounts import API, LOCAL
from memekin.runtime.background.scheduled_actions import ScheduledActions
from memekin.runtime.commands.command import parse_command
from memekin.runtime.direct_platform import DirectPlatform, Typing
from memekin.runtime.inbox.inbox import Inbox
from memekin.runtime.records.events import DIRECT, INBOX, ChatOptions, Event
from memekin.runtime.records.exchanges import Exchange
from memekin.runtime.records.traces import Decision
from memekin.store import IndexKeys, Store, Table

PLAIN = ChatOptions()
A_PICTURE, A_NOTE = "[a picture]", "[a voice message, which cannot be played here]"
ERASING = ("forget", "correct")
PICTURES_KEPT_BYTES, PICTURES_KEPT_SECONDS = 32 * 2**20, 6 * 3600
HEARTBEAT_SECONDS = 2
HEARTBEAT_LASTS = timedelta(seconds=10)


@dataclass(frozen=True, slots=True)
class _Heartbeat:
    """While it is on record, a process is answering its own senders, and no other does."""

    process: str
    until: datetime


HEARTBEATS = Table("heartbeats", _Heartbeat, lambda it: IndexKeys(it.process, expires=it.until))


@dataclass(frozen=True, slots=True)
class Reply:
    """A character's answer, or its silence.

    Attributes:
        text: Empty if the character stayed silent.
        reason: Why it answered, or why not.
        notice: Reminders that have fallen due and, with a user's first reply, the line that tells
            them that the characters remember. Show it.
        picture: A meme that comes with it, as a file's `name` and `data`.
    """

    character: str
    text: str
    reason: str
    notice: str = ""
    picture: Attachment | None = None


@dataclass(frozen=True, slots=True)
class ChatResult:
    """A reply or a silence, and the trace that explains it."""

    reply: Reply
    trace: str
    decision: Decision
    reaction: str = ""
    note: str = ""
    """What its picture shows. It is also the text of a reply that has no words."""
    heard: str = ""
    """The message as it was read: with its note's transcript and its pictures' descriptions."""
    voice: Attachment | None = None
    """The reply, spoken."""

    @classmethod
    def of(cls, exchange: Exchange, cast: tuple[str, ...]) -> Self:
        trace, parts, note = exchange.traces[0], exchange.parts, exchange.picture_note
        reply = Reply(
            character=trace.decision.character or (cast[0] if len(cast) == 1 else ""),
            text="".join(part.text for part in parts) or note,
            reason=trace.decision.reason,
            notice=exchange.notice,
            picture=next((part.file for part in parts if part.file), None),
        )
        return cls(
            reply,
            trace.id,
            trace.decision,
            reaction="".join(part.reaction for part in parts),
            note=note,
            heard=exchange.heard[0].text if exchange.heard else "",
            voice=next((part.voice.file for part in parts if part.voice), None),
        )


@dataclass(frozen=True, slots=True)
class Stored:
    """The first news of a message. From now on it outlasts this process."""


ChatNews: TypeAlias = Stored | Typing | ChatResult


class SyncChat:
    def __init__(
        self,
        *,
        cast: Cast,
        clock: Clock,
        inbox: Inbox,
        serve: Callable[[str], Awaitable[None]],
        platforms: Mapping[str, DirectPlatform],
        rooms: Rooms,
        scheduled_actions: ScheduledActions,
        store: Store,
        tasks: Tasks,
    ) -> None:
        self.unanswered: list[Message] = []
        self.held_bytes = 0
        """Of the pictures and voice notes that wait with their messages."""
        self.pictures: TTLCache[str, Attachment] = TTLCache(
            PICTURES_KEPT_BYTES, PICTURES_KEPT_SECONDS, clock.monotonic, lambda it: len(it.data)
        )
        """Those of detached messages' replies, by the reply's key. They are never stored."""
        self._cast = cast
        self._clock = clock
        self._inbox = inbox
        self._serve_room = serve
        self._platforms = platforms
        self._rooms = rooms
        self._scheduled_actions = scheduled_actions
        self._store = store
        self._tasks = tasks
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._feeds: WeakValueDictionary[str, EventFeed] = WeakValueDictionary()
        self._process = secrets.token_hex(8)
        self._next_heartbeat = 0.0
        self._is_started = False

    async def dm(
        self,
        character: Character,
        text: str,
        person: Person,
        options: ChatOptions = PLAIN,
        account: str = LOCAL,
    ) -> ChatResult:
        """Say something to one character. Raises as `ask` does."""
        room, options = dm_of(account, character.id, person), replace(options, cast=(character.id,))
        news = self.ask(self.event_for(account, room, person, text, options), options.files)
        (result,) = [each async for each in news if isinstance(each, ChatResult)]
        return result

    def event_for(
        self, account: str, room: Room, person: Person, text: str, options: ChatOptions
    ) -> Event:
        id_, command = f"{account}:{uuid.uuid4().hex}", parse_command(text)
        note = None
        if options.voice is not None:
            size = len(options.voice)
            note = Recording(f"{id_}/voice", A_NOTE, size=size, is_own=options.voice_is_own)
            text = f"{text}\n{A_NOTE}".strip()
        elif options.pictures and not text.strip():
            text = A_PICTURE
        message = Message(
            id=id_,
            account=account,
            room=room,
            author=replace(person, name=options.name or person.name),
            text=checked_message(text),
            at=self._clock.now(),
            addressing=Addressing.DIRECT,
            quote=options.quote,
            pictures=tuple(Picture(f"{id_}/{number}") for number in range(len(options.pictures))),
            recording=note,
            # The rest of what moderators do needs a platform.
            by_moderator=options.privileged and command is not None and command.name == "reset",
        )
        ticket = self._new_ticket()
        chat = replace(options, name="", pictures=(), voice=None, quote=None, ticket=ticket)
        return replace(self._inbox.receive(message), chat=chat)

    def ask(self, event: Event, files: tuple[bytes, ...] = ()) -> AsyncIterator[ChatNews]:
        """The answer, and then any banter. It runs to its end, whether or not the sender stays.

        Raises `ModelError`, once that has its trace, or `StoreUnavailable`.
        """
        news: asyncio.Queue[ChatNews | None] = asyncio.Queue()  # banter's depth bounds it
        self.start()
        self.unanswered.append(event.message)
        self.held_bytes += sum(map(len, files))
        conversing = self._tasks.start(self._converse(event, files, news.put_nowait))
        conversing.add_done_callback(lambda _: news.put_nowait(None))

        async def told() -> AsyncIterator[ChatNews]:
            while each := await news.get():
                yield each
            await conversing

        return told()

    async def accept(self, event: Event, files: tuple[bytes, ...] = ()) -> None:
        """Return once the message is stored. Its answer goes to its author's feed."""
        news = self.ask(event, files)
        await anext(news)

        async def finish() -> None:
            async for _ in news:
                pass

        self._tasks.spawn(finish(), "a message in a chat")

    def feed_of(self, person: str) -> EventFeed:
        """What becomes of a person's messages in this process, for as long as the feed is held.

        The kinds are `news`, `error`, `end` and `erased`. Each has the message's `event`.
        """
        return self._feeds.setdefault(person, EventFeed())

    def start(self) -> None:
        """From now on, also answer the messages that a process accepted before it died."""
        if not self._is_started:
            self._is_started = True
            task = PeriodicTask("messages that were left", self._adopt_left, HEARTBEAT_SECONDS)
            self._tasks.repeat(task)

    def _new_ticket(self) -> str:
        return f"{self._process}/{secrets.token_hex(8)}"

    async def _beat(self) -> None:
        if (now := time.monotonic()) >= self._next_heartbeat:
            heartbeat = _Heartbeat(self._process, self._clock.now() + HEARTBEAT_LASTS)
            await self._store.write(HEARTBEATS.put(heartbeat))
            self._next_heartbeat = now + HEARTBEAT_SECONDS

    async def _adopt_left(self) -> None:
        for event in await self._store.all(INBOX, DIRECT):
            chat = event.chat or PLAIN
            if (process := chat.ticket.partition("/")[0]) == self._process:
                await self._beat()
            elif not await self._store.present(HEARTBEATS, [process]):
                await self._adopt(event, chat)

    async def _adopt(self, left: Event, chat: ChatOptions) -> None:
        if chat.off_the_record:
            await self._store.write(INBOX.delete(left.id))
        elif self._cast.keys() & chat.cast:
            await self._beat()
            ours = replace(left, chat=replace(chat, ticket=self._new_ticket()))
            await self._store.amend(INBOX, left.id, lambda it: ours if it == left else it)
            if await self._store.get(INBOX, left.id) == ours:
                answering = self._converse(ours, (), lambda news: None)
                self._tasks.spawn(answering, "a message from before the restart")

    async def _converse(
        self, event: Event, files: tuple[bytes, ...], tell: Callable[[ChatNews], None]
    ) -> None:
        message, command = event.message, parse_command(event.message.text)
        try:
            await self._rooms.note([message.room], message.account)
            async for news in self._send(event, files):
                if isinstance(news, ChatResult) and message in self.unanswered:
                    self.unanswered.remove(message)
                    news = await self._with_reminders(news, event)
                if isinstance(news, ChatResult):
                    self._keep_picture(news, event)
                    if command and command.name in ERASING:
                        self._publish("erased", event)
                tell(news)
                self._publish("news", event, news=news)
        except Exception as error:
            self._publish("error", event, error=error)
            if isinstance(error, StoreUnavailable):  # it will be sent again, so it must not stay
                withdraw = partial(self._store.write, INBOX.delete(event.id))
                self._tasks.spawn(until_stored(self._clock, withdraw), "a message that was refused")
            raise
        else:
            self._publish("end", event)
        finally:
            self.held_bytes -= sum(map(len, files))
            if message in self.unanswered:
                self.unanswered.remove(message)
        in_a_group = message.room.visibility is not Visibility.DIRECT
        if in_a_group and event.chat and event.chat.from_a_stranger:  # the room was theirs alone
            await self._store.write(ROOMS.delete(message.room.id))

    def _publish(self, kind: str, event: Event, **facts: object) -> None:
        feed = self._feeds.get(event.message.author.id)
        if feed and not (event.chat or PLAIN).off_the_record:
            feed.publish(kind, event=event, **facts)

    def _keep_picture(self, result: ChatResult, event: Event) -> None:
        picture, turns = result.reply.picture, result.decision.turns
        if picture and turns and (event.chat or PLAIN).detached:
            self.pictures[turns[-1]] = picture

    async def _send(self, event: Event, files: tuple[bytes, ...] = ()) -> AsyncIterator[ChatNews]:
        cast, is_first = event.chat.cast if event.chat else (), True
        with self._platforms[event.message.account].awaiting(event, files) as answers:
            await self._beat()
            await self._inbox.add([event])
            serve = partial(self._serve, event.message.room.id)
            is_promised = event.chat and event.chat.detached  # so nobody would send it again
            serving = self._tasks.start(
                until_stored(self._clock, serve) if is_promised else serve()
            )
            serving.add_done_callback(lambda _: answers.put_nowait(None))
            yield Stored()
            while answer := await answers.get():
                if isinstance(answer, Typing):
                    yield answer
                    continue
                if is_first and answer.error:
                    raise answer.error
                if is_first or (answer.character and not answer.error):
                    yield ChatResult.of(answer, cast)
                if not answer.side_effects.next:
                    return
                is_first = False
        await serving
        if is_first:  # it was taken out of the inbox
            yield ChatResult.of(Exchange.of([event], Decision.silent(Reason.FORGOTTEN)), cast)

    async def _serve(self, room: str) -> None:
        async with self._locks.setdefault(room, asyncio.Lock()):
            await self._serve_room(room)

    async def _with_reminders(self, result: ChatResult, event: Event) -> ChatResult:
        """Nothing can be sent here unasked, so what is due comes with the next reply."""
        chat, message = event.chat or PLAIN, event.message
        may_act = any(self._cast[id_].actions for id_ in chat.cast if id_ in self._cast)
        overtook = event.urgent and any(each.room == message.room for each in self.unanswered)
        if not may_act or overtook or chat.off_the_record or result.decision.limited_until:
            return result
        texts = []
        for due in await self._scheduled_actions.due_for(message):
            ticket = self._new_ticket()
            due = replace(due, chat=ChatOptions(cast=chat.cast, ticket=ticket))
            texts += [it.reply.text async for it in self._send(due) if isinstance(it, ChatResult)]
        notice = "\n".join(filter(None, (*texts, result.reply.notice)))
        return replace(result, reply=replace(result.reply, notice=notice))


def dm_of(account: str, character: str, person: Person) -> Room:
    whose = nameless(person) if account == API else person.id
    return Room(f"{account}:dm:{character}:{whose}", Visibility.DIRECT)


def nameless(person: Person) -> str:
    """For a room's id, which is shown to those who may not know what a key calls its users."""
    return hashlib.blake2b(person.id.encode(), digest_size=16).hexdigest()
