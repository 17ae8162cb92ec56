"""Following the characters' folder while the cast runs."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from memekin.characters import Cast, Character, id_of
from memekin.characters.character import name_key
from memekin.core.errors import Fault

LOOK_EVERY_SECONDS = 0.5

Stamp: TypeAlias = frozenset[tuple[str, int, int, int]]

log = logging.getLogger(__name__)


class Recasting:
    """It polls, because file events are lost on network shares and in containers' mounts."""

    def __init__(
        self,
        cast: Cast,
        folder: Path,
        loaded: Stamp,
        load: Callable[[], tuple[Cast, list[Fault]]],
        changed: Callable[[], Awaitable[None]],
    ) -> None:
        self._cast = cast
        self._folder = folder
        self._loaded = self._last_seen = loaded
        self._load = load
        self._changed = changed

    async def look(self) -> None:
        """Load a change once it has stood still between two looks, so never half of a save."""
        stamp = await asyncio.to_thread(stamp_of, self._folder)
        settled, self._last_seen = stamp == self._last_seen, stamp
        if settled and stamp != self._loaded:
            self._loaded = stamp
            await self._reload()

    async def _reload(self) -> None:
        loaded, faults = await asyncio.to_thread(self._load)
        for fault in faults:
            log.error("%s", fault)
        broken = {id_of(fault.file) for fault in faults} if loaded else set(self._cast)
        after = self._with_last_good(loaded, broken)
        self._tell(after)
        self._cast.become(after.values())
        await self._changed()

    def _with_last_good(self, loaded: Cast, broken: set[str]) -> dict[str, Character]:
        """Of two with one name, the one that is running keeps it."""
        after, waiting = dict(loaded), [id_ for id_ in broken - {*loaded} if id_ in self._cast]
        while waiting:
            kept = self._cast[waiting.pop()]
            log.error("%s goes on as it last was, until the fault is mended.", kept.id)
            for id_ in [id_ for id_ in after if name_key(after[id_].name) == name_key(kept.name)]:
                log.error("%s cannot have the name of %s. Give it another.", id_, kept.id)
                del after[id_]
                waiting += [id_] * (id_ in self._cast)
            after[kept.id] = kept
        return after

    def _tell(self, after: dict[str, Character]) -> None:
        for id_ in sorted({*self._cast, *after}):
            if id_ not in after:
                log.info("%s has left the cast. Its memory stays.", id_)
            elif after[id_] != self._cast.get(id_):
                log.info(
                    "%s %s.", id_, "was changed" if id_ in self._cast else "has joined the cast"
                )


def stamp_of(folder: Path) -> Stamp:
    """What changes when an entry of the folder is saved, added or removed."""
    stamps = set()
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                status = entry.stat()
                stamps.add((entry.name, status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    return frozenset(stamps)
