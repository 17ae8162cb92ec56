"""Conversations through the API: whose they are, and how many may wait."""

import math
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from memekin.api.auth.keys import Caller
from memekin.api.errors import ApiError, too_soon
from memekin.characters import Cast, Character
from memekin.core.clock import Clock
from memekin.core.messages import Person, Room, Visibility
from memekin.core.reasons import Reason
from memekin.runtime.accounts import API, LOCAL
from memekin.runtime.chat import PLAIN, ChatNews, ChatResult, SyncChat, dm_of, nameless
from memekin.runtime.records.events import INBOX, ChatOptions, Event
from memekin.runtime.records.traces import TRACES, Decision, Outcome, Trace
from memekin.spending.caps import stranger_id
from memekin.store import Store

MOST_WAITING, MOST_OF_THE_OWNERS, MOST_WAITING_IN_ALL = 5, 50, 500
MOST_HELD_BYTES = 128 * 2**20
MOST_PIECES = 200
TRACES_READ = 100
"""How far back a message is known for one that was sent before."""


@dataclass(frozen=True, slots=True)
class Talk:
    """One person's side of a conversation."""

    room: Room
    person: Person
    cast: tuple[str, ...]
    is_remembered: bool

    def turn_id(self, id: str) -> str:
        """In a shared room, nobody's id can stand for another's message."""
        return f"{nameless(self.person)}:{id}"

    def id_of(self, turn_id: str) -> str:
        return turn_id.removeprefix(self.turn_id(""))

    def has(self, event: Event) -> bool:
        message = event.message
        return message.room.id == self.room.id and message.author.id == self.person.id


class ApiChats:
    """A key's users are members. Only the owner, at the console, is privileged."""

    def __init__(self, chat: SyncChat, cast: Cast, clock: Clock, owner: Person) -> None:
        self._chat = chat
        self._cast = cast
        self._clock = clock
        self._owner = owner
        self.pictures, self.feed_of = chat.pictures, chat.feed_of

    def talk(
        self, caller: Caller, character: Character | None, user: str | None, room: str | None = None
    ) -> Talk:
        """A DM with the character, or else a room with all whom the caller sees."""
        person, is_remembered = caller.person(user, room), caller.remembers(user, room)
        if character:
            return Talk(self.room_of(character.id, person), person, (character.id,), is_remembered)
        cast = tuple(filter(caller.sees, self._cast))
        return Talk(self.whole_room(caller, person, room), person, cast, is_remembered)

    async def say(
        self,
        caller: Caller,
        character: Character,
        text: str,
        user: str | None,
        options: ChatOptions = PLAIN,
    ) -> ChatResult:
        """A DM. Raises as `ask` does."""
        news = self.ask(self.talk(caller, character, user), text, options)
        (result,) = [each async for each in news if isinstance(each, ChatResult)]
        return result

    async def ask(self, talk: Talk, text: str, options: ChatOptions) -> AsyncIterator[ChatNews]:
        """The answer, and then any banter. Raises `ModelError`, or `ApiError` for a limit."""
        is_answered = False
        async for news in self._chat.ask(self._admitted(talk, text, options), options.files):
            if isinstance(news, ChatResult) and not is_answered:
                is_answered = True
                self._refuse_if_limited(news)
            yield news

    async def accept(self, talk: Talk, text: str, options: ChatOptions, store: Store) -> bool:
        """Store a message, unless its id waits or was answered. False if it was answered."""
        if any(event.turn_id == options.id for event in await waiting_in(talk, store)):
            return True
        for trace in await store.newest(TRACES, ("room", talk.room.id), limit=TRACES_READ):
            if trace.message == options.id and not may_be_retried(trace.decision):
                return False
        event = self._admitted(talk, text, replace(options, detached=True))
        await self._chat.accept(event, options.files)
        return True

    def room_of(self, character: str, person: Person) -> Room:
        """The person's DM with a character."""
        return dm_of(self._account_of(person), character, person)

    def whole_room(self, caller: Caller, person: Person, name: str | None) -> Room:
        """One that the caller's users share by its name, or else the person's own."""
        which = f"room:{name}" if name else f"own:{nameless(person)}"
        return Room(f"{self._account_of(person)}:{caller.id}:{which}", Visibility.PRIVATE)

    def is_own(self, caller: Caller, trace: Trace) -> bool:
        """Whether it is of one of the caller's users, or of banter in one of its rooms."""
        if trace.account == LOCAL and caller.owner:
            return trace.person == caller.owner.id or trace.room.startswith(f"{LOCAL}:{caller.id}:")
        own = (f"{API}:{caller.id}:", stranger_id(caller.id, ""))
        return trace.account == API and (trace.person.startswith(own) or trace.room.startswith(own))

    def _account_of(self, person: Person) -> str:
        return LOCAL if person.id == self._owner.id else API

    def _admitted(self, talk: Talk, text: str, options: ChatOptions) -> Event:
        if not talk.cast:
            raise ApiError(404, "not_found", "There is no character to talk to. Add one first.")
        account, waiting = self._account_of(talk.person), self._chat.unanswered
        options = replace(
            options,
            cast=talk.cast,
            from_a_stranger=not talk.is_remembered,
            privileged=account == LOCAL,
        )
        event = self._chat.event_for(account, talk.room, talk.person, text, options)
        theirs = sum(message.author.id == talk.person.id for message in waiting)
        most = MOST_OF_THE_OWNERS if options.privileged else MOST_WAITING
        size = sum(map(len, options.files))
        if (
            (theirs >= most and not event.urgent)
            or len(waiting) >= MOST_WAITING_IN_ALL
            or (size and self._chat.held_bytes + size > MOST_HELD_BYTES)
        ):
            raise too_soon("Too many messages are waiting for their replies. Let one end.", 2)
        return event

    def _refuse_if_limited(self, result: ChatResult) -> None:
        if until := result.decision.limited_until:
            seconds = max(math.ceil((until - self._clock.now()).total_seconds()), 1)
            reason = result.decision.reason
            raise too_soon(f"No reply: {reason}. Try again in {seconds:,} s.", seconds)


async def waiting_in(talk: Talk, store: Store) -> list[Event]:
    """The person's messages that are stored and not yet answered, the oldest first."""
    events = await store.all(INBOX, ("room", talk.room.id))
    return [event for event in events if talk.has(event) and event.message.text]


def may_be_retried(decision: Decision) -> bool:
    """Whether what kept a reply from coming may pass."""
    is_held_back = decision.kind is Reason.PAUSED or decision.limited_until is not None
    return decision.outcome is Outcome.FAILED or is_held_back


def pieces_of(text: str) -> list[str]:
    """Words, or runs of them in a long text, that add up to the text."""
    words = re.findall(r"\S+\s*|\s+", text)
    step = len(words) // MOST_PIECES + 1
    return ["".join(words[start : start + step]) for start in range(0, len(words), step)]
