"""The one record by which all processes hold the caps: recent days' totals, and their leases."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Self

from memekin.runtime.spending.caps import Cap, start_of
from memekin.runtime.spending.charges import Cost, Purpose
from memekin.store import Filing, Table

DAYS_KEPT = 40
PACE_DAYS = 7
GIVEN_UP_AFTER = timedelta(hours=1)
"""Until then, the holder of a lapsed lease may come back and say what it really spent."""


@dataclass(frozen=True, slots=True)
class Day:
    total: Cost = field(default_factory=Cost)
    posts: Cost = field(default_factory=Cost)
    summaries: Cost = field(default_factory=Cost)

    @classmethod
    def of(cls, purpose: Purpose, cost: Cost) -> Self:
        return cls(cost, cost * (purpose is Purpose.POST), cost * (purpose is Purpose.SUMMARY))

    def __add__(self, other: "Day") -> "Day":
        posts, summaries = self.posts + other.posts, self.summaries + other.summaries
        return Day(self.total + other.total, posts, summaries)


@dataclass(frozen=True, slots=True)
class Lease:
    """What a process may spend without asking. If it lapses, all of it counts as spent."""

    amount: Cost
    day: date
    until: datetime


@dataclass(frozen=True, slots=True)
class Books:
    days: dict[date, Day] = field(default_factory=dict)
    leases: dict[str, Lease] = field(default_factory=dict)
    warned: dict[str, datetime] = field(default_factory=dict)
    """What the owner has been warned of, and until when that holds."""

    def since(self, first: date, now: datetime) -> Day:
        lapsed = [
            Day(lease.amount)
            for lease in self.leases.values()
            if lease.until <= now and lease.day >= first
        ]
        return sum((day for when, day in self.days.items() if when >= first), sum(lapsed, Day()))

    def spent(self, cap: Cap, now: datetime) -> float:
        return cap.of(self.since(cap.first_day(now), now).total)

    def leased(self, now: datetime) -> Cost:
        return sum((lease.amount for lease in self.leases.values() if lease.until > now), Cost())

    def held_back(self, cap: Cap, reserve: float, now: datetime) -> float:
        """What posts have not yet used of their part of a cap."""
        return max(cap.amount * reserve - cap.of(self.since(cap.first_day(now), now).posts), 0)

    def pace(self, now: datetime) -> Cost:
        """A day's mean spending over the last week, or since the first call if that is later."""
        first = max(min(self.days, default=now.date()), now.date() - timedelta(PACE_DAYS))
        return self.since(first, now).total * (1 / days_since(first, now))

    def settled(self, holder: str, spending: dict[date, Day]) -> Self:
        """With a process's spending in place of its lease."""
        days = self.days | {when: self.days.get(when, Day()) + d for when, d in spending.items()}
        leases = {whose: lease for whose, lease in self.leases.items() if whose != holder}
        return replace(self, days=days, leases=leases)

    def tidied(self, now: datetime) -> Self:
        books = self
        for holder, lease in self.leases.items():
            if lease.until + GIVEN_UP_AFTER <= now:
                books = books.settled(holder, {lease.day: Day(lease.amount)})
        oldest = now.date() - timedelta(DAYS_KEPT)
        return replace(
            books,
            days={when: day for when, day in books.days.items() if when >= oldest},
            warned={topic: until for topic, until in books.warned.items() if until > now},
        )


BOOKS_ID = "cast"
BOOKS = Table("spending_books", Books, lambda _: Filing(BOOKS_ID))


def days_since(first: date, now: datetime) -> float:
    """At least one, since a busy first hour says little of the rest."""
    return max((now - start_of(first)) / timedelta(1), 1)
