"""Records that outlive a restore, because going back on them would wrong somebody."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, TypeVar

from memekin.store.documents import SCAN_PAGE_SIZE, Delete, Document, Documents, Query
from memekin.store.sealing import BrokenSeal, Seal
from memekin.store.store import Store, place_of
from memekin.store.tables import Table

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Carried(Generic[T]):
    """Both functions must be safe to repeat, as an interrupted restore is run again."""

    table: Table[T]
    merge: Callable[[T, T], T]
    """Makes one record of the present one and the backup's. It may not change their filing."""
    enforce: Callable[[Store, datetime], Awaitable[None]]
    """Runs before the restored data can be opened, and is told when the backup was begun."""

    async def drop_foreign(self, documents: Documents, seal: Seal) -> None:
        """Records under another data key belong to other data."""
        name, query = self.table.name, Query(SCAN_PAGE_SIZE)
        while page := await documents.find(name, query):
            await documents.write([Delete(name, d.id) for d in page if self._open(d, seal) is None])
            query = replace(query, after=(page[-1].rank, page[-1].id))

    async def merged(
        self, restored: Sequence[Document], documents: Documents, seal: Seal
    ) -> list[Document]:
        found = await documents.get(self.table.name, [document.id for document in restored])
        present = {document.id: document for document in found}
        return [self._merge(present[d.id], d, seal) if d.id in present else d for d in restored]

    def _merge(self, present: Document, restored: Document, seal: Seal) -> Document:
        ours, theirs = self._open(present, seal), self._open(restored, seal)
        if theirs is None:
            return present
        if ours is None or (merged := self.merge(ours, theirs)) == theirs:
            return restored
        plain = self.table.codec.dump_json(merged)
        return replace(restored, body=seal.close(plain, place_of(self.table, restored.id)))

    def _open(self, document: Document, seal: Seal) -> T | None:
        try:
            plain = seal.open(document.body, place_of(self.table, document.id))
        except BrokenSeal:
            return None
        return self.table.codec.validate_json(plain)
