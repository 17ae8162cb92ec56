"""Storing turns and finding them again."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import aclosing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice

from memekin.core.clock import Clock
from memekin.core.models import Embedder
from memekin.core.tasks import Tasks
from memekin.memory.audience import Place, RecallContext, RecallScope
from memekin.memory.change_log import ChangeLog, by_partition
from memekin.memory.episodes import EPISODES, Episode
from memekin.memory.erasing import Eraser
from memekin.memory.facts.history import Fact
from memekin.memory.facts.quoting import with_quotations
from memekin.memory.facts.reading import claims_in
from memekin.memory.facts.revising import revised, takes_words
from memekin.memory.index_cache import IndexCache
from memekin.memory.jokes.jokes import RunningJokes
from memekin.memory.jokes.records import note_imported
from memekin.memory.members import Members
from memekin.memory.recall import FactGraph, Hit, RecallResult, recall_from
from memekin.memory.rooms import Rooms
from memekin.memory.search.question import may_want_a_reply
from memekin.memory.search.ranking import IndexView, RecallQuery
from memekin.memory.turns import TURNS, WINDOW_TURNS, StoredTurn
from memekin.memory.user_data import UserDataEditor
from memekin.memory.vectors import Vectorizer
from memekin.memory.words import unaddressed
from memekin.store import Store

__all__ = ["BATCH_TURNS", "WINDOW_TURNS", "Memory", "with_vector_of"]

BATCH_TURNS = 128
PICTURED_TURNS = 250
JUST_NOW_TURNS, MOST_MISSED = 2, 2_000
REPLIES_AWAITED = 64
"""A question about replies waits for the vectors of this many, the newest."""
ROLLING_EPISODES, RECALLED_EPISODES = 4, 2
ROWS_RANKED_INLINE = 2_000
"""A search of up to this many rows takes less time than the trip to a thread."""


class Memory:
    def __init__(
        self,
        store: Store,
        embedder: Embedder,
        clock: Clock,
        *,
        embeds_locally: bool = False,
        compares: bool = True,
    ) -> None:
        """Unless it `compares` meanings, erasing never uses the embedder, and takes more."""
        self.changes = changes = ChangeLog(store)
        self.rooms = Rooms(store)
        self.members = Members(store, clock)
        self.vectors = Vectorizer(embedder, clock, is_local=embeds_locally)
        self._compared = self.vectors if compares else None
        self.eraser = Eraser(store, changes, self.members, self._compared, clock)
        self.jokes = RunningJokes(store, self.rooms, self.members, clock)
        self.user_data = UserDataEditor(store, self.eraser)
        self._store = store
        self.clock = clock
        self._indexes = IndexCache(store, changes, embedder.name, clock)
        self._tasks = Tasks()
        self._is_embedding = False

    async def record(self, turns: Sequence[StoredTurn], *, embeds: bool = True) -> int:
        """Store turns, and return once they can be recalled. Doing so twice is harmless.

        Those of people who opted out or were forgotten since are left out. The rest are counted.
        Unless it `embeds` them, they are found by their words until the background has done so.
        """
        batches = (
            turns[start : start + BATCH_TURNS] for start in range(0, len(turns), BATCH_TURNS)
        )
        count = sum([await self._record(batch, embeds) for batch in batches])
        if len(turns) >= BATCH_TURNS:  # an import, whose process may be about to end
            await self._indexes.sealed()
        return count

    async def latest(self, place: Place) -> list[StoredTurn]:
        """The last turns in a room that may still be repeated there, the oldest first."""
        turns = await self._store.newest(TURNS, ("room", place.room), limit=WINDOW_TURNS)
        return [turn for turn in reversed(turns) if turn.audience in place.audiences]

    async def missed_by(self, place: Place, people: Collection[str]) -> list[StoredTurn]:
        """The room's turns since these accounts last spoke, the oldest first.

        A line of theirs just now, such as "I'm back", does not count.
        """
        turns: list[StoredTurn] = []
        async with aclosing(self._store.backwards(TURNS, ("room", place.room))) as earlier:
            async for _, turn in earlier:
                if turn.speaker_id in people and len(turns) > JUST_NOW_TURNS:
                    break
                if turn.speaker_id not in people and turn.audience in place.audiences:
                    turns.append(turn)
                if len(turns) == MOST_MISSED:
                    break
        return turns[::-1]

    async def pictured(self, place: Place, character: str) -> list[StoredTurn]:
        """The last turns with pictures that a character saw in a room, and may speak of there."""
        turns = await self._store.newest(TURNS, ("pictures", place.room), limit=PICTURED_TURNS)
        return [t for t in turns if t.audience in place.audiences and character in t.heard_by]

    async def search(self, listener: RecallContext, query: str, *, limit: int) -> RecallResult:
        """The most relevant turns that the listener may hear."""
        found, _ = await self._search(listener, query, limit, skip=(), profile=False)
        return found

    async def recall(self, listener: RecallContext, query: str, *, limit: int) -> list[Hit]:
        return [each.hit() for each in (await self.search(listener, query, limit=limit)).turns]

    async def recall_for_prompt(
        self,
        listener: RecallContext,
        query: str,
        *,
        limit: int,
        shown: Collection[str],
        before: int | None,
    ) -> RecallResult:
        """What `recall` finds but for the turns `shown`, and all else that a prompt is given.

        `before` is the order of the oldest turn shown, if the room may have older ones.
        """
        found, scope = await self._search(listener, query, limit, skip=shown, profile=True)
        if not (listener.style.lasting and listener.style.summarised):
            return found

        def audible(episodes: Collection[Episode]) -> list[Episode]:
            return [
                e for e in episodes if e.summary and scope.allows(e.audience, e.room, e.heard_by)
            ]

        summary = []
        if before is not None:
            room = ("room", listener.place.room)
            latest = await self._store.newest(EPISODES, room, limit=2 * ROLLING_EPISODES)
            summary = [e for e in audible(latest) if e.order < before][:ROLLING_EPISODES]
        around = {
            each.turn.episode for each in found.turns[:RECALLED_EPISODES] if each.turn.episode
        }
        episodes = await self._store.get_many(EPISODES, around - {e.id for e in summary})
        return replace(found, summary=summary, episodes=audible(episodes.values()))

    async def profile(self, place: Place, person: str, characters: set[str]) -> Sequence[Fact]:
        """What holds of a person, as far as any of these characters may hear it in a place."""
        scope = await self._scope(RecallContext("", place, person), with_chatter=True)
        async with self._indexes.open(scope.partitions) as indexes:
            views = [
                IndexView(index, index.heard_by_any(characters, scope.closed_rooms))
                for index in indexes.values()
            ]
            facts, _wishes = FactGraph(views, scope.askers).holding()
            return facts

    def erasing_in(self, draft: Store) -> "Memory":
        """One whose `eraser` and `user_data` change only a draft of the store. The rest do not."""
        other = copy(self)
        other.eraser = Eraser(draft, ChangeLog(draft), self.members, self._compared, self.clock)
        other.user_data = UserDataEditor(draft, other.eraser)
        return other

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._indexes.close()
        await self.vectors.close()

    async def _record(self, turns: Sequence[StoredTurn], embeds: bool) -> int:
        if embeds and self.vectors.may_send_out(turns):
            refused = await self.eraser.revoked(turns, or_unwanted=True)
            turns = [turn for turn in turns if turn.key not in refused]
        # First, so that no wait for the embedder comes between the reads and the write.
        turns = [_with_claims(turn) for turn in turns]
        if embeds:
            turns = await self.vectors.attach(turns, replies=False)
        turns = [await with_quotations(turn, self.vectors if embeds else None) for turn in turns]
        refused = await self.eraser.revoked(turns, or_unwanted=True)
        turns = [turn for turn in turns if turn.key not in refused]
        earlier = await self._store.get_many(TURNS, [turn.key for turn in turns])
        turns = [new for t in turns if (new := self._merged(t, earlier.get(t.key)))]
        replaced = [earlier[turn.key] for turn in turns if turn.key in earlier]
        changed = by_partition((*replaced, *turns))
        heads = {partition: await self.changes.head(partition) for partition in changed}
        reworded = {t.key for t in turns if t.key in earlier and takes_words(earlier[t.key], t)}
        for turn in (turn for turn in turns if turn.key in reworded):
            await self.eraser.reword(earlier[turn.key], turn.kept(), {t.key for t in turns})
        for turn in (t for t in turns if t.key in earlier and t.key not in reworded):
            if (episode := earlier[turn.key].episode) and turn.episode is None:
                episodes = await self._store.get_many(EPISODES, [episode])
                await self.eraser.drop_episodes(list(episodes.values()), final=False)
        written = {turn.key: turn.kept() for turn in turns}
        await self._store.write(
            *(TURNS.put(t) for key, t in written.items() if key not in reworded)
        )
        for name, orders in changed.items():
            entry = await self.changes.announce(name, orders, heads[name])
            if entry.number == heads[name].number + 1:
                self._indexes.follow(name, entry.number, [written[key] for key in orders])
            self._indexes.seal_if_due(entry)
        await note_imported(self._store, written.values())
        overtaken = await self.eraser.revoked(turns, or_unwanted=False)
        if overtaken:
            await self.eraser.erase([turn for turn in turns if turn.key in overtaken])
        return len(turns) - len(overtaken)

    def _merged(self, turn: StoredTurn, earlier: StoredTurn | None) -> StoredTurn | None:
        """A fact that was taken out of a message stays out, if that is told again or edited.

        None if that leaves nothing of a new wording.
        """
        if earlier is None:
            return replace(turn, stored=turn.stored or self.clock.now())
        turn, digest = turn.merged_with(earlier), self._store.digest
        if (revision := earlier.revision) is None:
            return turn
        if digest(turn.text) == revision.original:
            return replace(earlier, heard_by=turn.heard_by)
        return revised(turn, revision, digest)

    async def _search(
        self,
        listener: RecallContext,
        text: str,
        limit: int,
        *,
        skip: Collection[str],
        profile: bool,
    ) -> tuple[RecallResult, RecallScope]:
        """Only a reply asks for a `profile`. It also hears chatter, and cannot wait long."""
        scope = await self._scope(listener, with_chatter=profile)
        vector = await self.vectors.query(text, listener.character)
        if not listener.style.lasting:
            return RecallResult(vector=vector), scope
        query = RecallQuery(
            text=text,
            vector=vector,
            now=self.clock.now(),
            askers=scope.askers,
            style=listener.style,
            skip=skip,
        )
        is_all_shown = self._indexes.hold_only(scope.partitions, skip)
        if not is_all_shown and vector is not None and listener.style.recalls_replies:
            await self._embed_replies(scope, query, in_a_hurry=profile)
        async with self._indexes.open(scope.partitions, in_a_hurry=profile) as indexes:
            views = []
            for index in indexes.values():
                heard = index.heard_by_any({listener.character}, scope.closed_rooms)
                views.append(IndexView(index, heard))
                self._embed_soon(index.unembedded)
            search = partial(recall_from, views, query, limit, profile=profile)
            small = sum(map(len, indexes.values())) <= ROWS_RANKED_INLINE
            return search() if small else await asyncio.to_thread(search), scope

    async def _scope(self, listener: RecallContext, *, with_chatter: bool) -> RecallScope:
        place = listener.place
        asker = place.owner or listener.asker
        accounts = await self.members.accounts_of(asker) if asker else []
        return RecallScope.of(
            listener,
            askers=[account.id for account in accounts],
            sharing=[account.id for account in accounts if account.shares],
            closed=await self.rooms.closed_in(place.community) if place.community else (),
            with_chatter=with_chatter,
        )

    async def _embed_replies(
        self, scope: RecallScope, query: RecallQuery, *, in_a_hurry: bool
    ) -> None:
        """Other questions find a reply by its words, or through the turn that it answered."""
        if not may_want_a_reply(query.text):
            return
        async with self._indexes.open(scope.partitions, in_a_hurry=in_a_hurry) as indexes:
            waiting = [
                [key for key in reversed(index.unembedded_replies) if key not in query.skip]
                for index in indexes.values()
            ]
        await self._embed([key for keys in waiting for key in keys[:REPLIES_AWAITED]])
        self._embed_soon([key for keys in waiting for key in keys[REPLIES_AWAITED:]])

    def _embed_soon(self, keys: Collection[str]) -> None:
        async def embed(keys: Sequence[str]) -> None:
            try:
                await self._embed(keys)
            finally:
                self._is_embedding = False

        if keys and not self._is_embedding:
            self._is_embedding = True
            self._tasks.spawn(embed(list(keys)), "embedding memory anew")

    async def _embed(self, keys: Sequence[str]) -> None:
        """Give vectors to stored turns that have none from the present embedder."""
        pending = iter(keys)
        while batch := list(islice(pending, BATCH_TURNS)):
            turns = list((await self._store.get_many(TURNS, batch)).values())
            turns = await self.vectors.attach(turns)
            if any(turn.embedder != self.vectors.name for turn in turns):
                return
            await asyncio.gather(
                *(self._store.amend(TURNS, t.key, partial(with_vector_of, t)) for t in turns)
            )
            await self.eraser.announce_turns(turns)


def _with_claims(turn: StoredTurn) -> StoredTurn:
    """A bot's words, a character's among them, are never a source of facts."""
    if turn.by_bot or turn.chatter or turn.claims:
        return turn
    claims = claims_in(unaddressed(turn.text, turn.heard_by))
    return replace(turn, claims=claims) if claims else turn


def with_vector_of(embedded: StoredTurn, stored: StoredTurn) -> StoredTurn:
    if stored.text != embedded.text:
        return stored
    return replace(stored, vector=embedded.vector, embedder=embedded.embedder)
