"""Taking turns out of memory, with all that came of them, and keeping them out.

Erasing deletes a source and then looks for what was made from it. Whatever makes such a thing
stores it and then looks for its sources. However the two interleave, one of them sees the other.
"""

import asyncio
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Annotated

from memekin.core.clock import Clock
from memekin.memory.change_log import ChangeLog, by_partition
from memekin.memory.echoes import Choice, EchoFinder, ErasedTurn, made_from
from memekin.memory.episodes import EPISODES, PREFIX, Episode
from memekin.memory.facts.history import Fact, facts_from
from memekin.memory.facts.revising import with_lapse
from memekin.memory.jokes.records import erase_jokes_from
from memekin.memory.members import Member, Members
from memekin.memory.turns import TURNS, StatedFact, StoredTurn, is_a_correction
from memekin.memory.vectors import Vectorizer
from memekin.store import IndexKeys, Store, Table, Tag
from memekin.store.tables import stored_as

BATCH_TURNS = 250
COARSE_TIMES = timedelta(seconds=2)
"""A platform's time for a message may be this much before the true one."""
BATCH_TICKS = 600_000_000
"""Far more than a batch takes, and than two processes' ticks differ by."""
BARRED_FOR = timedelta(days=30)
LATEST = "latest"


@dataclass(frozen=True, slots=True)
class PendingErasure:
    """A note, with no words in it, by which an erasing that was interrupted can be finished."""

    id: str
    partitions: Annotated[dict[str, tuple[str, ...]], stored_as("shelves")]
    """The turns' keys, each with the partitions that held it."""
    episodes: tuple[str, ...]
    turns: tuple[StoredTurn, ...] = ()
    """Where each stood, and nothing of what it said."""
    final: bool = True


@dataclass(frozen=True, slots=True)
class BlockedTurn:
    """A turn that may not be stored. That of `LATEST` only tells when anything was last erased."""

    key: str
    tick: int
    expires: datetime | None = None


ERASURES = Table("erasures", PendingErasure, lambda erasure: IndexKeys(erasure.id))
BARS = Table("bars", BlockedTurn, lambda bar: IndexKeys(bar.key, expires=bar.expires))
_advance: ContextVar[Callable[[int], None]] = ContextVar("advance", default=lambda gone: None)


@contextmanager
def telling_progress(advance: Callable[[int], None]) -> Iterator[None]:
    """`advance` is told how many more turns have gone, by each erasing that is begun inside."""
    token = _advance.set(advance)
    try:
        yield
    finally:
        _advance.reset(token)


@dataclass(slots=True)
class _Job:
    echoes: EchoFinder | None
    final: bool = True
    settled: set[str] = field(default_factory=set)
    """The people whose older facts have been seen to."""


