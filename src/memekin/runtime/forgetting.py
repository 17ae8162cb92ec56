"""Forgetting that reaches beyond memory: people on request, and rooms and old turns in time."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import timedelta

from memekin.analytics.visitors import erase_visits
from memekin.core.clock import Clock, microseconds
from memekin.core.settings import MemorySettings
from memekin.emotion.moods import Moods
from memekin.memory.memory import Memory
from memekin.memory.rooms import DESERTED, ROOMS
from memekin.memory.turns import TURNS, StoredTurn
from memekin.runtime.acting.belongings import Belongings
from memekin.runtime.appointments import APPOINTMENTS
from memekin.runtime.inbox import INBOX
from memekin.runtime.marks import COMFORTS
from memekin.runtime.outbox import OUTBOX
from memekin.runtime.partners import PARTNERS, TALKS
from memekin.runtime.spending.history import erase_spending
from memekin.runtime.traces import TRACES, Trace, Verdict
from memekin.store import Store


@dataclass(frozen=True, slots=True)
class Erased:
    said: Sequence[StoredTurn]
    replies: Sequence[StoredTurn]
    kept: int
    """How many things actions had kept."""


class Forgetting:
    def __init__(
        self, store: Store, memory: Memory, settings: MemorySettings, clock: Clock
    ) -> None:
        self._store = store
        self._memory = memory
        self._settings = settings
        self._clock = clock
        self._moods = Moods(store, clock)
        self._belongings = Belongings(store)

    async def person(self, person: str, up_to: int) -> int:
        """Erase a person, on all their linked accounts, and count the turns of theirs that went.

        `up_to` is the tick at which they asked. The tombstone comes first, so that nothing from
        before then can be stored again.
        """
        members, count = self._memory.members, 0
        accounts = [account.id for account in await members.accounts_of(person)]
        await members.choose(person, forgotten=up_to, shares=False)
        for account in accounts:
            await self._clear_queues(account, up_to)
            count += await self._memory.eraser.erase_person(account, up_to)
            await self._moods.forget(("person", account))
            await self._belongings.erase(account)
            await erase_spending(self._store, account)
            await erase_visits(self._store, account)
        for account in reversed(accounts):
            await members.unlink(account)
        await self._store.sweep()
        return count

    async def words(self, person: str, words: str) -> Erased:
        """Erase what has all these words, of what a person said and what came of that."""
        accounts = [account.id for account in await self._memory.members.accounts_of(person)]
        said = (await self._memory.dossiers.of(accounts)).mentioning(words)
        replies = await self._memory.dossiers.replies_mentioning(accounts, words)
        kept = sum([await self._belongings.erase(account, words) for account in accounts])
        await self._memory.eraser.erase([*said, *replies])
        await self._store.sweep()
        return Erased(said, replies, kept)

    async def room(self, room: str) -> int:
        count = await self._memory.eraser.erase_all(("room", room))
        await self._moods.forget(("community", room))
        await self._belongings.erase_in(room)
        await self._store.sweep()
        return count

    async def what_is_due(self) -> None:
        """Finish interrupted erasures, and apply the owner's retention and grace period."""
        now, eraser = self._clock.now(), self._memory.eraser
        await eraser.resume()
        for known in await self._store.all(ROOMS, DESERTED):
            if known.deserted and now - known.deserted >= timedelta(days=self._settings.grace_days):
                await self.room(known.formerly or known.room.id)
                if known.room.community:
                    await self._moods.forget(("community", known.room.community))
                    await self._belongings.erase_in(known.room.community)
                await self._store.write(ROOMS.delete(known.room.id))
        if days := self._settings.keep_days:
            oldest = microseconds(now - timedelta(days=days))
            async with aclosing(self._store.pages(TURNS)) as pages:
                async for page in pages:
                    await eraser.erase([turn for turn in page if turn.order < oldest])
                    if page and page[-1].order >= oldest:
                        break

    async def _clear_queues(self, person: str, up_to: int) -> None:
        store, theirs = self._store, ("person", person)
        events = [event for event in await store.all(INBOX, theirs) if event.order < up_to]
        replies = await store.all(OUTBOX, theirs)
        verdict = Verdict.silent("forgotten")
        traces = [*await store.all(TRACES, theirs), *(Trace.of(e, verdict) for e in events)]
        await store.write(
            # Left without anything personal, a trace still stops a message that is served again.
            *(
                TRACES.put(replace(t, person="", room="", likeness="", verdict=verdict))
                for t in traces
            ),
            *(INBOX.delete(event.id) for event in events),
            *(OUTBOX.delete(exchange.id) for exchange in replies),
            *(COMFORTS.delete(mark.id) for mark in await store.all(COMFORTS, theirs)),
            *(PARTNERS.delete(partner.id) for partner in await store.all(PARTNERS, theirs)),
            *(TALKS.delete(talk.id) for talk in await store.all(TALKS, theirs)),
            *(APPOINTMENTS.delete(each.event.id) for each in await store.all(APPOINTMENTS, theirs)),
        )
