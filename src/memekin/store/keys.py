"""The owner's key, which wraps the key that the data is sealed under."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from memekin.core.errors import MemekinError

KEY_VARIABLE = "MEMEKIN_KEY"
KEY_FILE = "memekin.key"
SHORTEST_KEY = 32


@dataclass(frozen=True, slots=True)
class OwnerKey:
    secret: bytes = field(repr=False)
    source: str


def find_key(home: Path) -> OwnerKey | None:
    """The key in the environment, else the one in the key file."""
    if text := os.environ.get(KEY_VARIABLE, "").strip():
        return _checked(text, f"${KEY_VARIABLE}")
    path = home / KEY_FILE
    try:
        saved = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MemekinError(
            f"The key file {path} cannot be read: {error.strerror}. Check its permissions."
        ) from error
    # A key is ASCII, so this drops only what an editor adds: a byte order mark, UTF-16's zeros.
    return _checked(saved.decode("ascii", "ignore").replace("\0", "").strip(), str(path))


def find_or_make_key(home: Path) -> OwnerKey:
    with FileLock(home / "key.lock"):
        if key := find_key(home):
            return key
        text = secrets.token_urlsafe(32)
        _write_privately(home / KEY_FILE, text)
        return _checked(text, str(home / KEY_FILE))


def _checked(text: str, source: str) -> OwnerKey:
    if len(text) < SHORTEST_KEY:
        raise MemekinError(
            f"The key in {source} has {len(text)} characters, too few to be a key. Put back the "
            f"whole key or, for a new database, use at least {SHORTEST_KEY} random characters."
        )
    return OwnerKey(text.encode("utf-8", "surrogateescape"), source)


def _write_privately(path: Path, text: str) -> None:
    """The file is on disk, whole, before anything is sealed under it."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
