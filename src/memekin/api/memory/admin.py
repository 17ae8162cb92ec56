"""Members' memory in an admin's hands: what a caller may see of it, and may erase."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from memekin.api.auth.keys import Caller
from memekin.api.dependencies import Paging
from memekin.api.errors import ApiError, bad_request
from memekin.api.lookup.records import TimeRange, search
from memekin.api.memory.bodies import ErasedMessage, Erasure
from memekin.core.tasks import Tasks
from memekin.memory.episodes import EPISODES
from memekin.memory.erasing import telling_progress
from memekin.memory.facts.history import Fact, FactEdge, edges_from, facts_from
from memekin.memory.facts.revising import restated
from memekin.memory.jokes.records import JOKES
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, StatedFact, StoredTurn, turn_key
from memekin.memory.user_data import UserData, corrected
from memekin.runtime.privacy.forgetting import Forgetting
from memekin.runtime.records.events import INBOX
from memekin.store import Store, Tag

T = TypeVar("T")
WAITED_SECONDS = 10
MOST_LOOKED_BACK = 25
ALWAYS = TimeRange()
NO_FACT = 'Those words state no fact, so nothing was changed. Write it whole, like "{example}".'


class ErasingsUnderWay:
    """How many turns have gone so far, by the id of the person or room that is being erased."""

    def __init__(self) -> None:
        self.gone: Counter[str] = Counter()

    async def counting(self, id: str, erase: Callable[[], Awaitable[int]]) -> int:
        self.gone.update({id: 0})
        try:
            with telling_progress(lambda count: self.gone.update({id: count})):
                return await erase()
        finally:
            del self.gone[id]


@dataclass(frozen=True, slots=True)
class AdminMemory:
    caller: Caller
    forgetting: Forgetting
    memory: Memory
    store: Store
    tasks: Tasks
    is_a_draft: bool = False

    def shows(self, turn: StoredTurn) -> bool:
        """Chatter is no memory: nobody recalls it, and it soon expires."""
        return not turn.chatter and any(map(self.caller.sees, turn.heard_by or [None]))

    async def page(
        self,
        paging: Paging,
        wanted: Callable[[StoredTurn], bool],
        tag: Tag | None = None,
        period: TimeRange = ALWAYS,
    ) -> tuple[list[StoredTurn], str | None]:
        async def is_wanted(turn: StoredTurn) -> bool:
            return self.shows(turn) and period.holds(turn.at) and wanted(turn)

        tags = [tag] if tag else None
        return await search(self.store, TURNS, paging, tags=tags, period=period, wanted=is_wanted)

    async def latest(self, field: str, ids: Iterable[str]) -> list[StoredTurn]:
        """Of each speaker or room, the last turn that the caller is shown."""
        found = []
        for id_ in ids:
            turns = await self.store.newest(TURNS, (field, id_), limit=MOST_LOOKED_BACK)
            found += [turn for turn in turns if self.shows(turn)][:1]
        return found

    def first_of_each(self, id_of: Callable[[StoredTurn], str]) -> Callable[[StoredTurn], bool]:
        """A filter that lets one turn through for each id but the empty one."""
        seen = {""}

        def is_first(turn: StoredTurn) -> bool:
            if (id_ := id_of(turn)) in seen:
                return False
            seen.add(id_)
            return True

        return is_first

    async def stated_by(self, person: str) -> UserData:
        """Only the turns that state facts, on all of their linked accounts."""
        memory = self.memory
        accounts = [account.id for account in await memory.members.accounts_of(person)]
        return await memory.user_data.of(accounts, lambda t: bool(t.claims) and self.shows(t))

    async def facts(self, person: str) -> list[Fact]:
        return await asyncio.to_thread(facts_from, (await self.stated_by(person)).said)

    async def forget_turn(self, room: str, id: str) -> int:
        turn = await self.store.get(TURNS, turn_key(room, id))
        if turn is None or not self.shows(turn):
            raise _gone("message")
        self._check_reach([turn])
        return await self.forgetting.turns([turn])

    async def forget_fact(self, person: str, id: str) -> int:
        fact = _named(id, await self.facts(person))
        self._check_reach(fact.sources)
        return await self._drop(person, [fact])

    async def correct(
        self, person: str, id: str, text: str
    ) -> tuple[int, bool, Sequence[StatedFact]]:
        """How many turns said otherwise, whether the new words were kept, and what they state."""
        stated = await self.stated_by(person)
        fact = _named(id, await asyncio.to_thread(lambda: stated.facts))
        if not (claims := restated(text, [fact.claim])):
            raise bad_request(NO_FACT.format(example=fact.claim.words), "text")
        # A past fact is corrected alone, since what holds now may rightly say otherwise.
        others = [] if fact.until else await asyncio.to_thread(stated.contradicting, claims)
        self._check_reach([turn for each in (fact, *others) for turn in each.sources])
        turns = corrected(fact, text, claims, self.memory.clock.tick())
        # The new words first, so that a crash between the two loses nothing.
        kept = await self._record(turns)
        return (
            await self._drop(person, [fact, *others], () if fact.until else claims),
            bool(kept),
            claims,
        )

    async def preview(self, erase: Callable[["AdminMemory"], Awaitable[object]]) -> Erasure:
        """What an erasing would take. It is done to a draft of the store, so nothing is missed."""
        store, draft = self.store, self.store.draft()
        forgetting, memory = self.forgetting.in_draft(draft), self.memory.erasing_in(draft)
        tried = replace(self, forgetting=forgetting, memory=memory, store=draft, is_a_draft=True)
        await erase(tried)
        changed = await store.changed_in(draft, TURNS)
        turns = [(old, new) for old, new in changed if not (new and new.text == old.text)]
        turns.sort(key=lambda pair: pair[0].order)
        seen = [pair for pair in turns if any(map(self.caller.sees, pair[0].heard_by or [None]))]
        facts = []
        for person in {old.speaker_id for old, _ in changed if old.claims}:
            left = {fact.claim.words for fact in await tried.facts(person)}
            facts += [f.claim.words for f in await self.facts(person) if f.claim.words not in left]
        waiting = [old.message for old, new in await store.changed_in(draft, INBOX) if not new]
        episodes, jokes = (
            await store.changed_in(draft, EPISODES),
            await store.changed_in(draft, JOKES),
        )
        return Erasure(
            facts=sorted(set(facts)),
            messages=[
                *(ErasedMessage.of(old, new) for old, new in seen),
                *map(ErasedMessage.waiting, [] if self.caller.characters else waiting),
            ],
            hidden=len(turns) - len(seen) + len(waiting) * bool(self.caller.characters),
            summaries=sum(bool(old.summary) for old, new in episodes if not new),
            jokes=sum(bool(old.meaning) for old, new in jokes if not new),
        )

    async def seen_through(self, erasing: Coroutine[Any, Any, int]) -> int | None:
        """It outlives the request. None if it takes too long to wait for."""
        task = await waited_for(self.tasks, erasing, WAITED_SECONDS, "forgetting")
        return task.result() if task.done() else None

    async def _record(self, turns: Sequence[StoredTurn]) -> int:
        if not self.is_a_draft:
            return await self.memory.record(turns)
        await self.store.write(*map(TURNS.put, turns))
        return len(turns)

    async def _drop(
        self, person: str, facts: Sequence[Fact], instead: Sequence[StatedFact] = ()
    ) -> int:
        """A key that is tied to characters reaches waiting messages only where these were said."""
        said_in = {turn.room for fact in facts for turn in fact.sources}
        rooms = said_in if self.caller.characters else None
        return len(await self.forgetting.facts(person, facts, instead=instead, rooms=rooms))

    def _check_reach(self, turns: Sequence[StoredTurn]) -> None:
        """Erasing a turn takes it from all who heard it."""
        if not all(self.caller.sees(id_) for turn in turns for id_ in turn.heard_by):
            message = "Characters that this key is not tied to heard that too. Use a wider key."
            raise ApiError(403, "forbidden", message)


async def waited_for(
    tasks: Tasks, work: Coroutine[Any, Any, T], seconds: float, activity: str
) -> asyncio.Task[T]:
    """Work that is not done in that time goes on, and its failure is logged."""
    task = tasks.start(work)
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        if not task.done():
            tasks.spawn(asyncio.wait_for(task, None), activity)
    return task


def edges_among(turns: Sequence[StoredTurn]) -> list[FactEdge]:
    """Each speaker's facts, from turns that come the newest first."""
    said: defaultdict[str, list[StoredTurn]] = defaultdict(list)
    for turn in turns:
        said[turn.speaker_id].append(turn)
    return [
        edge
        for person, theirs in said.items()
        for edge in edges_from(person, theirs[0].speaker, facts_from(theirs))
    ]


def _named(id: str, facts: Sequence[Fact]) -> Fact:
    if fact := next((each for each in facts if each.id == id), None):
        return fact
    raise _gone("fact")


def _gone(what: str) -> ApiError:
    return ApiError(404, "not_found", f"There is no such {what}. It may have been erased just now.")
