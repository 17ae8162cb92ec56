"""On which days each person talked with whom. It is kept under a pseudonym, and can be erased."""

from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import islice
from typing import Protocol, TypeAlias

from cachetools import FIFOCache

from memekin.analytics.counts import KEPT_FOR, Cell, expiry_of
from memekin.core.tasks import together
from memekin.store import Filing, Store, Table

MOST_UNSAVED = 50_000
AT_ONCE = 50


class Choices(Protocol):
    @property
    def opted_out(self) -> bool: ...

    @property
    def forgotten(self) -> int:
        """The tick up to which nothing of theirs may be stored."""


ChoicesOf: TypeAlias = Callable[[Iterable[str]], Awaitable[Mapping[str, Choices]]]


@dataclass(frozen=True, slots=True)
class Visitor:
    pseudonym: str
    days: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """As rising ordinals, by a platform and a character with a colon between them."""

    @property
    def last_day(self) -> date:
        return date.fromordinal(max(map(max, self.days.values())))

    def cells(self, since: date = date.min) -> Iterator[Cell]:
        """Of those before `since`, only the first with each character on each platform."""
        for where, days in self.days.items():
            platform, _, character = where.partition(":")
            for day in (days[0], *days[bisect_left(days, since.toordinal(), lo=1) :]):
                yield Cell(date.fromordinal(day), character, platform)

    def was_in(self, cell: Cell) -> bool:
        return cell.day.toordinal() in self.days.get(_where(cell), ())

    def seen_in(self, cell: Cell) -> "Visitor":
        where, today = _where(cell), cell.day.toordinal()
        kept = {day for day in self.days.get(where, ()) if day > today - KEPT_FOR.days}
        return replace(self, days=self.days | {where: tuple(sorted({*kept, today}))})


VISITORS = Table(
    "analytics_people",
    Visitor,
    lambda v: Filing(v.pseudonym, v.last_day.toordinal(), (), expiry_of(v.last_day)),
)


class Visits:
    """Those that have yet to be saved."""

    def __init__(self, store: Store, choices_of: ChoicesOf) -> None:
        self._store = store
        self._choices_of = choices_of
        self._unsaved: FIFOCache[tuple[str, Cell], int] = FIFOCache(MOST_UNSAVED)

    def note(self, person: str, cell: Cell, tick: int) -> None:
        self._unsaved[person, cell] = tick

    async def save(self) -> None:
        """For one caller at a time."""
        for _ in range(0, len(self._unsaved), AT_ONCE):
            saving = dict(islice(self._unsaved.items(), AT_ONCE))
            await self._save(saving)
            for visit, tick in saving.items():
                if self._unsaved.get(visit) == tick:
                    del self._unsaved[visit]

    async def _save(self, saving: Mapping[tuple[str, Cell], int]) -> None:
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


def _where(cell: Cell) -> str:
    return f"{cell.platform}:{cell.character}"


def _seen(pseudonym: str, cell: Cell, before: Visitor | None) -> Visitor:
    return (before or Visitor(pseudonym)).seen_in(cell)


def _may_keep(choices: Choices | None, tick: int) -> bool:
    return choices is None or (not choices.opted_out and tick > choices.forgotten)
