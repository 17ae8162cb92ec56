"""When another character takes an id, it starts afresh. Nothing is deleted but moods.

Memory is heard by an id. What an earlier holder of the id heard is marked as a former's, which no
character recalls, and is given back if that holder returns or the owner says so.
"""

import asyncio
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeAlias, TypeVar

from memekin.characters import Character, id_of
from memekin.characters.character import name_key
from memekin.characters.file import is_yaml
from memekin.emotion.mood import BONDS, MOMENTS
from memekin.memory.change_log import by_partition
from memekin.memory.episodes import EPISODES, Episode
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, StoredTurn, character_id
from memekin.memory.words import terms
from memekin.store import IndexKeys, Store, Table

Heard = TypeVar("Heard", StoredTurn, Episode)
Advance: TypeAlias = Callable[[int], None]
"""Is told how many more turns have been read."""

MOST_WORDS = 400
AMENDED_AT_ONCE, ANNOUNCED_AT_ONCE = 50, 5_000
ALIKE, MUCH_ALIKE = 0.35, 0.7
"""Shares of the shorter persona's words that the other has too."""
BRIEF_TICKS = 600_000_000
"""A file that is missing for less than these ten minutes is being saved or moved."""

AFRESH = (
    "{name} is another character than {former}, who had the id {id}, so it starts afresh. "
    "To give it that memory: memekin memory inherit {id}"
)
REWRITTEN = (
    "{name} has little in common with what its file said before, and keeps its memory. "
    "If it is another character: memekin memory afresh {id}"
)


@dataclass(frozen=True, slots=True)
class PersonaFingerprint:
    """Enough of a character's file to know it again."""

    name: str
    checksum: int
    picture_bytes: int
    words: tuple[str, ...]

    @classmethod
    def of(cls, character: Character) -> Self:
        told = (character.system, *character.bio, *character.lore, *character.topics)
        own = set(terms(character.name))
        words = dict.fromkeys(terms(" ".join((*told, *character.adjectives, character.scenario))))
        size = 0
        with suppress(OSError):
            size = character.picture.stat().st_size if character.picture else 0
        kept = tuple(word for word in words if word not in own)[:MOST_WORDS]
        return cls(character.name, _checksum(character), size, kept)

    def shared_with(self, other: "PersonaFingerprint") -> float:
        if not (self.words and other.words):
            return float(self.is_named_as(other))
        return len({*self.words} & {*other.words}) / min(len(self.words), len(other.words))

    def is_named_as(self, other: "PersonaFingerprint") -> bool:
        return name_key(self.name) == name_key(other.name)


@dataclass(frozen=True, slots=True)
class IdHistory:
    id: str
    holders: tuple[PersonaFingerprint, ...]
    periods: tuple[tuple[int, int], ...] = ((0, 0),)
    """From each tick on, which of them had the id."""
    missing_since: int = 0
    deleted: bool = False
    folder: str = ""
    """Where its file was last seen, unless it is bundled. Other casts may share the store."""

    @property
    def holder(self) -> int:
        return self.periods[-1][1]

    @property
    def former(self) -> int | None:
        """The last holder before the present one."""
        return next((who for _, who in reversed(self.periods) if who != self.holder), None)

    def is_the_holders(self, tick: int) -> bool:
        return next((w for since, w in self.periods[::-1] if since <= tick), 0) == self.holder


@dataclass(frozen=True, slots=True)
class _MarkedPeriods:
    """The periods by which memory is marked. A crash or a restore may leave them behind."""

    id: str
    periods: tuple[tuple[int, int], ...]


IDENTITIES = Table("identities", IdHistory, lambda identity: IndexKeys(identity.id))
_MARKED = Table("marked", _MarkedPeriods, lambda marked: IndexKeys(marked.id))


def _untold(read: int) -> None:
    pass


