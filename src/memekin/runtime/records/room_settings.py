"""What moderators have laid down for their rooms and servers."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from cachetools import TTLCache

from memekin.characters.character import is_a_communitys
from memekin.config.sections import Mode
from memekin.core.clock import Clock
from memekin.core.messages import Message, Room, Visibility
from memekin.core.reasons import Reason
from memekin.memory.rooms import ROOMS
from memekin.store import IndexKeys, Store, Table

MOST_IGNORED = 200
"""In one server. Every message there reads the list."""
ALL_OF = "all of "
LAPSED_KEPT_FOR = timedelta(days=1)
MOST_CHATS_KEPT, FIRST_ID_TRUSTED_SECONDS = 10_000, 60


@dataclass(frozen=True, slots=True)
class RoomSettings:
    """What holds in a room at this moment."""

    mode: Mode
    cast: tuple[str, ...] = ()
    """Empty for all."""
    hushed: bool = False
    ignored: frozenset[str] = frozenset()
    reset: int = 0
    """Turns up to this order are out of the recent context."""
    hears_follow_ups: bool = True
    welcomes: bool = False
    learns_jokes: bool = True
    awakens: bool = True
    """Members may propose characters."""
    own_characters: tuple[str, ...] = ()
    """The ids of those that its community's members have made."""

    def has_in_cast(self, character: str) -> bool:
        return not self.cast or character in self.cast

    def objection_to(self, message: Message) -> Reason | None:
        """What the room's moderators have ordered against speaking."""
        if self.mode is Mode.OFF:
            return Reason.ROOM_OFF
        if message.author.id in self.ignored:
            return Reason.IGNORED
        return Reason.HUSHED if self.hushed else None


@dataclass(frozen=True, slots=True)
class Mute:
    """A time of silence. One that is already over lifts those before it."""

    until: datetime
    order: int
    """The tick of its command, so that a command which is repeated cannot undo a later one."""

    def unless_overtaken_by(self, other: "Mute | None") -> "Mute":
        return other if other and other.order > self.order else self


@dataclass(frozen=True, slots=True)
class _SavedSettings:
    """What was set for one room, or for one server. None leaves it to the room around it."""

    id: str
    mode: Mode | None = None
    cast: tuple[str, ...] | None = None
    hush: Mute | None = None
    ignored: dict[str, Mute] = field(default_factory=dict)
    reset: int = 0
    hears_follow_ups: bool | None = None
    welcomes: bool | None = None
    learns_jokes: bool | None = None
    awakens: bool = True


def _file_settings(saved: _SavedSettings) -> IndexKeys:
    ends = [mute.until for mute in (saved.hush, *saved.ignored.values()) if mute]
    is_set_up = saved.mode or saved.cast is not None or saved.hears_follow_ups is not None
    is_set_up = is_set_up or saved.learns_jokes is not None
    lasting = is_set_up or saved.welcomes is not None or saved.reset or not ends
    lasting = lasting or not saved.awakens
    return IndexKeys(saved.id, expires=None if lasting else max(ends) + LAPSED_KEPT_FOR)


ROOM_SETTINGS = Table("house_rules", _SavedSettings, _file_settings)


