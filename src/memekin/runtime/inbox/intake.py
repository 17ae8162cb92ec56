"""The runtime as an adapter sees it: the way into the inbox."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from cachetools import LRUCache

from memekin.config.sections import Limits
from memekin.core.clock import Clock, until_stored
from memekin.core.menu import MENU
from memekin.core.messages import (
    Action,
    Addressing,
    MemberReaction,
    Message,
    Person,
    Persona,
    Picture,
    Reactions,
    Room,
    RoomDetails,
    Visibility,
    Vote,
)
from memekin.core.platform import Bookmark, CommandSpec
from memekin.core.reasons import Reason
from memekin.core.text import LONGEST_MESSAGE, well_formed
from memekin.languages import Catalogues
from memekin.memory.rooms import Rooms
from memekin.memory.seen_rooms import SeenRooms, note_seen
from memekin.memory.turns import TURNS
from memekin.runtime import accounts as access
from memekin.runtime.accounts import Account
from memekin.runtime.background.counting import AnalyticsCounter
from memekin.runtime.inbox.inbox import Inbox
from memekin.runtime.records.community_characters import CommunityCharacters
from memekin.runtime.records.events import INBOX, Event
from memekin.runtime.records.exchanges import SENT
from memekin.runtime.records.room_state import (
    CHOSEN_CHARACTERS,
    RECENT_CHARACTERS,
    ROOM_ACTIVITY,
    SCHEDULED_EVENTS,
)
from memekin.runtime.records.traces import Decision, Trace
from memekin.runtime.tools.data import SCHEDULED_ACTIONS
from memekin.runtime.tools.hook_queue import HookQueue
from memekin.store import Change, Store
from memekin.store.tables import Tag

ROOMS_PER_REPLY = 5
"""A minute's rooms, for each reply that one person may have in it."""
MOST_PEOPLE = 1_000
MOST_RECHECKED = 1_000