class CharacterIdentities:
    def __init__(self, store: Store, memory: Memory, alert: Callable[[str, str], None]) -> None:
        self._store = store
        self._memory = memory
        self._alert = alert
        self._live: set[str] = set()

    async def meet(self, cast: Iterable[Character], folder: Path | None) -> None:
        """Before these go live. The bundled cast, which has no folder, ousts nobody.

        A file that changes while its character is live was edited.
        """
        store, present = self._store, {character.id: character for character in cast}
        here = str(await asyncio.to_thread(folder.resolve)) if folder else ""
        known = {identity.id: identity for identity in await store.all(IDENTITIES)}
        new = (present[id_] for id_ in present.keys() - known.keys())
        await store.write(
            *(
                IDENTITIES.put(IdHistory(each.id, (PersonaFingerprint.of(each),), folder=here))
                for each in new
            )
        )
        for id_, identity in known.items() if here else ():
            if (character := present.get(id_)) is None:
                is_ours = identity.folder == here or id_ in self._live
                if is_ours and not (identity.missing_since or await _has_a_file(here, id_)):
                    missing = partial(replace, missing_since=self._memory.clock.tick())
                    await store.amend(IDENTITIES, id_, missing)
            elif (
                identity.missing_since
                or identity.folder != here
                or identity.holders[identity.holder].checksum != _checksum(character)
            ):
                await self._greet(identity, PersonaFingerprint.of(character), here)
        await self._mark([id_ for id_ in present if id_ in known])
        self._live = set(present)

    async def deleted(self, id: str) -> None:
        """The owner has deleted it, so its file is not merely missing."""
        await self._store.amend(IDENTITIES, id, partial(replace, deleted=True))

    async def formers(self) -> dict[str, str]:
        """By id, the name of the earlier character whose memory is set aside."""
        identities = await self._store.all(IDENTITIES)
        return {i.id: i.holders[i.former].name for i in identities if i.former is not None}

    async def inherit(self, id: str, progress: Advance = _untold) -> None:
        """Give a character the memory of the one before it."""

        def merged(identity: IdHistory) -> IdHistory:
            former, holder = identity.former, identity.holder
            held = tuple(
                (since, holder if who == former else who) for since, who in identity.periods
            )
            return replace(identity, periods=held)

        await self._store.amend(IDENTITIES, id, merged, final=True)
        await self._mark([id], progress)

    async def start_afresh(self, character: Character, progress: Advance = _untold) -> None:
        likeness, tick = PersonaFingerprint.of(character), self._memory.clock.tick()
        succeed = partial(_held_by, likeness, None, tick)
        await self._store.amend(IDENTITIES, character.id, succeed, final=True)
        await self._forget_moods(character.id)
        await self._mark([character.id], progress)

    async def _greet(self, identity: IdHistory, new: PersonaFingerprint, folder: str) -> None:
        id_, old, tick = identity.id, identity.holders[identity.holder], self._memory.clock.tick()
        who: int | None = identity.holder
        is_elsewhere = identity.folder != folder and not identity.missing_since
        is_a_guest = is_elsewhere and await _has_a_file(identity.folder, id_)
        if is_a_guest and (not new.is_named_as(old) or new.shared_with(old) < ALIKE):
            return  # the holder is still in its own cast, which may be running
        if not is_a_guest and _is_another(new, identity, tick, watched=id_ in self._live):
            earlier = {who: identity.holders[who] for _, who in identity.periods}
            who = next((who for who, each in earlier.items() if _has_returned(each, new)), None)
        is_a_change = who != identity.holder

        def greeted(stored: IdHistory) -> IdHistory:
            if stored.periods != identity.periods:
                return stored
            return replace(_held_by(new, who, tick, stored), folder=folder)

        await self._store.amend(IDENTITIES, id_, greeted, final=is_a_change)
        if is_a_change:
            await self._forget_moods(id_)
        if who is None or (not is_a_change and old.words and new.shared_with(old) < ALIKE):
            text = AFRESH if who is None else REWRITTEN
            self._alert(f"succession {id_}", text.format(name=new.name, former=old.name, id=id_))

    async def _mark(self, ids: Collection[str], progress: Advance = _untold) -> None:
        store = self._store
        marked = await store.get_many(_MARKED, ids)
        for id_, identity in (await store.get_many(IDENTITIES, ids)).items():
            if len(identity.periods) == 1 or marked.get(id_) == _MarkedPeriods(
                id_, identity.periods
            ):
                continue
            mark = partial(_marked, identity)
            await self._mark_turns(identity, progress)
            async for episodes in store.pages(EPISODES):
                stale = [each.id for each in episodes if mark(each) is not each]
                await _amend_all(store, EPISODES, stale, mark)
            await store.write(_MARKED.put(_MarkedPeriods(id_, identity.periods)))

    async def _mark_turns(self, identity: IdHistory, progress: Advance) -> None:
        """Indexes are told of all that it heard, since a crash may have come before they were.

        Each is told seldom, or its stored parts would be made again many times.
        """
        mark, names = partial(_marked, identity), {identity.id, _as_former(identity.id)}
        untold: defaultdict[str, dict[str, int]] = defaultdict(dict)
        async for turns in self._store.pages(TURNS):
            changed = {turn.key for turn in turns if mark(turn) is not turn}
            await _amend_all(self._store, TURNS, [*changed], mark)
            heard = (t for t in turns if t.key in changed or not names.isdisjoint(t.heard_by))
            for partition, orders in by_partition(heard).items():
                untold[partition] |= orders
                if len(untold[partition]) >= ANNOUNCED_AT_ONCE:
                    await self._memory.changes.announce(partition, untold.pop(partition))
            progress(len(turns))
        for partition, orders in untold.items():
            await self._memory.changes.announce(partition, orders)

    async def _forget_moods(self, id_: str) -> None:
        async for bonds in self._store.pages(BONDS):
            gone = (BONDS.delete(BONDS.index_keys(b).id) for b in bonds if b.character == id_)
            await self._store.write(*gone)
        async for moments in self._store.pages(MOMENTS):
            gone = (MOMENTS.delete(MOMENTS.index_keys(m).id) for m in moments if m.character == id_)
            await self._store.write(*gone)


