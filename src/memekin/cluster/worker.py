"""A worker: it serves the rooms that Temporal hands it, and may have the cluster's duties."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, NoReturn

from temporalio import activity
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from memekin.app import App
from memekin.app.runtime import Runtime
from memekin.cluster.leases import RENEWALS, Leases
from memekin.cluster.pacing import SharedPacer
from memekin.cluster.temporal import Temporal
from memekin.cluster.workflows import (
    DO,
    SERVE,
    DutyWorkflow,
    RoomWorkflow,
    WorkflowInput,
    duties_queue,
)
from memekin.core.clock import microseconds
from memekin.core.errors import MemekinError, StoreUnavailable
from memekin.core.tasks import PeriodicTask, Tasks, report, together
from memekin.runtime.accounts import close_all
from memekin.runtime.service import DRAIN_SECONDS
from memekin.store.replica_set import FencedOut, FencingToken, ReplicaSetDocuments

SHIFT_SECONDS = 10
"""After this, a room with more to do goes to the back of the queue, and its history can end."""
ASSIGN_EVERY_SECONDS = 30
SCHEDULES_TRUSTED_SECONDS = 5
STICKY_FOR = timedelta(seconds=2)
"""How long a workflow waits for the worker that has it in memory, which may have died."""

BEATS = 5
"""In the time after which Temporal gives an attempt up."""
CUT_OFF_SECONDS = 90
"""Longer than any election, after which a worker that cannot reach the database lets go."""

Work = Coroutine[Any, Any, bool]

log = logging.getLogger(__name__)


class WorkerRole:
    def __init__(
        self, app: App, runtime: Runtime, temporal: Temporal, documents: ReplicaSetDocuments
    ) -> None:
        self._app = app
        self._runtime = runtime
        self._accounts = runtime.accounts.values()
        self._temporal = temporal
        self._documents = documents
        self._leases = Leases(app.store, app.clock, temporal.settings.failover_seconds)
        self._dispatcher = runtime.dispatcher(temporal.wake)
        self._duties = {"posts": self._post, "upkeep": self._keep_up}
        for account in self._accounts:
            account.pacer = SharedPacer(account, app.store, app.clock, documents.confirm)

    async def run(self, stop: asyncio.Event) -> None:
        """Until `stop` is set, then finish the turns under way. Cancelling stops at once."""
        queue, tasks = self._temporal.queue, Tasks()
        turns = self._temporal.settings.turns_per_worker
        workers = (
            self._worker(queue, self._serve, turns, RoomWorkflow, DutyWorkflow),
            self._worker(duties_queue(queue), self._do, len(self._duties)),
        )
        follow = partial(self._leases.follow, self._accounts)
        periodic_tasks = (
            PeriodicTask("following the gateways", follow, self._leases.seconds / RENEWALS),
            PeriodicTask("assigning the duties", self._assign, ASSIGN_EVERY_SECONDS),
        )
        try:
            _start(periodic_tasks, tasks)
            log.info("This worker serves up to %d rooms at once.", turns)
            await together(*(self._work(worker, stop) for worker in workers))
        finally:
            await tasks.cancel()
            await self._dispatcher.cancel()
            await close_all(self._accounts)

    def _worker(
        self, queue: str, work: Callable[..., Any], at_once: int, *workflows: type
    ) -> Worker:
        return Worker(
            self._temporal.client,
            task_queue=queue,
            activities=[work],
            workflows=workflows,
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=at_once,
            # The fewest: each poll that a lost machine leaves open swallows a task until a timeout.
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            disable_eager_activity_execution=True,  # or a room could pass those that wait
            sticky_queue_schedule_to_start_timeout=STICKY_FOR,
            max_heartbeat_throttle_interval=timedelta(seconds=self._leases.seconds / BEATS),
            graceful_shutdown_timeout=timedelta(seconds=DRAIN_SECONDS),
        )

    async def _work(self, worker: Worker, stop: asyncio.Event) -> None:
        async def shut_down() -> None:
            await stop.wait()
            await worker.shutdown()

        try:
            await together(worker.run(), shut_down())
        except RuntimeError as error:
            raise MemekinError(
                f"Temporal at {self._temporal.settings.temporal} no longer takes this worker. "
                "Check its namespace and key, and start the worker again."
            ) from error

    @activity.defn(name=SERVE)
    async def _serve(self, ticket: WorkflowInput) -> bool:
        room = self._temporal.room_on(ticket)
        return await self._attempt("a room", ticket, partial(self._shift, room))

    @activity.defn(name=DO)
    async def _do(self, ticket: WorkflowInput) -> WorkflowInput:
        duty = ticket.subject
        await self._attempt(f"the cluster's {duty}", ticket, partial(self._duty, duty))
        return WorkflowInput(duty, self._leases.seconds)

    async def _attempt(self, what: str, ticket: WorkflowInput, work: Callable[[], Work]) -> bool:
        try:
            return await _under_a_claim(self._documents, ticket, work)
        except Exception as error:
            report(f"{what}, which will be tried again", error)
            raise

    async def _shift(self, room: str) -> bool:
        """Whether it may have left work."""
        ends = time.monotonic() + SHIFT_SECONDS
        was_cut_short = False

        def is_over() -> bool:
            nonlocal was_cut_short
            was_cut_short = activity.is_worker_shutdown() or time.monotonic() > ends
            return was_cut_short

        if not all(account.online for account in self._accounts):
            await self._leases.follow(self._accounts)
        with self._app.reply_vectors.giving_way():
            await self._runtime.pipeline.serve(room, until=is_over)
        return was_cut_short

    async def _duty(self, name: str) -> bool:
        log.info("This worker now has the cluster's %s.", name)
        tasks = Tasks()
        try:
            await self._leases.follow(self._accounts)
            self._duties[name](tasks)
            await activity.wait_for_worker_shutdown()
        finally:
            await tasks.cancel()
            log.info("This worker has let go of the cluster's %s.", name)
        return True

    def _post(self, tasks: Tasks) -> None:
        posts = self._runtime.posts

        async def read_again() -> None:
            posts.read_again()  # `/schedule` may have been given to another worker

        _start(
            [PeriodicTask("reading the schedules", read_again, SCHEDULES_TRUSTED_SECONDS)], tasks
        )
        tasks.spawn(posts.keep_posting(), "scheduled posts")

    def _keep_up(self, tasks: Tasks) -> None:
        periodic_tasks = self._runtime.periodic_tasks(self._dispatcher)
        _start([*periodic_tasks, *self._app.shared_periodic_tasks()], tasks)

    async def _assign(self) -> None:
        """Again and again, in case Temporal has lost its data."""
        for duty in self._duties:
            await self._temporal.assign(duty)


def _start(periodic_tasks: Sequence[PeriodicTask], tasks: Tasks) -> None:
    for periodic_task in periodic_tasks:
        tasks.repeat(periodic_task)


async def _under_a_claim(
    documents: ReplicaSetDocuments, ticket: WorkflowInput, work: Callable[[], Work]
) -> bool:
    """Within an activity, do the work for as long as this worker holds the claim on it.

    The epoch is Temporal's, so an attempt that starts late is still the earlier one.
    """
    info, pause = activity.info(), ticket.failover_seconds / BEATS
    epoch = microseconds(info.current_attempt_scheduled_time)
    beating = asyncio.create_task(_keep_beating(pause))
    cut_off = asyncio.timeout(CUT_OFF_SECONDS)
    try:
        async with cut_off, documents.claim(str(info.workflow_id), epoch) as claim:
            return await _first_of(work(), _watch(documents, claim, pause, cut_off))
    except TimeoutError as error:
        if not cut_off.expired():
            raise
        problem = f"This worker has not reached the database for {CUT_OFF_SECONDS} s"
        raise StoreUnavailable(f"{problem}, so another may try.") from error
    finally:
        beating.cancel()


async def _watch(
    documents: ReplicaSetDocuments, claim: FencingToken, pause: float, cut_off: asyncio.Timeout
) -> NoReturn:
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(pause):
                await claim.lost.wait()
            raise FencedOut
        with suppress(StoreUnavailable):
            await documents.confirm()
            cut_off.reschedule(asyncio.get_running_loop().time() + CUT_OFF_SECONDS)


async def _keep_beating(pause: float) -> None:
    while True:
        await asyncio.sleep(pause)
        activity.heartbeat()


async def _first_of(*work: Work) -> bool:
    """The others have stopped by the time that it returns, or soon after a second cancellation."""
    tasks = Tasks()
    try:
        done, _ = await asyncio.wait(map(tasks.start, work), return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        await asyncio.shield(tasks.cancel())
