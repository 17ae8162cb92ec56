"""Each shelf's ordered log of changes, by which every process's index follows the store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memekin.store import Filing, Lookup, Store, Table

ENTRIES_KEPT = 200
TRIM_EVERY = 50


@dataclass(frozen=True, slots=True)
class Entry:
    shelf: str
    number: int
    keys: tuple[str, ...]
    """Records that were added, changed or deleted. The store says which."""


def _id(shelf: str, number: int) -> str:
    return f"{shelf}\n{number}"


CHANGES = Table(
    "changes", Entry, lambda e: Filing(_id(e.shelf, e.number), e.number, [("shelf", e.shelf)])
)


def by_shelf(shelves: Iterable[tuple[str, Sequence[str]]]) -> dict[str, list[str]]:
    """From keys with their shelves to each shelf's keys."""
    changed: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for key, names in shelves:
        for name in names:
            changed[name][key] = None
    return {name: list(keys) for name, keys in changed.items()}


class ChangeLog:
    """An entry's id holds its number, so writers cannot share one and readers can see a gap."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def lookup_of_head(self, shelf: str) -> Lookup:
        return CHANGES.newest(("shelf", shelf), limit=1)

    def lookup_since(self, shelf: str, number: int) -> Lookup:
        return CHANGES.all(("shelf", shelf), from_rank=number + 1)

    async def head(self, shelf: str) -> int:
        newest = await self._store.newest(CHANGES, ("shelf", shelf), limit=1)
        return newest[0].number if newest else 0

    async def append(self, shelf: str, keys: Sequence[str], head: int | None = None) -> int:
        """Returns the entry's number. `head` is the log's, if that was read a moment ago."""
        number = (await self.head(shelf) if head is None else head) + 1
        while not await self._store.insert(CHANGES, Entry(shelf, number, tuple(keys))):
            number = max(number, await self.head(shelf)) + 1
        if number % TRIM_EVERY == 0 and number > ENTRIES_KEPT:
            old = range(number - ENTRIES_KEPT - TRIM_EVERY, number - ENTRIES_KEPT)
            await self._store.write(*(CHANGES.delete(_id(shelf, n)) for n in old))
        return number

    async def since(self, shelf: str, number: int) -> list[Entry] | None:
        """The entries after `number`, or None if some are gone and the reader must start over."""
        entries = await self._store.all(CHANGES, ("shelf", shelf), from_rank=number + 1)
        unbroken = not entries or entries[-1].number == number + len(entries)
        return entries if unbroken else None
