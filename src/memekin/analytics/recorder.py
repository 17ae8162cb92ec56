"""Counts, visits and reactions to posts: noted in memory, and saved in the background.

Visits are kept under a pseudonym, and can be erased. Who reacted is never known here.
"""

import secrets
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Protocol, TypeAlias

from cachetools import FIFOCache

from memekin.analytics.counts import (
    KEPT_FOR,
    STORED_COUNTS,
    Counts,
    CountsKey,
    StoredCounts,
    expiry_of,
)
from memekin.core.clock import Clock
from memekin.core.messages import Reactions
from memekin.core.tasks import together
from memekin.store import IndexKeys, Store, Table, WriteBehind

MOST_UNSAVED_VISITS = 50_000
AT_ONCE = 50
MOST_UNSAVED_POSTS = 20_000
READ_AFTER, READ_UNTIL = timedelta(days=1), timedelta(days=7)
SAVE_EVERY_SECONDS = 5


class PrivacyChoices(Protocol):
    @property
    def opted_out(self) -> bool: ...

    @property
    def forgotten(self) -> int:
        """The tick up to which nothing of theirs may be stored."""


ChoicesOf: TypeAlias = Callable[[Iterable[str]], Awaitable[Mapping[str, PrivacyChoices]]]


@dataclass(frozen=True, slots=True)
class VisitDays:
    pseudonym: str
    days: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """As rising ordinals, by a platform and a character with a colon between them."""

    @property
    def last_day(self) -> date:
        return date.fromordinal(max(map(max, self.days.values())))

    def cells(self, since: date = date.min) -> Iterator[CountsKey]:
        """Of those before `since`, only the first with each character on each platform."""
        for where, days in self.days.items():
            platform, _, character = where.partition(":")
            for day in (days[0], *days[bisect_left(days, since.toordinal(), lo=1) :]):
                yield CountsKey(date.fromordinal(day), character, platform)

    def was_in(self, cell: CountsKey) -> bool:
        return cell.day.toordinal() in self.days.get(_where(cell), ())

    def seen_in(self, cell: CountsKey) -> "VisitDays":
        where, today = _where(cell), cell.day.toordinal()
        kept = {day for day in self.days.get(where, ()) if day > today - KEPT_FOR.days}
        return replace(self, days=self.days | {where: tuple(sorted({*kept, today}))})


VISITORS = Table(
    "analytics_people",
    VisitDays,
    lambda v: IndexKeys(v.pseudonym, v.last_day.toordinal(), (), expiry_of(v.last_day)),
)


class UnsavedVisits:
    """Those that have yet to be saved."""

    def __init__(self, store: Store, choices_of: ChoicesOf) -> None:
        self._store = store
        self._choices_of = choices_of
        self._unsaved: FIFOCache[tuple[str, CountsKey], int] = FIFOCache(MOST_UNSAVED_VISITS)

    def note(self, person: str, cell: CountsKey, tick: int) -> None:
        self._unsaved[person, cell] = tick

    async def save(self) -> None:
        """For one caller at a time."""
        for _ in range(0, len(self._unsaved), AT_ONCE):
            saving = dict(islice(self._unsaved.items(), AT_ONCE))
            await self._save(saving)
            for visit, tick in saving.items():
                if self._unsaved.get(visit) == tick:
                    del self._unsaved[visit]

    async def _save(self, saving: Mapping[tuple[str, CountsKey], int]) -> None:
        store = self._store
        names = {person: store.pseudonym(person) for person, _ in saving}
        known = await store.get_many(VISITORS, names.values())
        new = [
            (person, cell)
            for person, cell in saving
            if not (names[person] in known and known[names[person]].was_in(cell))
        ]
        choices = await self._choices_of({person for person, _ in new})
        await together(
            *(
                store.update(VISITORS, names[person], partial(_seen, names[person], cell))
                for person, cell in new
                if _may_keep(choices.get(person), saving[person, cell])
            )
        )


async def erase_visits(store: Store, person: str) -> None:
    await store.write(VISITORS.delete(store.pseudonym(person)))


async def export_visits(store: Store, accounts: Sequence[str]) -> list[dict[str, str]]:
    visitors = await store.get_many(VISITORS, map(store.pseudonym, accounts))
    cells = (cell for visitor in visitors.values() for cell in visitor.cells())
    return [
        {"day": str(cell.day), "character": cell.character, "platform": cell.platform}
        for cell in sorted(cells, key=lambda cell: (cell.day, cell.character))
    ]


def _where(cell: CountsKey) -> str:
    return f"{cell.platform}:{cell.character}"


def _seen(pseudonym: str, cell: CountsKey, before: VisitDays | None) -> VisitDays:
    return (before or VisitDays(pseudonym)).seen_in(cell)


def _may_keep(choices: PrivacyChoices | None, tick: int) -> bool:
    return choices is None or (not choices.opted_out and tick > choices.forgotten)


@dataclass(frozen=True, slots=True)
class PostReactions:
    message: str
    account: str
    """The one that sent it. Others of the owner's may see the same reactions, and do not count."""
    cell: CountsKey
    at: datetime
    emoji: dict[str, int] = field(default_factory=dict)
    is_read: bool = False
    """The platform has told of all its reactions at once."""

    def after(self, news: Sequence[Reactions]) -> "PostReactions":
        emoji, is_read = Counter(self.emoji), self.is_read
        for each in news:
            emoji = (Counter() if each.is_whole else emoji) + Counter(each.counts)
            is_read |= each.is_whole
        return replace(self, emoji=dict(emoji), is_read=is_read)


