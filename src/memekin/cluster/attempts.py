"""One worker's go at a room or a duty, for as long as it holds the claim on it."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from temporalio import activity

from memekin.cluster.workflows import Ticket
from memekin.core.clock import Clock, microseconds
from memekin.core.errors import StoreUnavailable
from memekin.core.tasks import Tasks
from memekin.store.claims import Claim, Superseded
from memekin.store.replica_set import ReplicaSetDocuments

BEATS = 5
"""In the time after which Temporal gives an attempt up."""
CUT_OFF_SECONDS = 90
"""Longer than any election, after which a worker that cannot reach the database lets go."""

Work = Coroutine[Any, Any, bool]


@dataclass(frozen=True, slots=True)
class Attempts:
    documents: ReplicaSetDocuments
    clock: Clock

    async def make(self, ticket: Ticket, work: Callable[[], Work]) -> bool:
        """Within an activity. The epoch is Temporal's, so one that starts late is still earlier."""
        info, pause = activity.info(), ticket.failover_seconds / BEATS
        epoch = microseconds(info.current_attempt_scheduled_time)
        beating = asyncio.create_task(_keep_beating(pause))
        try:
            async with self.documents.claim(str(info.workflow_id), epoch) as claim:
                return await _first_of(work(), self._watch(claim, pause))
        finally:
            beating.cancel()

    async def _watch(self, claim: Claim, pause: float) -> bool:
        """It ends only by raising."""
        confirmed = self.clock.now()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await claim.lost.wait()
                raise Superseded
            try:
                await self.documents.confirm()
                confirmed = self.clock.now()
            except StoreUnavailable:
                if (self.clock.now() - confirmed).total_seconds() > CUT_OFF_SECONDS:
                    raise


async def _keep_beating(pause: float) -> None:
    while True:
        await asyncio.sleep(pause)
        activity.heartbeat()


async def _first_of(*work: Work) -> bool:
    """The others have stopped by the time that it returns."""
    tasks = Tasks()
    try:
        done, _ = await asyncio.wait(map(tasks.start, work), return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        await tasks.cancel()
