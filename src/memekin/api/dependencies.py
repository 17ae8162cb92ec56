"""What routes ask for: parts by their types, as in `store: Injected[Store]`, and a list's page."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeAlias, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, Field
from starlette.requests import HTTPConnection

from memekin.api.errors import bad_request
from memekin.runtime.accounts import Account
from memekin.store import Store, Table, Tag

T = TypeVar("T")
MOST_SCANNED = 5_000
SCANNED_AT_ONCE = 25
"""`wanted` may have to read every word of a long message."""
Accounts: TypeAlias = Mapping[str, Account]


class Page(BaseModel, Generic[T]):
    data: list[T]
    next: str | None = Field(description="The `cursor` of the next page, or null after the last.")


@dataclass(frozen=True, slots=True)
class Paging:
    limit: int
    cursor: str | None

    @property
    def place(self) -> tuple[int, str] | None:
        """The rank and id at which the page before ended."""
        return self._start() if self.cursor else None

    def of(self, items: Sequence[T]) -> tuple[list[T], str | None]:
        """A page of a list that is at hand, and the next one's cursor."""
        start = self._start()[0] if self.cursor else 0
        end = max(start, 0) + self.limit
        return list(items[end - self.limit : end]), f"{end}." if end < len(items) else None

    async def newest(
        self,
        store: Store,
        table: Table[T],
        tag: Tag | None = None,
        *,
        wanted: Callable[[T], bool] = lambda _: True,
    ) -> tuple[list[T], str | None]:
        """A page of stored records, the newest first. It is short if few of many are `wanted`."""
        records = store.backwards(table, tag, before=self.place)
        return await self.taken((here, each, wanted(each)) async for here, each in records)

    async def taken(
        self, records: AsyncGenerator[tuple[tuple[int, str], T, bool], None]
    ) -> tuple[list[T], str | None]:
        """The same from records that each come with their place, and whether they are wanted."""
        found: list[T] = []
        place = self.place
        scanned = 0
        async with aclosing(records):
            async for here, record, is_wanted in records:
                if place and (scanned == MOST_SCANNED or (is_wanted and len(found) == self.limit)):
                    return found, f"{place[0]}.{place[1]}"
                found += [record] * is_wanted
                place, scanned = here, scanned + 1
                if scanned % SCANNED_AT_ONCE == 0:
                    await asyncio.sleep(0)
        return found, None

    def _start(self) -> tuple[int, str]:
        rank, _, id_ = (self.cursor or "").partition(".")
        if not (rank.removeprefix("-").isdecimal() and len(rank) < 19 and id_.isprintable()):
            message = "That is no cursor. Give the `next` of the page before, or leave it out."
            raise bad_request(message, "cursor")
        return int(rank), id_


async def _paging(
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[str | None, Query(max_length=200)] = None,
) -> Paging:
    return Paging(limit, cursor)


Paged = Annotated[Paging, Depends(_paging)]


def part_of(connection: HTTPConnection, kind: type[T]) -> T:
    """One of those that `web_app` lists."""
    part: T = connection.app.state.parts[kind]
    return part


if TYPE_CHECKING:
    Injected: TypeAlias = Annotated[T, "a dependency"]
else:

    class Injected:
        def __class_getitem__(cls, kind: Any) -> Any:
            async def find(connection: HTTPConnection) -> Any:
                return part_of(connection, kind)

            return Annotated[kind, Depends(find)]