def _post_keys(post: PostReactions) -> IndexKeys:
    day = post.cell.day
    return IndexKeys(post.message, day.toordinal(), [("account", post.account)], expiry_of(day))


POST_REACTIONS = Table("analytics_posts", PostReactions, _post_keys)


class UnsavedReactions:
    """Posts and reactions that have yet to be saved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._posts: deque[PostReactions] = deque(maxlen=MOST_UNSAVED_POSTS)
        self._news: deque[tuple[str, Reactions]] = deque(maxlen=MOST_UNSAVED_POSTS)
        self._told: FIFOCache[tuple[str, str], bool] = FIFOCache(MOST_UNSAVED_POSTS)

    def expect(self, post: PostReactions) -> None:
        self._posts.append(post)

    def note(self, account: str, reactions: Reactions) -> None:
        """Those to a message that is no post are dropped on saving."""
        if (account, reactions.id) not in self._told:
            self._news.append((account, reactions))
        if reactions.id:
            self._told[account, reactions.id] = True

    async def unread(self, account: str, now: datetime) -> list[str]:
        """An account's posts that are old enough to have had most of their reactions."""
        oldest = (now - READ_UNTIL).toordinal()
        posts = await self._store.all(POST_REACTIONS, ("account", account), from_rank=oldest)
        return [post.message for post in posts if not post.is_read and now - post.at >= READ_AFTER]

    async def save(self) -> None:
        """For one caller at a time."""
        while self._posts:
            await self._store.insert(POST_REACTIONS, self._posts[0])
            self._posts.popleft()
        unsaved: dict[tuple[str, str], list[Reactions]] = {}
        for account, reactions in self._news:
            unsaved.setdefault((account, reactions.message), []).append(reactions)
        self._news.clear()
        try:
            await self._apply(unsaved)
        except BaseException:
            left = [(account, each) for (account, _), news in unsaved.items() for each in news]
            self._news.extendleft(reversed(left))
            raise

    async def _apply(self, unsaved: dict[tuple[str, str], list[Reactions]]) -> None:
        """What has been stored is taken out of `unsaved`."""
        posts = await self._store.get_many(POST_REACTIONS, {message for _, message in unsaved})
        for post in posts.values():
            if news := unsaved.get((post.account, post.message)):
                change = partial(PostReactions.after, news=news)
                await self._store.amend(POST_REACTIONS, post.message, change)
                del unsaved[post.account, post.message]


class AnalyticsRecorder:
    """Counting never waits and never touches the store. A crash loses what was not yet saved."""

    def __init__(self, store: Store, clock: Clock, choices_of: ChoicesOf) -> None:
        self._store = store
        self._clock = clock
        self._sheets: dict[CountsKey, tuple[str, Counts]] = {}
        self._changed: set[CountsKey] = set()
        self._totals: defaultdict[tuple[str, str], Counts] = defaultdict(Counter)
        self._highest: defaultdict[tuple[str, str], Counts] = defaultdict(Counter)
        self._visits = UnsavedVisits(store, choices_of)
        self._reactions = UnsavedReactions(store)
        self._saver = WriteBehind(self._save, SAVE_EVERY_SECONDS, "the analytics")

    def today(self, character: str, platform: str) -> CountsKey:
        return CountsKey(self._clock.now().date(), character, platform)

    def add(self, cell: CountsKey, counts: Counts) -> None:
        """A negative count takes one back."""
        if cell not in self._sheets:
            self._sheets[cell] = secrets.token_hex(12), Counter()
        self._sheets[cell][1].update(counts)
        self._totals[cell.character, cell.platform].update(counts)
        self._changed.add(cell)
        self._saver.start()

    def visited(self, person: str, cell: CountsKey, tick: int) -> None:
        self._visits.note(person, cell, tick)
        self._saver.start()

    def posted(self, account: str, message: str, cell: CountsKey) -> None:
        self._reactions.expect(PostReactions(message, account, cell, self._clock.now()))
        self._saver.start()

    def reacted(self, account: str, reactions: Reactions) -> None:
        self._reactions.note(account, reactions)
        self._saver.start()

    async def unread_posts(self, account: str) -> list[str]:
        await self.save()
        return await self._reactions.unread(account, self._clock.now())

    def since_the_start(self) -> dict[tuple[str, str], Counts]:
        """This process's counts, by character and platform. None is ever lower than last time."""
        for whose, counts in self._totals.items():
            self._highest[whose] |= counts
        return dict(self._highest)

    async def save(self) -> None:
        await self._saver.save()

    async def close(self) -> None:
        await self._saver.close()

    async def _save(self) -> None:
        await self._save_sheets()
        await self._visits.save()
        await self._reactions.save()

    async def _save_sheets(self) -> None:
        saving, self._changed = self._changed, set()
        sheets = [
            StoredCounts(id_, cell, dict(counts))
            for cell, (id_, counts) in self._sheets.items()
            if cell in saving
        ]
        try:
            await self._store.write(*map(STORED_COUNTS.put, sheets))
        except BaseException:
            self._changed |= saving
            raise
        today = self._clock.now().date()
        for cell in [cell for cell in self._sheets.keys() - self._changed if cell.day != today]:
            del self._sheets[cell]
