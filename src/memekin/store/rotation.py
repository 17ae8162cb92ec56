"""Moving a database to another owner's key. The data key, and so every record, stays as it is.

The new key is in its place, and the old one among the old keys, before the header changes. Opening
tries both, so a crash at any step leaves data that opens, and running again finishes the job.
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.store.header import amend_header
from memekin.store.keys import (
    KEY_VARIABLE,
    OLD_KEY_VARIABLE,
    SHORTEST_KEY,
    find_or_make_key,
    key_in_variable,
    replace_key_file,
)
from memekin.store.opening import open_existing


@dataclass(frozen=True, slots=True)
class Rotated:
    database: str
    new_source: str
    old_source: str


async def rotate_key(database: object, home: Path, clock: Clock) -> Rotated:
    """A database under an old key moves to the present one. Otherwise a new key is made."""
    async with open_existing(database, home, clock) as unlocked:
        documents, opener = unlocked.documents, unlocked.key.by
        if opener.old:
            key, old_source = await asyncio.to_thread(find_or_make_key, home), opener.source
        elif key_in_variable(KEY_VARIABLE):
            raise MemekinError(
                f"The key in ${KEY_VARIABLE} already opens {documents.description}, and Memekin "
                "cannot rewrite a variable. Nothing was changed. To replace that key:\n"
                f"1. Move its value to {OLD_KEY_VARIABLE}.\n"
                f"2. Set {KEY_VARIABLE} to at least {SHORTEST_KEY} new random characters, such as "
                "those from `openssl rand -hex 32`, wherever it is set for good.\n"
                "3. Run `memekin rotate-key` again."
            )
        else:
            key, kept = await asyncio.to_thread(replace_key_file, home, clock.now())
            old_source = str(kept)
        wrapped = key.wrap(unlocked.key.data_key)
        generation = unlocked.header.generation
        await amend_header(documents, generation, lambda it: it.changed(wrapped_key=wrapped))
        await documents.sweep()  # or SQLite's files would still hold the old header
    return Rotated(documents.description, key.source, old_source)
