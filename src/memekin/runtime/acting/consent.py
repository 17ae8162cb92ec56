"""Keeping nothing about somebody who has opted out, or was forgotten while an action ran."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass

from memekin.core.errors import ActionError
from memekin.memory.members import Members
from memekin.store import Change, Store


@dataclass(frozen=True, slots=True)
class Consent:
    members: Members
    store: Store
    asker: str
    began: int
    """The tick at which the asker's message arrived."""

    @asynccontextmanager
    async def of(self, people: Collection[str], *, undo: Change) -> AsyncIterator[None]:
        """Around a write. It is checked again afterwards, for a /forget that came between."""
        await self._check(people)
        yield
        try:
            await self._check(people)
        except ActionError:
            await self.store.write(undo)
            raise

    async def _check(self, people: Collection[str]) -> None:
        for member in (await self.members.get(people)).values():
            if member.opted_out or member.forgotten > self.began:
                whose = "You have" if member.id == self.asker else "That member has"
                raise ActionError(f"{whose} asked not to be remembered, so this cannot be kept.")