class RoomSettingsStore:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        default: Mode,
        *,
        hears_follow_ups: bool = True,
        welcomes: bool = False,
        characters_of: Callable[[str], Awaitable[tuple[str, ...]]] | None = None,
    ) -> None:
        self._store = store
        self._clock = clock
        self._default = default
        self._hears_follow_ups = hears_follow_ups
        self._welcomes = welcomes
        self._characters_of = characters_of
        self._first_ids: TTLCache[str, str] = TTLCache(
            MOST_CHATS_KEPT, FIRST_ID_TRUSTED_SECONDS, clock.monotonic
        )

    def set_defaults(self, mode: Mode, *, hears_follow_ups: bool, welcomes: bool) -> None:
        self._default, self._hears_follow_ups, self._welcomes = mode, hears_follow_ups, welcomes

    async def of(self, room: Room) -> RoomSettings:
        ids = await self._saved_ids(room)
        found = await self._store.get_many(ROOM_SETTINGS, ids)
        layers, now = [found[id_] for id_ in ids if id_ in found], self._clock.now()
        default = Mode.MENTION if room.visibility is Visibility.DIRECT else self._default
        own: tuple[str, ...] = ()
        if self._characters_of and room.visibility is not Visibility.DIRECT:
            own = await self._characters_of(ids[-1].removeprefix(ALL_OF))
        chosen = next((saved.cast for saved in layers if saved.cast is not None), ())
        return RoomSettings(
            mode=next((saved.mode for saved in layers if saved.mode), default),
            cast=tuple(id_ for id_ in chosen if id_ in own or not is_a_communitys(id_)),
            own_characters=own,
            awakens=all(saved.awakens for saved in layers),
            hushed=any(saved.hush and saved.hush.until > now for saved in layers),
            ignored=frozenset(
                who for saved in layers for who, mute in saved.ignored.items() if mute.until > now
            ),
            reset=found[ids[0]].reset if ids[0] in found else 0,
            hears_follow_ups=next(
                (saved.hears_follow_ups for saved in layers if saved.hears_follow_ups is not None),
                self._hears_follow_ups,
            ),
            learns_jokes=next(
                (it.learns_jokes for it in layers if it.learns_jokes is not None), True
            ),
            welcomes=next(
                (it.welcomes for it in layers if it.welcomes is not None), self._welcomes
            ),
        )

    async def is_a_main_room(self, room: Room) -> bool:
        """Any but a thread or a topic that has no mode of its own."""
        saved = await self._store.get(ROOM_SETTINGS, room.id)
        return not room.is_a_thread or bool(saved and saved.mode)

    async def set_up(
        self,
        room: Room,
        *,
        mode: Mode | None = None,
        cast: Sequence[str] | None = None,
        hears_follow_ups: bool | None = None,
    ) -> None:
        """What is not given stays as it is. An empty cast is the whole cast."""

        def change(saved: _SavedSettings) -> _SavedSettings:
            chosen = saved.cast if cast is None else tuple(cast)
            hears = saved.hears_follow_ups if hears_follow_ups is None else hears_follow_ups
            return replace(saved, mode=mode or saved.mode, cast=chosen, hears_follow_ups=hears)

        if room.visibility is not Visibility.DIRECT:
            await self._change(room, change)

    async def set_welcomes(self, room: Room, is_on: bool) -> None:
        """For the room's whole server or chat, since the platform chooses where a join is told."""
        if room.visibility is not Visibility.DIRECT:
            await self._change(room, lambda saved: replace(saved, welcomes=is_on), everywhere=True)

    async def set_learns_jokes(self, room: Room, is_on: bool) -> None:
        if room.visibility is not Visibility.DIRECT:
            await self._change(room, lambda saved: replace(saved, learns_jokes=is_on))

    async def set_awakening(self, room: Room, is_on: bool) -> None:
        """For the room's whole server or chat, which a character joins."""
        if room.visibility is not Visibility.DIRECT:
            await self._change(room, lambda saved: replace(saved, awakens=is_on), everywhere=True)

    async def hush(self, room: Room, mute: Mute, *, everywhere: bool = False) -> None:
        def change(saved: _SavedSettings) -> _SavedSettings:
            return replace(saved, hush=mute.unless_overtaken_by(saved.hush))

        if room.visibility is not Visibility.DIRECT:
            await self._change(room, change, everywhere=everywhere)

    async def hushed_everywhere(self, room: Room) -> bool:
        saved = await self._store.get(ROOM_SETTINGS, (await self._saved_ids(room))[-1])
        return bool(saved and saved.hush and saved.hush.until > self._clock.now())

    async def ignore(self, room: Room, person: str, mute: Mute) -> bool:
        """In the room's whole server or chat. False if its list is full."""
        now = self._clock.now()

        def change(saved: _SavedSettings) -> _SavedSettings:
            others = {who: each for who, each in saved.ignored.items() if who != person}
            if sum(each.until > now for each in others.values()) >= MOST_IGNORED:
                return saved
            recent = (who for who, each in others.items() if each.until + LAPSED_KEPT_FOR > now)
            kept = sorted(recent, key=lambda who: others[who].until, reverse=True)
            own = mute.unless_overtaken_by(saved.ignored.get(person))
            ignored = {who: others[who] for who in kept[: MOST_IGNORED - 1]} | {person: own}
            return replace(saved, ignored=ignored)

        if room.visibility is Visibility.DIRECT:
            return False
        return person in (await self._change(room, change, everywhere=True)).ignored

    async def reset(self, room: Room, up_to: int) -> None:
        await self._change(room, lambda saved: replace(saved, reset=max(saved.reset, up_to)))

    async def _change(
        self,
        room: Room,
        change: Callable[[_SavedSettings], _SavedSettings],
        *,
        everywhere: bool = False,
    ) -> _SavedSettings:
        self._first_ids.pop(nesting_of(room)[-1], None)
        id_ = (await self._saved_ids(room))[-1 if everywhere else 0]
        return await self._store.update(
            ROOM_SETTINGS, id_, lambda saved: change(saved or _SavedSettings(id_))
        )

    async def _saved_ids(self, room: Room) -> list[str]:
        """From the room's own, outwards, to its server's."""
        if room.visibility is Visibility.DIRECT:
            return [room.id]
        *inner, outermost = nesting_of(room)
        if not room.community:
            outermost = await self._first_id(outermost)
        return [*inner, outermost, f"{ALL_OF}{room.community or outermost}"]

    async def _first_id(self, chat: str) -> str:
        """Like its memory, a chat's rules stay under the id that it had first."""
        if (first := self._first_ids.get(chat)) is None:
            known = await self._store.get(ROOMS, chat)
            first = self._first_ids[chat] = (known and known.formerly) or chat
        return first


def nesting_of(room: Room) -> list[str]:
    """The ids of a group's room and of those that it is in, the innermost first."""
    platform = room.id.partition(":")[0]
    return list(dict.fromkeys((room.id, *(f"{platform}:{chat}" for chat in room.chats))))


def community_of(room: Room) -> str:
    """The server or the chat that a room is in. A DM is its own."""
    return (
        room.id if room.visibility is Visibility.DIRECT else room.community or nesting_of(room)[-1]
    )