class RoomSpamLimit:
    """It goes by when a message was said, so neither a backlog nor a repeat counts as a flood."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._rooms: LRUCache[tuple[str, int], set[str]] = LRUCache(MOST_PEOPLE)

    def goes_too_far(self, message: Message) -> bool:
        if message.action is not Action.SAID:
            return False
        minute = int(message.at.timestamp()) // 60
        rooms = self._rooms.setdefault((message.author.id, minute), set())
        if len(rooms) < ROOMS_PER_REPLY * self.limits.replies_per_minute:
            rooms.add(message.room.id)
        return message.room.id not in rooms


async def move(store: Store, old: Room, new: Room) -> None:
    """Doing so twice is harmless."""
    there = ("room", old.id)
    changes: list[Change] = []
    if activity := await store.get(ROOM_ACTIVITY, old.id):
        changes += ROOM_ACTIVITY.put(replace(activity, room=new)), ROOM_ACTIVITY.delete(old.id)
    for table in (CHOSEN_CHARACTERS, RECENT_CHARACTERS):
        for active in await store.all(table, there):
            changes += table.put(replace(active, room=new.id)), table.delete(active.id)
    for scheduled_event in await store.all(SCHEDULED_EVENTS, there):
        changes.append(
            SCHEDULED_EVENTS.put(
                replace(scheduled_event, event=scheduled_event.event.moved_to(new))
            )
        )
    for scheduled_action in await store.all(SCHEDULED_ACTIONS, there):
        message = replace(scheduled_action.message, room=new, ref="")
        changes.append(SCHEDULED_ACTIONS.put(replace(scheduled_action, message=message)))
    await store.write(*changes)


@dataclass(frozen=True, slots=True)
class Intake:
    """A `Host` for one account."""

    account: Account
    own_ids: Collection[str]
    counting: AnalyticsCounter
    hook_queue: HookQueue
    inbox: Inbox
    rooms: Rooms
    room_spam: RoomSpamLimit
    store: Store
    clock: Clock
    wake: Callable[[str, bool], None]
    """Told of a room with a new message, and whether that is urgent."""
    wake_all: Callable[[], None]
    commands: Sequence[CommandSpec] = MENU
    catalogues: Catalogues = field(default_factory=Catalogues)
    expect: Callable[[str, Sequence[str]], None] = lambda text, characters: None
    """Told of words that will most likely be answered, while they are still being stored."""

    async def accept(self, messages: Sequence[Message]) -> None:
        admitted, refused = [], []
        for message in messages:
            event = self.inbox.receive(_well_formed(message))
            if reason := self._refusal(event):
                refused.append(
                    Trace.of(event, Decision.silent(reason, called=False, limit=LONGEST_MESSAGE))
                )
            else:
                admitted.append(event)
                if message.addressing is not Addressing.NONE and not event.urgent:
                    self.expect(event.message.text, self.account.characters)
        await until_stored(self.clock, partial(self._store, admitted, refused))
        self.counting.refused(refused)
        for event in admitted:
            self.wake(event.message.room.id, event.urgent)

    async def stay_connected(self) -> None:
        """The adapter's own lines and menus then have the owner's wording."""
        with self.catalogues.speaking(""):
            await self.account.stay_connected(self)

    def ready(self) -> None:
        self.account.went_online()
        self.wake_all()

    def admits(self, message: Message) -> bool:
        return self._bar(message) is None

    async def remembered(self, room: Room) -> Collection[str]:
        return await until_stored(self.clock, partial(self._remembered, ("room", room.id)))

    async def bookmarks(self) -> Sequence[Bookmark]:
        return await until_stored(self.clock, partial(self.inbox.bookmarks, self.account.id))

    async def known_rooms(self, community: str) -> Sequence[Room]:
        return await until_stored(self.clock, partial(self.rooms.confirmed_in, community))

    async def own_characters(self, room: Room) -> Sequence[Persona]:
        if room.visibility is Visibility.DIRECT:
            return ()
        made = await CommunityCharacters(self.store).approved(await self.rooms.community_id(room))
        return [Persona(each.id, each.name) for each in made]

    async def rooms_seen(self, where: str, rooms: Sequence[tuple[Room, RoomDetails]]) -> None:
        settings = self.account.settings
        served = (each for each in rooms if not settings or access.may_serve(settings, each[0]))
        seen = SeenRooms(self.account.id, where, tuple(served))
        await until_stored(self.clock, partial(note_seen, self.store, seen))

    async def room_changed(self, room: Room) -> None:
        await until_stored(self.clock, partial(self.rooms.note, [room]))

    async def room_moved(self, old: Room, new: Room) -> None:
        await until_stored(self.clock, partial(self.rooms.move, old, new))
        await until_stored(self.clock, partial(move, self.store, old, new))

    async def communities(self) -> Sequence[str]:
        return await until_stored(self.clock, partial(self.rooms.communities_of, self.account.id))

    async def membership_changed(self, where: str, *, present: bool) -> None:
        entered = partial(self.rooms.entered, where, self.account.id)
        left = partial(self.rooms.left, where, self.account.id, self.clock.now())
        await until_stored(self.clock, entered if present else left)

    def reacted(self, reactions: Reactions) -> None:
        self.counting.tally.reacted(self.account.id, reactions)

    @property
    def has_hooks(self) -> bool:
        return bool(self.hook_queue.listeners_on(self.account.id))

    async def responded(self, response: MemberReaction | Vote) -> None:
        if response.person.is_bot or not self.has_hooks:
            return
        person = replace(response.person, name=well_formed(response.person.name))
        add = partial(self.hook_queue.add, self.account, replace(response, person=person))
        if room := await until_stored(self.clock, add):
            self.wake(room, False)

    async def unread_posts(self) -> Sequence[str]:
        unread = partial(self.counting.tally.unread_posts, self.account.id)
        return await until_stored(self.clock, unread)

    def _refusal(self, event: Event) -> Reason | None:
        """Why not even the message's text is to be kept."""
        if reason := self._bar(event.message):
            return reason
        is_shed = self.account.settings and self.room_spam.goes_too_far(event.message)
        return Reason.TOO_MANY_ROOMS if is_shed and not event.urgent else None

    def _bar(self, message: Message) -> Reason | None:
        if message.action is Action.DELETED:
            return None
        if message.author.id in self.own_ids:
            return Reason.OWN_MESSAGE
        if len(message.text) > LONGEST_MESSAGE:
            return Reason.TOO_LONG
        return access.refusal(self.account.settings, message) if self.account.settings else None

    async def _remembered(self, room: Tag) -> set[str]:
        turns = await self.store.newest(TURNS, room, limit=MOST_RECHECKED)
        events = await self.store.newest(INBOX, room, limit=MOST_RECHECKED)
        sent = await self.store.newest(SENT, room, limit=MOST_RECHECKED)
        waiting = (event.message for event in events if not event.internal)
        keys = {turn.key for turn in turns}
        answered = {key for turn in turns if turn.id.endswith("/reply") for key in turn.answers}
        return {
            *(turn.id for turn in turns if turn.in_history or turn.key in answered),
            *(each.id for each in waiting if each.action is Action.SAID and not each.from_a_menu),
            *(each.id for each in sent if each.turn in keys),
        }

    async def _store(self, admitted: Sequence[Event], refused: Sequence[Trace]) -> None:
        said = [event for event in admitted if event.message.action is Action.SAID]
        await self.rooms.note((event.message.room for event in said), self.account.id)
        described = (event for event in said if event.message.room_details != RoomDetails())
        for event in {event.message.room.id: event for event in described}.values():
            message = event.message
            await self.rooms.note_details(message.room, message.room_details, event.order)
        needed = self.account.platform.needs_bookmarks
        bookmarked = [event for event in said if needed and not event.message.from_a_menu]
        await self.inbox.add(admitted, refused, bookmarked)


def _well_formed(message: Message) -> Message:
    def person(who: Person) -> Person:
        return replace(who, name=well_formed(who.name))

    def pictures(given: Sequence[Picture]) -> tuple[Picture, ...]:
        return tuple(replace(each, label=well_formed(each.label)) for each in given)

    quote = message.quote and replace(
        message.quote,
        author=person(message.quote.author),
        text=well_formed(message.quote.text),
        pictures=pictures(message.quote.pictures),
    )
    details = message.room_details
    return replace(
        message,
        text=well_formed(message.text),
        author=person(message.author),
        joined=tuple(map(person, message.joined)),
        quote=quote,
        pictures=pictures(message.pictures),
        room_details=RoomDetails(
            *map(well_formed, (details.name, details.topic, details.community))
        ),
    )
