"""Following the characters' folder while the cast runs."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from memekin.characters import Cast, Character, id_of, load_cast

LOOK_EVERY_SECONDS = 0.5

Stamp: TypeAlias = frozenset[tuple[str, int, int, int]]

log = logging.getLogger(__name__)


class Recasting:
    """It polls, because file events are lost on network shares and in containers' mounts."""

    def __init__(
        self, cast: Cast, folder: Path, loaded: Stamp, changed: Callable[[], Awaitable[None]]
    ) -> None:
        self._cast = cast
        self._folder = folder
        self._loaded = self._last_seen = loaded
        self._changed = changed

    async def look(self) -> None:
        """Load a change once it has stood still between two looks, so never half of a save."""
        stamp = await asyncio.to_thread(stamp_of, self._folder)
        settled, self._last_seen = stamp == self._last_seen, stamp
        if settled and stamp != self._loaded:
            self._loaded = stamp
            await self._reload()

    async def _reload(self) -> None:
        loaded, faults = await asyncio.to_thread(load_cast, self._folder)
        for fault in faults:
            log.error("%s", fault)
        broken = {id_of(fault.file) for fault in faults} if loaded else set(self._cast)
        kept = [self._cast[id_] for id_ in broken if id_ in self._cast and id_ not in loaded]
        for character in kept:
            log.error("%s goes on as it last was, until its file is mended.", character.id)
        self._tell({**loaded, **{each.id: each for each in kept}})
        self._cast.become([*loaded.values(), *kept])
        await self._changed()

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
