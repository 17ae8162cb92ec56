"""Counting in memory, and saving behind the replies' backs."""

import asyncio
import contextlib
import logging
import secrets
from collections import Counter, defaultdict

from memekin.analytics.counts import SHEETS, Cell, Counts, Sheet
from memekin.analytics.receptions import Reception, Receptions
from memekin.analytics.visitors import ChoicesOf, Visits
from memekin.core.clock import Clock
from memekin.core.errors import StoreUnavailable
from memekin.core.messages import Reactions
from memekin.core.tasks import Tasks
from memekin.store import Store

SAVE_EVERY_SECONDS = 5

log = logging.getLogger(__name__)


class Tally:
    """Counting never waits and never touches the store. A crash loses what was not yet saved."""

    def __init__(self, store: Store, clock: Clock, choices_of: ChoicesOf) -> None:
        self._store = store
        self._clock = clock
        self._sheets: dict[Cell, tuple[str, Counts]] = {}
        self._changed: set[Cell] = set()
        self._totals: defaultdict[tuple[str, str], Counts] = defaultdict(Counter)
        self._highest: defaultdict[tuple[str, str], Counts] = defaultdict(Counter)
        self._visits = Visits(store, choices_of)
        self._receptions = Receptions(store)
        self._keeper = Tasks()
        self._saving = asyncio.Lock()

    def today(self, character: str, platform: str) -> Cell:
        return Cell(self._clock.now().date(), character, platform)

    def add(self, cell: Cell, counts: Counts) -> None:
        """A negative count takes one back."""
        if cell not in self._sheets:
            self._sheets[cell] = secrets.token_hex(12), Counter()
        self._sheets[cell][1].update(counts)
        self._totals[cell.character, cell.platform].update(counts)
        self._changed.add(cell)
        self._save_soon()

    def visited(self, person: str, cell: Cell, tick: int) -> None:
        self._visits.note(person, cell, tick)
        self._save_soon()

    def posted(self, account: str, message: str, cell: Cell) -> None:
        self._receptions.expect(Reception(message, account, cell, self._clock.now()))
        self._save_soon()

    def reacted(self, account: str, reactions: Reactions) -> None:
        self._receptions.note(account, reactions)
        self._save_soon()

    async def unread_posts(self, account: str) -> list[str]:
        await self.save()
        return await self._receptions.unread(account, self._clock.now())

    def since_the_start(self) -> dict[tuple[str, str], Counts]:
        """This process's counts, by character and platform. None is ever lower than last time."""
        for whose, counts in self._totals.items():
            self._highest[whose] |= counts
        return dict(self._highest)

    async def save(self) -> None:
        async with self._saving:
            await self._save_sheets()
            await self._visits.save()
            await self._receptions.save()

    async def close(self) -> None:
        async with self._saving:
            await self._keeper.cancel()
        try:
            await self.save()
        except StoreUnavailable as error:
            log.warning("The last counts for the analytics are lost. %s", error)

    async def _save_sheets(self) -> None:
        saving, self._changed = self._changed, set()
        sheets = [
            Sheet(id_, cell, dict(counts))
            for cell, (id_, counts) in self._sheets.items()
            if cell in saving
        ]
        try:
            await self._store.write(*map(SHEETS.put, sheets))
        except BaseException:
            self._changed |= saving
            raise
        today = self._clock.now().date()
        for cell in [cell for cell in self._sheets.keys() - self._changed if cell.day != today]:
            del self._sheets[cell]

    def _save_soon(self) -> None:
        if not len(self._keeper):
            self._keeper.spawn(self._keep_saving(), "saving the analytics")

    async def _keep_saving(self) -> None:
        """It waits in real time, since sleeping on a rehearsal's clock would move that."""
        while True:
            await asyncio.sleep(SAVE_EVERY_SECONDS)
            with contextlib.suppress(StoreUnavailable):
                await self.save()
