"""Carrying the backlog to the host."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import NoReturn

from memekin.core.messages import Message, Visibility
from memekin.core.platform import Bookmark, Host
from memekin.core.tasks import together
from memekin.platforms.discord.api import Api
from memekin.platforms.discord.backlog import (
    Backlog,
    CatchUp,
    Gap,
    Membership,
    Pending,
    Ready,
    Recheck,
    Step,
)
from memekin.platforms.discord.history import History
from memekin.platforms.discord.ids import namespaced
from memekin.platforms.discord.rooms import Rooms

CATCH_UP_ROOMS = 200
CATCH_UP_AT_ONCE = 4


class Courier:
    def __init__(
        self, api: Api, rooms: Rooms, history: History, backlog: Backlog, online: asyncio.Event
    ) -> None:
        self._api = api
        self._rooms = rooms
        self._history = history
        self._backlog = backlog
        self._online = online

    async def run(self, host: Host) -> NoReturn:
        while True:
            await self._carry(await self._backlog.next(), host)
            self._backlog.done()

    async def _carry(self, step: Step, host: Host) -> None:
        if not isinstance(step, list | Pending):
            await self._online.wait()
        match step:
            case list():
                await host.accept(step)
            case Pending(outcome):
                await _accept_when_done(outcome, host)
            case Gap(room, first, last):
                async for messages in self._history.between(room, first - 1, last + 1):
                    await host.accept(messages)
            case Recheck(communities):
                await self._recheck(communities, host)
            case Membership(community, present):
                await host.membership_changed(community, present=present)
            case CatchUp(community):
                await self._catch_up(community, host)
            case Ready() if not self._backlog.has_later_ready():
                host.ready()

    async def _compare_servers(self, host: Host) -> None:
        """Report joins and removals that no event told of. A server in an outage is listed too."""
        believed = set(await host.communities())
        actual = {namespaced(guild.id) for guild in self._api.guilds}
        for community in sorted(believed ^ actual):
            await host.membership_changed(community, present=community in actual)

    async def _catch_up(self, only: str | None, host: Host) -> None:
        if only is None:
            await self._compare_servers(host)
        # A server that is down gets a catch-up of its own when it returns.
        down = {namespaced(guild.id) for guild in self._api.guilds if guild.unavailable}
        bookmarks = [mark for mark in await host.bookmarks() if only in (None, mark.room.community)]
        communities = {only} if only else {namespaced(guild.id) for guild in self._api.guilds}
        communities |= {mark.room.community for mark in bookmarks if mark.room.community}
        # Rooms close before anything missed is answered. They open only afterwards, since what
        # was missed may have been said while they were still closed.
        await self._recheck(communities, host, closing_only=True)
        readable = [mark for mark in bookmarks if mark.room.community not in down]
        unread = iter(readable[:CATCH_UP_ROOMS])
        await together(*(self._read_on(unread, host) for _ in range(CATCH_UP_AT_ONCE)))
        await self._recheck(communities, host)

    async def _read_on(self, bookmarks: Iterator[Bookmark], host: Host) -> None:
        for mark in bookmarks:
            if not mark.ref.isdecimal():
                continue
            before = self._backlog.first_waiting(mark.room)
            if missed := await self._history.newest(mark.room, int(mark.ref), before):
                await host.accept(missed)

    async def _recheck(
        self, communities: Iterable[str], host: Host, *, closing_only: bool = False
    ) -> None:
        for community in communities:
            for room in await self._rooms.changed(await host.known_rooms(community)):
                if room.visibility is Visibility.PRIVATE or not closing_only:
                    await host.room_changed(room)


async def _accept_when_done(outcome: asyncio.Task[Message | None], host: Host) -> None:
    await asyncio.wait([outcome])
    if not outcome.cancelled() and (message := outcome.result()):
        await host.accept([message])
