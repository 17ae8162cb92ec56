"""A year of posting on a real store, with crashes at every step. `-s` shows the counts."""

import asyncio
import random
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from zoneinfo import ZoneInfo

import pytest

from memekin.characters import load_cast
from memekin.config.sections import Mode
from memekin.config.settings import Settings
from memekin.core.clock import FakeClock
from memekin.core.errors import PlatformError
from memekin.emotion.mood import MoodStore
from memekin.memory.memory import Memory
from memekin.rehearsal.stage import StagePlatform
from memekin.runtime.accounts import Account
from memekin.runtime.posts import composer
from memekin.runtime.posts.post_log import POSTS, Post, PostLog, PostState
from memekin.runtime.posts.posts import Posts
from memekin.runtime.posts.prompt import EarlierPost, WrittenPost
from memekin.runtime.posts.steps import CLAIM_LASTS, PostSteps
from memekin.runtime.records.room_settings import RoomSettingsStore
from memekin.runtime.records.room_state import PAUSES, FlagSet
from memekin.runtime.records.turns import ReplyContent
from memekin.spending.quotas import RateLimiter
from memekin.store import Store, open_store
from tests.support.characters import write_character
from tests.support.desk import Flat

START, END = datetime(2030, 1, 1, tzinfo=UTC), datetime(2031, 1, 1, tzinfo=UTC)
GRACE, MOMENT = timedelta(hours=1), timedelta(seconds=1)
DOWNTIMES = {
    timedelta(seconds=5): 10,
    timedelta(minutes=10): 8,
    timedelta(minutes=59): 2,
    timedelta(hours=3): 3,
    timedelta(days=3): 1,
}
STEPS = (
    *("booking it", "post_tracks", "post_wordings", "ready", "sending"),
    *("the send", "posted", "sent", "turns", "posted and told"),
)
"""Of a post that goes well. A write goes by its collection, or by the state that it stores."""
IN_DOUBT = (
    *(("after", "sending"), ("before", "posted")),
    *(("before", "the send"), ("after", "the send")),
)
CRASH_SHARE, STOP_SHARE = 0.03, 0.08


@dataclass(frozen=True)
class Case:
    zone: str
    cron: str
    times: tuple[tuple[int, int], ...]
    weekdays: tuple[int, ...]
    can_look: bool
    """Whether the platform can say if a post arrived, as Discord and X can and Telegram cannot."""
    jitter: int = 0

    def slots(self):
        """By walking through the year's quarter hours, with nothing from the program."""
        zone, found, step = ZoneInfo(self.zone), [], timedelta(minutes=15)
        moment, reached = START, START.astimezone(zone).replace(tzinfo=None)
        while (moment := moment + step) < END:
            wall, passed = moment.astimezone(zone).replace(tzinfo=None), []
            while reached < wall:
                passed.append(reached := reached + step)
            if any(
                (t.hour, t.minute) in self.times and t.weekday() in self.weekdays for t in passed
            ):
                found.append(moment)
        return found


CASES = (
    Case("Europe/Berlin", "30 2 * * *", ((2, 30),), tuple(range(7)), can_look=False),
    Case("America/New_York", "30 1,2 * * sun", ((1, 30), (2, 30)), (6,), can_look=True),
    Case("Australia/Lord_Howe", "15 2 * * wed,sun", ((2, 15),), (2, 6), can_look=True, jitter=20),
)
"""Each has slots in the time that its clocks skip. Lord Howe's change by half an hour."""


class Crash(BaseException):
    pass


class Life:
    """One run of the program. After its crash, nothing that it does has any effect."""

    def __init__(self, year):
        self.year, self.is_over = year, False

    def at(self, side, step):
        """A step that no crash has met yet is the likelier to meet one."""
        crashes = self.year.crashes
        share = CRASH_SHARE if crashes[side, step] else 10 * CRASH_SHARE
        if not self.is_over and self.year.dice.random() < share * self.year.is_stormy:
            crashes[side, step] += 1
            self.is_over = True
        if self.is_over:
            raise Crash


class MortalStore(Store):
    def __init__(self, store, life):
        vars(self).update(vars(store), life=life)

    async def insert(self, table, record):
        return await self._around("booking it", super().insert, table, record)

    async def write(self, *changes, **options):
        if changes:
            first = changes[0]
            step = first.table.name if hasattr(first, "table") else first.collection
            await self._around(step, super().write, *changes, **options)

    async def update(self, table, id, change, **options):
        return await self._changing(partial(super().update, **options), table, id, change)

    async def amend(self, table, id, change, **options):
        await self._changing(partial(super().amend, **options), table, id, change)

    async def _around(self, step, write, *arguments, **options):
        self.life.at("before", step)
        result = await write(*arguments, **options)
        self.life.at("after", step)
        return result

    async def _changing(self, write, table, id_, change):
        steps = []

        def watched(old):
            if (new := change(old)) != old:
                is_post = isinstance(new, Post)
                steps.append(new.state + " and told" * (not new.is_open) if is_post else table.name)
                self.life.at("before", steps[-1])
            return new

        result = await write(table, id_, watched)
        if steps:
            self.life.at("after", steps[-1])
        return result


class Channel(StagePlatform):
    """It would take the same post twice."""

    def __init__(self, year, life):
        super().__init__("discord:1", [year.cast["doge"].persona], year.receive)
        self.year, self.life = year, life

    async def send(self, part):
        self.life.at("before", "the send")
        id_ = await super().send(part)
        self.life.at("after", "the send")
        return id_

    async def find(self, part, since):
        if not self.year.case.can_look:
            raise PlatformError("Nobody can tell.")
        arrived = ((at, text) for at, text in self.year.arrived if at >= since)
        return next((f"discord:{at}" for at, text in arrived if text == part.text), None)


