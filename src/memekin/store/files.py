"""Files that only the owner can read, and that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PREFIX, _SUFFIX = ".memekin-", ".draft"


@contextmanager
def private_file(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """The file takes its name once it is on disk. Raises `FileExistsError` if that is taken."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=_PREFIX, suffix=_SUFFIX)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            draft.replace(path)
        else:
            _claim(draft, path)
        flush_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def drafts_in(folder: Path) -> list[Path]:
    """Those being written, and those that a killed process left."""
    return list(folder.glob(f"{_PREFIX}*{_SUFFIX}"))


def flush_folder(folder: Path) -> None:
    """Make the folder's names survive a power cut."""
    with suppress(OSError):  # Windows and some network disks cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _claim(draft: Path, path: Path) -> None:
    try:
        path.hardlink_to(draft)
    except OSError:  # the name is taken, or the disk has no hard links
        if os.path.lexists(path):
            raise FileExistsError(path) from None
        draft.rename(path)
