"""What plugins keep: their state, and the work that they left for later."""

import json
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import PydanticSerializationError, to_json

from memekin.core.clock import microseconds
from memekin.core.errors import ActionError
from memekin.core.messages import Message
from memekin.languages import tr
from memekin.memory.words import terms
from memekin.runtime.records.action_log import ACTION_LOGS
from memekin.runtime.records.polls import POLLS
from memekin.store import IndexKeys, Store, Table

LARGEST_VALUE_BYTES = 16_000
WAITING = ("state", "waiting")
OVERDUE_FOR = timedelta(days=30)


def as_json(value: object) -> str:
    """Raises `TypeError`, which is the plugin's fault, or `ActionError`, which is the member's."""
    try:
        encoded = to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:
        raise TypeError("Only what JSON can hold can be stored.") from None
    if len(encoded) > LARGEST_VALUE_BYTES:
        raise ActionError(
            tr("That is too much to keep: the limit is {most} bytes.", most=LARGEST_VALUE_BYTES)
        )
    return encoded.decode()


def from_json(text: str | None, default: object = None) -> object:
    return default if text is None else json.loads(text)


def words_in(text: str) -> str:
    """What a value says, without its syntax and the names of its fields."""
    try:
        return " ".join(map(str, _leaves(json.loads(text), names=False)))
    except ValueError:  # it was cut short
        return text


def texts_in(text: str) -> str:
    """Every piece of text in a value, the names of its fields too, each on a line."""
    return "\n".join(map(str, _leaves(json.loads(text), names=True)))


def carries_over(old: str, new: str) -> bool:
    """Whether any text of one value is still in the next, as when a list is added to."""
    before, after = (
        [leaf for leaf in _leaves(json.loads(each), names=True) if isinstance(leaf, str)]
        for each in (old, new)
    )
    return any(piece in "\n".join(after) for piece in filter(None, before))


def people_in(text: str, entries: Iterable["StateEntry"]) -> tuple[str, ...]:
    """Those whom the entries are about whose words a text repeats, as a leaderboard does names."""
    said = set(terms(text))

    def is_repeated(entry: StateEntry) -> bool:
        leaves = _leaves(json.loads(entry.value), names=False)
        pieces = [entry.key, *(leaf for leaf in leaves if isinstance(leaf, str) and leaf)]
        return any(piece in text or not said.isdisjoint(terms(piece)) for piece in pieces)

    return tuple(
        {who for each in entries if each.people and is_repeated(each) for who in each.people}
    )


def _leaves(value: object, *, names: bool) -> Iterator[object]:
    if isinstance(value, dict):
        yield from value if names else ()
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _leaves(each, names=names)
    else:
        yield value


@dataclass(frozen=True, slots=True, kw_only=True)
class StateEntry:
    shelf: str
    """The plugin, and whose or where its state is."""
    key: str
    value: str
    """As JSON."""
    order: int
    people: tuple[str, ...]
    """Those whom it is about."""
    where: str
    """The room or community with whose memory it goes, if any."""
    made_in: str
    vouched: bool = False
    """No link or wallet address in it came from a member."""
    audience: str = ""
    """If a room hook stored it, who could read the room then. Nobody else is shown it."""

    @property
    def id(self) -> str:
        return entry_id(self.shelf, self.key)


@dataclass(frozen=True, slots=True, kw_only=True)
class ScheduledAction:
    id: str
    due: datetime
    character: str
    action: str
    arguments: str
    """As JSON."""
    message: Message
    """The one in whose turn it was arranged, less its words."""
    queued: bool = False


def entry_id(shelf: str, key: str) -> str:
    return f"{shelf}\n{key}"


def _entry_keys(entry: StateEntry) -> IndexKeys:
    tags = [("shelf", entry.shelf), ("where", entry.where)]
    return IndexKeys(entry.id, entry.order, tags + [("person", each) for each in entry.people])


def _action_keys(action: ScheduledAction) -> IndexKeys:
    """Its rank is minus its time, so that one range holds all that is due."""
    tags = [("person", action.message.author.id), ("room", action.message.room.id)]
    tags += [WAITING] * (not action.queued)
    return IndexKeys(action.id, -microseconds(action.due), tags, action.due + OVERDUE_FOR)


ENTRIES = Table("plugin_state", StateEntry, _entry_keys)
SCHEDULED_ACTIONS = Table("errands", ScheduledAction, _action_keys)


@dataclass(frozen=True, slots=True)
class PluginData:
    store: Store

    async def erase(self, person: str, words: str | None = None) -> int:
        """All that is about a person, or as much of it as has every one of some words."""
        wanted, theirs = set(terms(words or "")), ("person", person)

        def is_meant(*texts: str) -> bool:
            return words is None or (bool(wanted) and wanted <= set(terms(" ".join(texts))))

        kept = [
            ENTRIES.delete(entry.id)
            for entry in await self.store.all(ENTRIES, theirs)
            if is_meant(entry.key, words_in(entry.value))
        ]
        kept += [
            SCHEDULED_ACTIONS.delete(action.id)
            for action in await self.store.all(SCHEDULED_ACTIONS, theirs)
            if is_meant(words_in(action.arguments))
        ]
        logs = [
            ACTION_LOGS.delete(log.turn)
            for log in await self.store.all(ACTION_LOGS, theirs)
            if is_meant(*(f"{words_in(ran.arguments)} {ran.result}" for ran in log.results))
        ]
        await self.store.write(*kept, *logs, final=True)
        return len(kept)

    async def erase_in(self, where: str) -> None:
        """All that belongs to a room or a community."""
        await self.store.write(
            *(ENTRIES.delete(e.id) for e in await self.store.all(ENTRIES, ("where", where))),
            *(
                SCHEDULED_ACTIONS.delete(e.id)
                for e in await self.store.all(SCHEDULED_ACTIONS, ("room", where))
            ),
            *(POLLS.delete(poll.id) for poll in await self.store.all(POLLS, ("room", where))),
            final=True,
        )

    async def erase_within(self, person: str, places: Set[str | None]) -> None:
        """All that is about a person in some rooms and communities."""
        entries = await self.store.all(ENTRIES, ("person", person))
        scheduled_actions = await self.store.all(SCHEDULED_ACTIONS, ("person", person))
        await self.store.write(
            *(
                ENTRIES.delete(entry.id)
                for entry in entries
                if {entry.where, entry.made_in} & places
            ),
            *(
                SCHEDULED_ACTIONS.delete(each.id)
                for each in scheduled_actions
                if each.message.room.id in places
            ),
            final=True,
        )

    async def export(self, accounts: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
        tags = [("person", account) for account in accounts]
        return {
            "plugin_state": [
                {"plugin": e.shelf.partition("\n")[0], "key": e.key, "value": json.loads(e.value)}
                for tag in tags
                for e in await self.store.all(ENTRIES, tag)
                if set(e.people).issubset(accounts)  # a shared value holds others' words
            ],
            "scheduled": [
                {"action": e.action, "at": e.due.isoformat(), "arguments": json.loads(e.arguments)}
                for tag in tags
                for e in await self.store.all(SCHEDULED_ACTIONS, tag)
            ],
        }


async def zone_of(store: Store, person: str) -> ZoneInfo | None:
    """The time zone that a member gave for their reminders."""
    entry = await store.get(ENTRIES, entry_id(f"remind_me\nperson\n{person}", "zone"))
    return ZoneInfo(json.loads(entry.value)["key"]) if entry else None