class Hack:
    """A writer whose every post is new."""

    async def write(self, request):
        return WrittenPost(ReplyContent(request.seed), EarlierPost(request.seed), tokens=0)


class Year:
    def __init__(self, case, store, clock):
        self.case, self.store, self.clock = case, store, clock
        posts = {"cron": case.cron, "timezone": case.zone, "to": "discord:5"}
        path = write_character("doge", posts=posts | {"jitter": f"{case.jitter}m"})
        self.cast, _ = load_cast(path.parent)
        self.dice, self.is_stormy = random.Random(case.zone), False
        self.crashes, self.downtimes, self.arrived, self.records = Counter(), [], [], {}

    def receive(self, _, part):
        self.arrived.append((self.clock.now(), part.text))

    async def live(self, slots):
        self._start()
        await self._tick()
        self.is_stormy = True
        for number, slot in enumerate(slots):
            due = slot + timedelta(minutes=self.case.jitter)
            await self._run_until(due - MOMENT)
            if self.clock.now() < due and self.dice.random() < STOP_SHARE:
                self._go_down()
            self._move_to(due)
            await self._tick()
            if number % 20 == 0:  # before they expire
                await self._copy_records()
        self.is_stormy = False
        await self._run_until(END)
        await self._copy_records()

    async def _run_until(self, end):
        while wakes := [post.wake for post in await PostLog(self.store).awake(end)]:
            self._move_to(min(wakes))
            await self._tick()
        self._move_to(end)

    async def _tick(self):
        while True:
            others = asyncio.all_tasks()
            try:
                return await self.posts.tick()
            except Crash:
                await asyncio.gather(*asyncio.all_tasks() - others, return_exceptions=True)
                self._go_down()

    def _go_down(self):
        [length], now = (
            self.dice.choices(list(DOWNTIMES), list(DOWNTIMES.values())),
            self.clock.now(),
        )
        self.downtimes.append((now, now + length))
        self._move_to(now + length)
        self._start()

    def _start(self):
        life, clock, settings = Life(self), self.clock, Settings()
        store, account = MortalStore(self.store, life), Account(Channel(self, life), None, clock)
        self.posts = Posts(
            accounts={account.id: account},
            limiter=RateLimiter(store, settings.limits, clock),
            cast=self.cast,
            clock=clock,
            memory=Memory(store, Flat(), clock),
            moods=MoodStore(store, clock),
            pauses=FlagSet(PAUSES, store, clock),
            room_settings=RoomSettingsStore(store, clock, Mode.MENTION),
            settings=settings,
            store=store,
            writer=Hack(),
        )

    def _move_to(self, moment):
        self.clock.advance(seconds=max(0, (moment - self.clock.now()).total_seconds()))

    async def _copy_records(self):
        self.records |= {post.id: post for post in await self.store.all(POSTS)}


@pytest.fixture
def clock():
    return FakeClock(START)


@pytest.fixture(autouse=True)
def _quick_and_repeatable(monkeypatch):
    """Posts take turns, so that the seed alone decides where the crashes fall."""
    advance, turn = PostSteps.advance, asyncio.Lock()

    async def in_turn(steps, post):
        async with turn:
            return await advance(steps, post)

    monkeypatch.setattr(PostSteps, "advance", in_turn)
    monkeypatch.setattr(composer, "MOST_EARLIER", 2)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.zone)
async def test_each_slot_is_posted_once_or_on_record_as_missed_or_unknown(case, home, clock):
    slots, store = case.slots(), await open_store(None, home, clock)
    year = Year(case, store, clock)
    try:
        await year.live(slots)
    finally:
        await store.close()

    posts = sorted((p for p in year.records.values() if p.at < END), key=lambda post: post.at)
    assert [post.at for post in posts] == slots
    assert not any(post.is_open for post in posts)
    by_words = {post.words.text: post for post in year.records.values()}
    arrivals = Counter(by_words[text].at for _, text in year.arrived)
    allowed = {PostState.POSTED: {1}, PostState.MISSED: {0}, PostState.UNKNOWN: {0, 1}}
    assert [post for post in posts if arrivals[post.at] not in allowed[post.state]] == []
    assert all(post.reason for post in posts if post.state is not PostState.POSTED)
    latest = GRACE + timedelta(minutes=case.jitter + 1)
    for at, text in (each for each in year.arrived if each[0] < END):
        slot = slots[bisect_right(slots, at) - 1]
        assert (by_words[text].at, at - slot <= latest) == (slot, True)

    states = Counter(post.state for post in posts)
    assert bool(states[PostState.UNKNOWN]) != case.can_look
    for post, following in zip(posts, [*slots[1:], END], strict=True):
        last_chance = min(post.at + GRACE, following) - CLAIM_LASTS - MOMENT
        was_down = any(a <= post.at + latest and b >= last_chance for a, b in year.downtimes)
        assert was_down or post.state is not PostState.MISSED
    assert states[PostState.UNKNOWN] <= sum(year.crashes[point] for point in IN_DOUBT)
    assert {*product(("before", "after"), STEPS)} - {*+year.crashes} == set()
    long = sum(back - down > GRACE for down, back in year.downtimes)
    assert 0 < long < len(year.downtimes)
    print(
        f"\n{case.zone}: {len(slots)} slots, {year.crashes.total()} crashes at "
        f"{len(+year.crashes)} points, {len(year.downtimes)} downtimes ({long} past the grace); "
        f"{', '.join(f'{states[state]} {state}' for state in allowed)}, "
        f"{sum(count > 1 for count in arrivals.values())} twice"
    )
