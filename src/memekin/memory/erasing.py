"""Taking turns out of memory, with all that came of them, and keeping them out.

Erasing deletes a source and then looks for what was made from it. Whatever makes such a thing
stores it and then looks for its sources. However the two interleave, one of them sees the other.
"""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from memekin.core.clock import microseconds
from memekin.memory.changes import ChangeLog, by_shelf
from memekin.memory.episodes import EPISODES, PREFIX, Episode
from memekin.memory.members import MEMBERS, Member, Members
from memekin.memory.turns import TURNS, StoredTurn
from memekin.memory.words import terms
from memekin.store import Filing, Lookup, Store, Table, Tag

COARSE_TIMES = timedelta(seconds=2)
"""A platform's time for a message may be this much before the true one."""


@dataclass(frozen=True, slots=True)
class Erasure:
    """A note, with no words in it, by which an erasing that was interrupted can be finished."""

    id: str
    shelves: dict[str, tuple[str, ...]]
    """The turns' keys, each with the shelves that held it."""
    episodes: tuple[str, ...]
    people: tuple[str, ...]
    since: int


ERASURES = Table("erasures", Erasure, lambda erasure: Filing(erasure.id))


class Eraser:
    def __init__(self, store: Store, changes: ChangeLog, members: Members) -> None:
        self._store = store
        self._changes = changes
        self._members = members

    async def erase(self, turns: Sequence[StoredTurn]) -> None:
        """Erase turns, the episodes made of them, and the replies to them or drawn from them."""
        if turns:
            erasure = Erasure(
                id=uuid.uuid4().hex,
                shelves={turn.key: turn.shelves for turn in turns},
                episodes=tuple({turn.episode for turn in turns if turn.episode}),
                people=tuple({turn.speaker_id for turn in turns if not turn.answers}),
                since=min(turn.order for turn in turns),
            )
            await self._store.write(ERASURES.put(erasure), durable=True)
            await self._carry_out(erasure)

    async def erase_all(self, tag: Tag, chosen: Callable[[StoredTurn], bool] = bool) -> int:
        count = 0
        async for page in self._store.pages(TURNS, tag):
            turns = [turn for turn in page if chosen(turn)]
            await self.erase(turns)
            count += len(turns)
        return count

    async def erase_person(self, person: str, up_to: int) -> int:
        """Erase all that reached Memekin before a tick, and count the person's own turns."""
        await self.erase_all(("involves", person))
        count = await self.erase_all(("speaker", person), lambda turn: turn.received <= up_to)
        await self.drop_episodes(await self._store.all(EPISODES, ("person", person)))
        await self.erase_all(("involves", person))
        return count

    async def outdate(self, old: StoredTurn, text: str) -> None:
        """After an edit, erase what may repeat the words that were taken out."""
        gone = set(terms(old.text)) - set(terms(text))
        sources = {old.key, old.episode}
        await self.drop_episodes(await self._episodes_with([old.speaker_id], {old.key}))
        await self.erase_all(
            ("involves", old.speaker_id),
            lambda reply: bool(sources & reply.sources and gone & set(terms(reply.text))),
        )

    async def resume(self) -> None:
        for erasure in await self._store.all(ERASURES):
            await self._carry_out(erasure)

    async def revoked(self, turns: Sequence[StoredTurn], *, or_unwanted: bool) -> set[str]:
        """The keys of turns whose speaker or sources were forgotten, or also who opted out."""
        async with self._store.ahead(*self.lookups(turns)):
            return await self.revoked_as_read(turns, or_unwanted=or_unwanted)

    def lookups(self, turns: Sequence[StoredTurn]) -> list[Lookup]:
        speakers, keys, episodes = _grounds_of(turns)
        return [MEMBERS.with_ids(speakers), TURNS.with_ids(keys), EPISODES.with_ids(episodes)]

    async def revoked_as_read(self, turns: Sequence[StoredTurn], *, or_unwanted: bool) -> set[str]:
        """The same for a caller who has just read the `lookups` ahead."""
        speakers, keys, episodes = _grounds_of(turns)
        members = await self._members.get(speakers)
        missing = (keys | episodes) - {
            *await self._store.present(TURNS, keys),
            *await self._store.present(EPISODES, episodes),
        }
        for turn in turns:
            member = members.get(turn.speaker_id)
            if member and ((or_unwanted and member.opted_out) or _is_buried(turn, member)):
                missing.add(turn.key)
        return {turn.key for turn in turns if turn.key in missing or turn.sources & missing}

    async def announce(self, shelves: Iterable[tuple[str, Sequence[str]]]) -> None:
        """Tell every process's indexes of changes, given as keys with their shelves."""
        for name, keys in by_shelf(shelves).items():
            await self._changes.append(name, keys)

    async def _carry_out(self, erasure: Erasure) -> None:
        await self._store.write(*map(TURNS.delete, erasure.shelves))
        await self.announce(erasure.shelves.items())
        episodes = await self._episodes_with(erasure.people, set(erasure.shelves))
        await self.drop_episodes(episodes)
        sources = {*erasure.shelves, *erasure.episodes, *(episode.id for episode in episodes)}
        for person in erasure.people:
            async for page in self._store.pages(
                TURNS, ("involves", person), from_rank=erasure.since
            ):
                await self.erase([reply for reply in page if reply.sources & sources])
        await self._store.write(ERASURES.delete(erasure.id), durable=True)

    async def _episodes_with(self, people: Iterable[str], keys: set[str]) -> list[Episode]:
        found = {
            episode.id: episode
            for person in people
            for episode in await self._store.all(EPISODES, ("person", person))
            if keys.intersection(episode.sources)
        }
        return list(found.values())

    async def drop_episodes(self, episodes: Sequence[Episode]) -> None:
        """What others said in them is set loose, to be summarised again."""
        for episode in episodes:
            await self._store.write(EPISODES.delete(episode.id))
            for key in await self._store.get_many(TURNS, episode.sources):
                await self._store.amend(TURNS, key, lambda turn: replace(turn, episode=None))


def _grounds_of(turns: Sequence[StoredTurn]) -> tuple[set[str], set[str], set[str]]:
    """Their speakers, and the turns and the episodes that they drew on."""
    drawn_on = {key for turn in turns for key in turn.draws_on}
    episodes = {key for key in drawn_on if key.startswith(PREFIX)}
    return {turn.speaker_id for turn in turns if not turn.answers}, drawn_on - episodes, episodes


def _is_buried(turn: StoredTurn, member: Member) -> bool:
    """It had arrived, or had been said, when its speaker asked to be forgotten."""
    said = microseconds(turn.at + COARSE_TIMES)
    return bool(member.forgotten) and min(turn.received, said) <= member.forgotten
