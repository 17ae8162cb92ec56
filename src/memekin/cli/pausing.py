"""`memekin pause` and `memekin wake`."""

from pathlib import Path

from memekin.app import Project
from memekin.cli.terminal import with_store
from memekin.core.clock import Clock
from memekin.runtime.records.room_state import PAUSES, FlagSet, StatusFlag
from memekin.store import Store


def set_paused(path: Path | None, name: str, *, paused: bool) -> None:
    project = Project.load(path)
    id_ = project.cast.require(name).id

    async def write(store: Store, clock: Clock) -> None:
        pauses = FlagSet(PAUSES, store, clock)
        await (pauses.add(StatusFlag(id_)) if paused else pauses.remove(id_))

    with_store(project.settings, write)
    print(f"{id_} is paused until `memekin wake {id_}`." if paused else f"{id_} is awake.")
