"""A plugin's `State`."""

from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from memekin.core.clock import Clock
from memekin.core.errors import ActionError
from memekin.core.messages import Person
from memekin.core.text import well_formed
from memekin.memory.members import Members
from memekin.runtime.acting.belongings import ENTRIES, Entry, entry_id
from memekin.runtime.acting.bridge import Bridge, as_json, from_json
from memekin.store import Store

LONGEST_KEY, MOST_LISTED = 200, 10_000

About: TypeAlias = Person | Literal["asker", "nobody"]


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredState:
    bridge: Bridge
    clock: Clock
    members: Members
    store: Store
    shelf: str
    where: str
    asker: str
    began: int
    """The tick at which the asker's message arrived."""
    is_personal: bool

    def get(self, key: str, default: Any = None) -> Any:
        return from_json(self.bridge.cross(self._read, _checked(key)), default)

    def set(self, key: str, value: Any, *, about: About = "asker") -> None:
        self.update(key, lambda _: value, about=about)

    def update(
        self, key: str, change: Callable[[Any], Any], default: Any = None, *, about: About = "asker"
    ) -> Any:
        while True:  # `change` is the plugin's code, so it runs on this side of the bridge
            old = self.bridge.cross(self._read, _checked(key))
            new = change(from_json(old, default))
            if self.bridge.cross(self._swap, _checked(key), old, as_json(new), about):
                return new

    def delete(self, key: str) -> None:
        self.bridge.cross(self.store.write, ENTRIES.delete(entry_id(self.shelf, _checked(key))))

    def items(self) -> list[tuple[str, Any]]:
        return [(entry.key, from_json(entry.value)) for entry in self.bridge.cross(self._entries)]

    async def _read(self, key: str) -> str | None:
        entry = await self.store.get(ENTRIES, entry_id(self.shelf, key))
        return entry.value if entry else None

    async def _entries(self) -> list[Entry]:
        entries: list[Entry] = []
        async with aclosing(self.store.pages(ENTRIES, ("shelf", self.shelf))) as pages:
            async for page in pages:
                if len(entries := entries + page) >= MOST_LISTED:
                    break
        return entries[:MOST_LISTED]

    async def _swap(self, key: str, old: str | None, new: str, about: About) -> bool:
        people, won = self._people(about), False

        def swap(stored: Entry | None) -> Entry:
            nonlocal won
            won = (stored.value if stored else None) == old
            if stored and not won:
                return stored
            order, won = stored.order if stored else self.clock.tick(), True
            return Entry(
                shelf=self.shelf, key=key, value=new, order=order, people=people, where=self.where
            )

        await self._check_welcome(people)
        if old is not None and await self._read(key) is None:
            return False
        entry = await self.store.update(ENTRIES, entry_id(self.shelf, key), swap)
        try:  # again, for a /forget that came between
            await self._check_welcome(people)
        except ActionError:
            await self.store.write(ENTRIES.delete(entry.id))
            raise
        return won

    def _people(self, about: About) -> tuple[str, ...]:
        if about not in ("asker", "nobody") and not isinstance(about, Person):
            raise TypeError('`about` takes a Person, "asker" or "nobody".')
        named = [about.id] if isinstance(about, Person) else []
        return tuple({*named, *[self.asker] * (self.is_personal or about == "asker")})

    async def _check_welcome(self, people: tuple[str, ...]) -> None:
        for member in (await self.members.get(people)).values():
            if member.opted_out or member.forgotten > self.began:
                whose = "You have" if member.id == self.asker else "That member has"
                raise ActionError(f"{whose} asked not to be remembered, so this cannot be kept.")


def _checked(key: str) -> str:
    if not isinstance(key, str):
        raise TypeError("A key must be text.")
    if len(key) > LONGEST_KEY:
        raise ActionError(f"That is too long: the limit is {LONGEST_KEY} characters.")
    return well_formed(key)