class Eraser:
    """What it erases is `final` unless a caller says otherwise: no restore brings it back."""

    def __init__(
        self,
        store: Store,
        changes: ChangeLog,
        members: Members,
        vectors: Vectorizer | None,
        clock: Clock,
    ) -> None:
        self._store = store
        self._changes = changes
        self._members = members
        self._vectors = vectors
        self._clock = clock

    async def erase(self, turns: Sequence[StoredTurn], *, alone: bool = False) -> None:
        """Erase turns and their episodes and, unless `alone`, the replies that echo them."""
        job = _Job(None if alone else self._echoes())
        keys = {turn.key for turn in turns}
        if not alone:
            await self._lapse(turns, lambda turn: turn.key in keys, job)
        await self._erase([ErasedTurn(turn) for turn in turns], job)

    async def expire(self, turns: Sequence[StoredTurn]) -> None:
        """Erase turns for their age. A restore may bring them back, to expire again."""
        await self._erase([ErasedTurn(turn) for turn in turns], _Job(self._echoes(), final=False))

    async def erase_said(
        self, person: str, chosen: Choice, *, doubted: Choice = lambda _: False
    ) -> int:
        """Erase some of a person's turns, and count them. `doubted` is as for `EchoFinder`."""
        job = _Job(EchoFinder(self._store, self._vectors, doubted=doubted))
        return await self._erase_tagged(("speaker", person), chosen, job)

    async def erase_replies(self, person: str, chosen: Choice) -> int:
        """Erase some of the replies to a person or drawn from their words."""
        return await self._erase_tagged(("involves", person), chosen, _Job(self._echoes()))

    async def erase_room(self, room: str) -> int:
        echoes = EchoFinder(self._store, self._vectors, but_in=room)
        return await self._erase_tagged(("room", room), bool, _Job(echoes))

    async def erase_person(self, person: str, up_to: int) -> int:
        """Erase all that was said or received before a tick, and count the person's own turns.

        An import counts by when it was said, since its process's ticks may be a second ahead.
        """
        job = _Job(self._echoes(), settled={person})
        count = await self._erase_tagged(
            ("speaker", person), lambda t: min(t.received, t.order) <= up_to, job
        )
        await self.drop_episodes(await self._store.all(EPISODES, ("person", person)))
        await self._erase_tagged(("involves", person), bool, job)
        return count

    async def erase_overheard(
        self, person: str, chosen: Choice = bool, *, like: tuple[str, str] | None = None
    ) -> None:
        """Erase the replies that were shown a line of theirs which is no longer there to compare.

        With `like`, a name and words, only those that would echo such a line. This comes before
        their turns are erased, or all of those would count as such lines.
        """
        echoes = self._echoes()
        async for page in self._store.pages(TURNS, ("overheard", person)):
            lines = {r.key: {key for key, by in r.overheard if by == person} for r in page}
            kept = await self._store.present(TURNS, set().union(*lines.values()))
            trails = [
                ErasedTurn(reply) for reply in page if lines[reply.key] - kept and chosen(reply)
            ]
            if like and trails:
                name, words = like
                line = replace(page[0].wordless(), speaker_id=person, speaker=name, text=words)
                said = [ErasedTurn(line)]
                trails = [echo for each in trails if (echo := await echoes.echo(each.turn, said))]
            await self._erase(trails, _Job(echoes))

    async def reword(
        self, old: StoredTurn, new: StoredTurn, spared: Collection[str] = (), *, alone: bool = False
    ) -> None:
        """Store a turn's new wording and, unless `alone`, erase what may echo the old."""
        if old.text == new.text and alone:
            await self._put_instead(old, new)
            return
        echoes = EchoFinder(self._store, self._vectors, spared={old.key, *spared})
        job = _Job(None if alone else echoes)
        stated = {claim.words for claim in new.claims}
        if not alone and (lost := [claim for claim in old.claims if claim.words not in stated]):
            await self._lapse_before(old.speaker_id, partial(_loses, old.key, lost))
        await self._erase([ErasedTurn(old, kept=new.text)], job, instead=new)

    async def bar(self, keys: Iterable[str]) -> None:
        """Keep out turns that were erased on their way in."""
        tick, until = self._clock.tick(), self._clock.now() + BARRED_FOR
        await self._store.write(
            *(BARS.put(BlockedTurn(key, tick, until)) for key in keys), durable=True
        )

    async def resume(self) -> None:
        """The words are gone, so every reply that saw them and says anything of note goes too."""
        for erasure in await self._store.all(ERASURES):
            echoes, episodes = self._echoes(), await self._delete(erasure)
            if not erasure.partitions:  # a rewording, whose old words a segment may still hold
                await self.announce_turns(erasure.turns)
            trails = [ErasedTurn(turn) for turn in erasure.turns]
            noted = {turn.key for turn in erasure.turns}
            sources = [*erasure.episodes, *(key for key in erasure.partitions if key not in noted)]
            found = await echoes.of(trails, [*sources, *episodes], {t.key for t in erasure.turns})
            await self._erase(list(found.values()), _Job(echoes, erasure.final))
            await self._store.write(ERASURES.delete(erasure.id), durable=True)

    async def revoked(self, turns: Sequence[StoredTurn], *, or_unwanted: bool) -> set[str]:
        """The keys of turns whose speaker or sources were forgotten, or also who opted out."""
        said = [turn for turn in turns if not turn.answers]
        members = await self._members.get({turn.speaker_id for turn in said})
        bars = await self._store.get_many(BARS, [LATEST, *(turn.key for turn in said)])
        drawn_on = {key for turn in turns for key in turn.draws_on}
        episodes = {key for key in drawn_on if key.startswith(PREFIX)}
        missing = drawn_on - {
            *await self._store.present(TURNS, drawn_on - episodes),
            *await self._store.present(EPISODES, episodes),
        }
        erased_at = bars[LATEST].tick + BATCH_TICKS if LATEST in bars else 0
        for turn in turns:
            member = members.get(turn.speaker_id)
            if (
                (turn.key in bars and turn.received <= bars[turn.key].tick)
                or (member and or_unwanted and not member.wants_kept(turn.received))
                or (member and self._is_buried(turn, member))
                or (turn.shown and turn.received < erased_at and await self._is_stale(turn))
            ):
                missing.add(turn.key)
        return {turn.key for turn in turns if turn.key in missing or turn.sources & missing}

    async def announce_turns(self, turns: Iterable[StoredTurn]) -> None:
        """Tell every process's indexes, and the stored ones, that these turns have changed."""
        for name, orders in by_partition(turns).items():
            await self._changes.announce(name, orders)

    async def announce(
        self, partitions: Iterable[tuple[str, Sequence[str]]], known: Iterable[StoredTurn] = ()
    ) -> None:
        """The same for keys with their partitions. One not `known` rewrites every segment."""
        orders, held = {turn.key: turn.order for turn in known}, dict(partitions)
        for name in {name for names in held.values() for name in names}:
            await self._changes.announce(name, {k: orders.get(k) for k in held if name in held[k]})

    async def drop_episodes(self, episodes: Sequence[Episode], *, final: bool = True) -> None:
        """What others said in them is set loose, to be summarised again."""
        if not episodes:
            return
        await self._store.write(*(EPISODES.delete(each.id) for each in episodes), final=final)
        sources = {key for episode in episodes for key in episode.sources}
        left, loose = await self._store.present(TURNS, sources), partial(replace, episode=None)
        await asyncio.gather(*(self._store.amend(TURNS, key, loose) for key in left))

    def _echoes(self) -> EchoFinder:
        return EchoFinder(self._store, self._vectors)

    async def _erase_tagged(self, tag: Tag, chosen: Choice, job: _Job) -> int:
        def goes(turn: StoredTurn) -> bool:
            return tag in TURNS.index_keys(turn).tags and chosen(turn)

        count = 0
        async for page in self._store.pages(TURNS, tag):
            turns = list(filter(chosen, page))
            await self._lapse(turns, goes, job)
            await self._erase([ErasedTurn(turn) for turn in turns], job)
            count += len(turns)
        return count

    async def _erase(
        self, trails: Sequence[ErasedTurn], job: _Job, instead: StoredTurn | None = None
    ) -> None:
        """Batch by batch, until no echo is left. `instead` takes the place of a single turn."""
        waiting, notes = {trail.turn.key: trail for trail in trails}, []
        while waiting:
            batch = [waiting.pop(key) for key in list(islice(waiting, BATCH_TURNS))]
            notes.append(erasure := _note(batch, job, instead))
            latest = BARS.put(BlockedTurn(LATEST, self._clock.tick()))
            await self._store.write(latest, ERASURES.put(erasure), durable=True)
            if instead:
                await self._put_instead(batch[0].turn, instead)
            episodes = await self._delete(erasure)
            _advance.get()(len(batch))
            if job.echoes:
                waiting |= await job.echoes.of(batch, {*erasure.episodes, *episodes}, waiting)
            instead = None
        if notes:
            await self._store.write(*(ERASURES.delete(note.id) for note in notes), durable=True)

    async def _put_instead(self, old: StoredTurn, new: StoredTurn) -> None:
        await self._store.amend(TURNS, old.key, partial(_lapsed_as, new), final=True)
        await self.announce_turns([old, new])

    async def _delete(self, erasure: PendingErasure) -> list[str]:
        """Returns the ids of the episodes that went with the turns."""
        if erasure.partitions:
            await self._store.write(*map(TURNS.delete, erasure.partitions), final=erasure.final)
            await self.announce(erasure.partitions.items(), erasure.turns)
        await erase_jokes_from(self._store, erasure.turns)
        episodes = await self._store.get_many(EPISODES, erasure.episodes)
        bots = {turn.key for turn in erasure.turns if turn.by_bot or turn.chatter}
        sources = {*erasure.partitions, *(turn.key for turn in erasure.turns)} - bots
        episodes |= {e.id: e for _, e in await made_from(self._store, EPISODES, list(sources))}
        await self.drop_episodes(list(episodes.values()), final=erasure.final)
        return list(episodes)

    async def _lapse(self, turns: Sequence[StoredTurn], goes: Choice, job: _Job) -> None:
        for person in {turn.speaker_id for turn in turns if turn.claims} - job.settled:
            job.settled.add(person)
            await self._lapse_before(person, lambda turn, _: goes(turn), unless=goes)

    async def _lapse_before(
        self,
        person: str,
        ends: Callable[[StoredTurn, Fact], bool],
        unless: Choice = lambda _: False,
    ) -> None:
        """A fact that was overruled stays over, though the words that overruled it go."""
        said, lapses = [], []
        for account in await self._members.accounts_of(person):
            async for page in self._store.pages(TURNS, ("speaker", account.id)):
                said += [replace(turn, vector=b"") for turn in page if turn.claims]
        for fact in facts_from(said):
            if fact.ended_by and not fact.lapsed and ends(fact.ended_by, fact):
                lapse = partial(with_lapse, fact.claim, fact.ended_by.at, self._store.digest)
                for turn in fact.sources:
                    corrects_it = is_a_correction(turn) and turn.received > fact.ended_by.received
                    if not (corrects_it or unless(turn)):
                        lapses.append((turn, lapse))
        await asyncio.gather(*(self._store.amend(TURNS, t.key, f, final=True) for t, f in lapses))
        await self.announce_turns(turn for turn, _ in lapses)

    async def _is_stale(self, reply: StoredTurn) -> bool:
        """Whether anything in its prompt has been erased or reworded since."""
        shown = dict(reply.shown)
        stored = await self._store.get_many(TURNS, shown)
        return any(key not in stored or stored[key].checksum != shown[key] for key in shown)

    def _is_buried(self, turn: StoredTurn, member: Member) -> bool:
        """It had arrived, or had been said, when its speaker asked to be forgotten."""
        if not member.forgotten or turn.received <= member.forgotten:
            return bool(member.forgotten)
        if member.forgotten_at:
            return turn.at < member.forgotten_at
        since = timedelta(microseconds=self._clock.tick() - member.forgotten)
        return self._clock.now() - turn.at >= since + COARSE_TIMES


def _note(trails: Sequence[ErasedTurn], job: _Job, instead: StoredTurn | None) -> PendingErasure:
    turns = [trail.turn for trail in trails]
    return PendingErasure(
        id=uuid.uuid4().hex,
        partitions={} if instead else {turn.key: turn.partitions for turn in turns},
        episodes=tuple({turn.episode for turn in turns if turn.episode}),
        turns=tuple(turn.wordless() for turn in turns),
        final=job.final,
    )


def _lapsed_as(new: StoredTurn, stored: StoredTurn) -> StoredTurn:
    """The new wording, with the lapses that were noted since it was worked out."""
    times = {claim.words: claim.until for claim in stored.claims}
    claims = (replace(claim, until=claim.until or times.get(claim.words)) for claim in new.claims)
    return replace(new, claims=tuple(claims))


def _loses(key: str, lost: Collection[StatedFact], turn: StoredTurn, fact: Fact) -> bool:
    return turn.key == key and any(
        claim.slot == fact.claim.slot or fact.marks.intersection(claim.ends) for claim in lost
    )
