"""Passages and vectors in the store, so that a restart neither parses nor embeds again.

Processes with other settings may share the store, so none can tell that a source is gone for all.
Each renews a lease on what it uses, and what has no fresh lease is deleted.
"""

import base64
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from memekin.core.clock import Clock
from memekin.memory.knowledge.documents import Document
from memekin.store import Filing, Store, Table, Tag

LEASE = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class _Lease:
    origin: str
    embedder: str
    renewed: datetime

    @property
    def id(self) -> str:
        return f"{self.embedder}\n{self.origin}"

    @property
    def tag(self) -> Tag:
        return "lease", self.id


@dataclass(frozen=True, slots=True)
class _Vector:
    lease: str
    text: str
    float16: str

    @property
    def id(self) -> str:
        return f"{self.lease}\n{self.text}"


_DOCUMENTS = Table("knowledge", Document, lambda document: Filing(document.origin))
_LEASES = Table("knowledge_leases", _Lease, lambda lease: Filing(lease.id))
_VECTORS = Table("knowledge_vectors", _Vector, lambda v: Filing(v.id, tags=[("lease", v.lease)]))


class Archive:
    """Every method raises `StoreUnavailable`."""

    def __init__(self, store: Store, embedder: str, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._clock = clock

    async def document(self, origin: str) -> Document | None:
        return await self._store.get(_DOCUMENTS, origin)

    async def save(self, document: Document) -> None:
        await self._store.write(_LEASES.put(self._lease(document.origin)), _DOCUMENTS.put(document))

    async def vectors(self, document: Document) -> dict[str, bytes]:
        """By text. Those of passages that the document no longer has are deleted."""
        texts = {piece.text for piece in document.pieces}
        stored = await self._store.all(_VECTORS, self._lease(document.origin).tag)
        await self._store.write(*(_VECTORS.delete(v.id) for v in stored if v.text not in texts))
        return {v.text: base64.b64decode(v.float16) for v in stored if v.text in texts}

    async def save_vectors(self, vectors: Mapping[tuple[str, str], bytes]) -> None:
        """The keys are origins and texts."""
        leases = {origin: self._lease(origin) for origin, _ in vectors}
        records = (
            _Vector(leases[origin].id, text, base64.b64encode(vector).decode())
            for (origin, text), vector in vectors.items()
        )
        await self._store.write(*map(_LEASES.put, leases.values()), *map(_VECTORS.put, records))

    async def tidy(self, used: Collection[str], searched: Collection[str]) -> None:
        """Renew the leases on `used`, and delete what nobody has used for a while.

        Whatever lies at or under an origin in `searched` and is not `used` goes at once.
        """
        await self._store.write(*(_LEASES.put(self._lease(origin)) for origin in used))
        oldest = self._clock.now() - LEASE
        folders = tuple(f"{origin}{slash}" for origin in searched for slash in "/\\")

        def has_ended(lease: _Lease) -> bool:
            looked_for = lease.origin in searched or lease.origin.startswith(folders)
            return lease.renewed < oldest or (looked_for and lease.origin not in used)

        leases = await self._store.all(_LEASES)
        kept = {lease.origin for lease in leases if not has_ended(lease)}
        for lease in filter(has_ended, leases):
            changes = [_VECTORS.delete(v.id) for v in await self._store.all(_VECTORS, lease.tag)]
            if lease.origin not in kept:
                changes.append(_DOCUMENTS.delete(lease.origin))
            await self._store.write(*changes, _LEASES.delete(lease.id))

    def _lease(self, origin: str) -> _Lease:
        return _Lease(origin, self._embedder, self._clock.now())