async def _amend_all(
    store: Store, table: Table[Heard], ids: Sequence[str], change: Callable[[Heard], Heard]
) -> None:
    """Side by side, so that they share their trips to the database."""
    for start in range(0, len(ids), AMENDED_AT_ONCE):
        some = ids[start : start + AMENDED_AT_ONCE]
        await asyncio.gather(*(store.amend(table, id_, change) for id_ in some))


async def _has_a_file(folder: str, id_: str) -> bool:
    """Even one that does not load."""
    paths = await asyncio.to_thread(lambda: [*Path(folder).glob("*")]) if folder else []
    return any(id_of(path) == id_ and is_yaml(path) for path in paths)


def _is_another(new: PersonaFingerprint, identity: IdHistory, tick: int, watched: bool) -> bool:
    old = identity.holders[identity.holder]
    shared, is_renamed = new.shared_with(old), not new.is_named_as(old)
    is_repainted = 0 != new.picture_bytes != old.picture_bytes != 0
    if identity.deleted or 0 < identity.missing_since < tick - BRIEF_TICKS:
        return is_renamed or shared < (MUCH_ALIKE if is_repainted else ALIKE)
    if identity.missing_since:
        return (is_renamed or is_repainted) and shared < MUCH_ALIKE
    has_a_persona = bool(old.words and new.words)
    return not watched and has_a_persona and (is_renamed or is_repainted) and shared < ALIKE


def _has_returned(old: PersonaFingerprint, new: PersonaFingerprint) -> bool:
    return new.is_named_as(old) and new.shared_with(old) >= MUCH_ALIKE


def _held_by(
    likeness: PersonaFingerprint, who: int | None, tick: int, identity: IdHistory
) -> IdHistory:
    """`who` is its place among the holders, or None for a newcomer."""
    who = len(identity.holders) if who is None else who
    return IdHistory(
        identity.id,
        (*identity.holders[:who], likeness, *identity.holders[who + 1 :]),
        identity.periods if who == identity.holder else (*identity.periods, (tick, who)),
        folder=identity.folder,
    )


def _as_former(id_: str) -> str:
    return f"{id_} (former)"


def _marked(identity: IdHistory, heard: Heard) -> Heard:
    """The very same record, if it is marked rightly."""
    id_, former = identity.id, _as_former(identity.id)
    tick = heard.received or heard.order if isinstance(heard, StoredTurn) else heard.order
    name, wrong = (id_, former) if identity.is_the_holders(tick) else (former, id_)
    if isinstance(heard, StoredTurn) and heard.speaker_id == character_id(wrong):
        heard = replace(heard, speaker_id=character_id(name))
    if wrong not in heard.heard_by:
        return heard
    return replace(heard, heard_by=tuple(sorted({*heard.heard_by} - {wrong} | {name})))


def _checksum(character: Character) -> int:
    return zlib.crc32("\n".join(character.texts).encode(errors="replace"))
