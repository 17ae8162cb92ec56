"""Which counts are wanted, and how they are to be put into rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeAlias

from memekin.analytics.counts import KEPT_FOR, Cell
from memekin.core.errors import MemekinError

USUAL_DAYS = 30
FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2999, 12, 31)
PERIODS = ("day", "week", "month")
GROUPINGS = (*PERIODS, "character", "platform")

Group: TypeAlias = tuple[date | None, str | None, str | None]
"""A row's first day, character and platform, each None unless rows are told apart by it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    since: date
    until: date
    """It is included."""
    by: tuple[str, ...] = ()
    characters: Collection[str] = ()
    """With none, all, and also what concerns no one character."""
    platform: str = ""

    def covers(self, cell: Cell) -> bool:
        return self.since <= cell.day <= self.until and self.concerns(cell)

    def concerns(self, cell: Cell) -> bool:
        """On whatever day."""
        is_theirs = not self.characters or cell.character in self.characters
        return is_theirs and self.platform in ("", cell.platform)

    def group_of(self, cell: Cell) -> Group:
        return (
            self._period_of(cell.day),
            cell.character if "character" in self.by else None,
            cell.platform if "platform" in self.by else None,
        )

    def quiet_groups(self) -> Iterator[Group]:
        """Those that have a row even if nothing happened, so that a time line has no holes."""
        if self.by and set(self.by) <= set(PERIODS):
            for days in range((self.until - self.since).days + 1):
                yield self._period_of(self.since + timedelta(days)), None, None

    def _period_of(self, day: date) -> date | None:
        if "week" in self.by:
            return max(day - timedelta(day.weekday()), self.since)
        if "month" in self.by:
            return max(day.replace(day=1), self.since)
        return day if "day" in self.by else None


def days_between(since: date | None, until: date | None, today: date) -> tuple[date, date]:
    """By default, the days up to today. Raises `MemekinError`."""
    if not all(FIRST_DAY <= day <= LAST_DAY for day in (since, until) if day):
        raise MemekinError(f"Give days from {FIRST_DAY} to {LAST_DAY}.")
    until = until or today
    since = since or until - timedelta(USUAL_DAYS - 1)
    if since > until:
        raise MemekinError(f"The range begins on {since}, after its end on {until}. Swap them.")
    if until - since >= KEPT_FOR:
        raise MemekinError(f"Counts are kept for {KEPT_FOR.days} days. Give no longer a range.")
    return since, until


def groupings_in(text: str) -> tuple[str, ...]:
    """From such as `day,character`. Raises `MemekinError`."""
    names = set(text.lower().replace(",", " ").split())
    if not names <= set(GROUPINGS) or len(names.intersection(PERIODS)) > 1:
        raise MemekinError(
            "Rows can be by character, platform, and one of day, week and month. "
            "Put commas between them, as in `day,character`."
        )
    return tuple(name for name in GROUPINGS if name in names)
