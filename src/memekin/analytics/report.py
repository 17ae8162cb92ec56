"""The stored counts, added up into rows."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Self

from memekin.analytics.counts import PARTS_OF_A_DOLLAR, SHEETS, Cell, Counts, Measure
from memekin.analytics.receptions import RECEPTIONS
from memekin.analytics.selection import Group, Selection
from memekin.analytics.timing import ReplyTime
from memekin.analytics.visitors import VISITORS
from memekin.store import Store

PEOPLE_AT_ONCE = 10
"""Each may have a year of visits, and replies must not wait for a report."""

_PEOPLE, _RETURNING = "people", "returning"
_ALL: Group = (None, None, None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    """`day` is the first of the row's period. An empty `character` is no one character."""

    day: date | None
    character: str | None
    platform: str | None
    messages: int
    conversations: int
    people: int
    returning_people: int
    replies: int
    silences: int
    reply_time: ReplyTime
    calls: int
    tokens: int
    dollars: float
    reactions: int
    reply_reasons: dict[str, int]
    silence_reasons: dict[str, int]
    moods: dict[str, int]
    actions: dict[str, int]
    posts: dict[str, int]

    @classmethod
    def of(cls, group: Group, counts: Counts) -> Self:
        replies, silences = Measure.REPLIES.kinds_in(counts), Measure.SILENCES.kinds_in(counts)
        return cls(
            day=group[0],
            character=group[1],
            platform=group[2],
            messages=counts[Measure.MESSAGES],
            conversations=counts[Measure.CONVERSATIONS],
            people=counts[_PEOPLE],
            returning_people=counts[_RETURNING],
            replies=sum(replies.values()),
            silences=sum(silences.values()),
            reply_time=ReplyTime.of(counts),
            calls=counts[Measure.CALLS],
            tokens=counts[Measure.TOKENS],
            dollars=counts[Measure.COST] / PARTS_OF_A_DOLLAR,
            reactions=counts[Measure.REACTIONS],
            reply_reasons=replies,
            silence_reasons=silences,
            moods=Measure.MOODS.kinds_in(counts),
            actions=Measure.ACTIONS.kinds_in(counts),
            posts=Measure.POSTS.kinds_in(counts),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    since: date
    until: date
    by: tuple[str, ...]
    total: Figures
    """A person who is in several rows counts once here."""
    rows: list[Figures]

    @property
    def is_empty(self) -> bool:
        return self.total == Figures.of(_ALL, Counter())


async def report_of(store: Store, selection: Selection) -> Report:
    sums, first = _Sums(selection), selection.since.toordinal()
    async for sheets in store.pages(SHEETS, from_rank=first):
        for sheet in sheets:
            sums.add(sheet.cell, Counter(sheet.counts))
    async for posts in store.pages(RECEPTIONS, from_rank=first):
        for post in posts:
            sums.add(post.cell, Counter({Measure.REACTIONS: sum(post.emoji.values())}))
    async for visitors in store.pages(VISITORS, from_rank=first):
        for number, visitor in enumerate(visitors, 1):
            sums.add_person(visitor.cells(selection.since))
            if number % PEOPLE_AT_ONCE == 0:
                await asyncio.sleep(0)
    return sums.report()


class _Sums:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._counts: defaultdict[Group, Counts] = defaultdict(Counter)

    def add(self, cell: Cell, counts: Counts) -> None:
        if self._selection.covers(cell):
            for group in {_ALL, self._selection.group_of(cell)}:
                self._counts[group].update(counts)

    def add_person(self, visits: Iterable[Cell]) -> None:
        """They return on each day after their first with the row's characters and platforms."""
        selection = self._selection
        first_days: dict[tuple[str | None, ...], date] = {}
        returned: dict[Group, bool] = {}
        for cell in sorted(filter(selection.concerns, visits), key=lambda cell: cell.day):
            for group in {_ALL, selection.group_of(cell)}:
                first_day = first_days.setdefault(group[1:], cell.day)
                if selection.since <= cell.day <= selection.until:
                    returned[group] = cell.day > first_day
        for group, has_returned in returned.items():
            self._counts[group][_PEOPLE] += 1
            self._counts[group][_RETURNING] += has_returned

    def report(self) -> Report:
        selection, counts = self._selection, self._counts
        busy = {group for group in counts if any(counts[group].values())} - {_ALL}
        groups = sorted(busy.union(selection.quiet_groups()), key=_in_order)
        return Report(
            since=selection.since,
            until=selection.until,
            by=selection.by,
            total=Figures.of(_ALL, counts[_ALL]),
            rows=[Figures.of(group, counts[group]) for group in groups],
        )


def _in_order(group: Group) -> tuple[object, ...]:
    day, character, platform = group
    return day or date.min, not character, character or "", platform or ""
