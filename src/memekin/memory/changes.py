"""Each shelf's ordered log of changes, by which every process's index follows the store."""

from collections.abc import Sequence
from dataclasses import dataclass

from memekin.store import Filing, Store, Table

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


class ChangeLog:
    """An entry's id holds its number, so writers cannot share one and readers can see a gap."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def head(self, shelf: str) -> int:
        newest = await self._store.newest(CHANGES, ("shelf", shelf), limit=1)
        return newest[0].number if newest else 0

    async def append(self, shelf: str, keys: Sequence[str]) -> None:
        number = await self.head(shelf) + 1
        while not await self._store.insert(CHANGES, Entry(shelf, number, tuple(keys))):
            number = max(number, await self.head(shelf)) + 1
        if number % TRIM_EVERY == 0 and number > ENTRIES_KEPT:
            old = range(number - ENTRIES_KEPT - TRIM_EVERY, number - ENTRIES_KEPT)
            await self._store.write(*(CHANGES.delete(_id(shelf, n)) for n in old))

    async def since(self, shelf: str, number: int) -> list[Entry] | None:
        """The entries after `number`, or None if some are gone and the reader must start over."""
        entries = await self._store.all(CHANGES, ("shelf", shelf), from_rank=number + 1)
        unbroken = not entries or entries[-1].number == number + len(entries)
        return entries if unbroken else None
