"""A character on its way in, and the account of what became of each field."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memekin.characters.formats.containers import OpenedFile, from_base64
from memekin.characters.formats.parsing import is_data_uri
from memekin.characters.formats.scrubbing import SecretScrubber
from memekin.core.errors import FileFaults
from memekin.core.text import folded_key, shown
from memekin.core.textfile import read_bytes

GROUPS = ("style", "extras")

MAX_FILE = 16 * 1024 * 1024

_MAX_LISTED = 30
_EMBEDDED = ("embeded://", "embedded://", "__asset:")


@dataclass(slots=True)
class CharacterImportReport:
    """It names keys and files, and never quotes a value."""

    kept: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"Kept: {', '.join(dict.fromkeys(self.kept))}"] if self.kept else []
        for heading, notes in (("Changed", self.changed), ("Dropped", self.dropped)):
            distinct = _distinct(notes)
            lines.append(f"{heading}:" if distinct else f"{heading}: nothing")
            lines += [f"  {note}" for note in distinct]
        return "\n".join(lines)

    @property
    def warnings(self) -> list[str]:
        dropped = [f"Dropped {note}" for note in _distinct(self.dropped)]
        return dropped + [note[:1].upper() + note[1:] for note in _distinct(self.changed)]


def _distinct(notes: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(notes))
    if len(distinct) > _MAX_LISTED:
        distinct[_MAX_LISTED:] = [f"and {len(distinct) - _MAX_LISTED:,} more"]
    return distinct


@dataclass(slots=True)
class ImportedCharacter:
    source: OpenedFile
    scrubber: SecretScrubber
    id: str = ""
    format: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    """By our YAML's keys, with `style.all` for `all` under `style` until it is finished."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The files that `data` names."""
    carried: dict[str, bytes] = field(default_factory=dict)
    """The files that came inside the source."""
    report: CharacterImportReport = field(default_factory=CharacterImportReport)

    def add(self, theirs: str, ours: str, entries: list[Any]) -> None:
        """Extend one of our lists with one of their fields."""
        if entries:
            self.data[ours] = [*self.data.get(ours, ()), *entries]
            self.note(theirs, ours)
        else:
            self.report.dropped.append(f"{shown(theirs)}: nothing in it can be used")

    def note(self, theirs: str, ours: str) -> None:
        if folded_key(theirs) == folded_key(ours):
            self.report.kept.append(ours)
        else:
            self.report.changed.append(f"{shown(theirs)} went into `{ours}`")

    def fetch(self, address: str) -> bytes | None:
        """What came with the source or lies in its folder. Never anything from the network."""
        if is_data_uri(address):
            return from_base64(address.partition(",")[2].encode())
        for prefix in _EMBEDDED:
            address = address.removeprefix(prefix)
        if address in self.carried:
            return self.carried[address]
        try:
            return read_bytes(path, MAX_FILE) if (path := self.beside(address)) else None
        except FileFaults:
            return None

    def beside(self, written: str) -> Path | None:
        """The real path of something in the source's folder that is not hidden."""
        if self.source.container or ":" in written or len(written) > 500:
            return None
        folder = Path(os.path.realpath(self.source.path.parent))
        real = Path(os.path.realpath(folder / written.replace("\\", "/").lstrip("/")))
        if real == folder or not real.is_relative_to(folder) or not os.path.lexists(real):
            return None
        hidden = any(part.startswith(".") for part in real.relative_to(folder).parts)
        return None if hidden else real


def flattened(data: Mapping[str, Any]) -> dict[str, Any]:
    """With `style.all` for `all` under `style`, since each part is edited on its own."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        if key in GROUPS and isinstance(value, dict):
            flat |= {f"{key}.{part}": inner for part, inner in value.items()}
        else:
            flat[key] = value
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in flat.items():
        group, dot, part = key.partition(".")
        if not dot:
            data[key] = value
        elif isinstance(data.setdefault(group, {}), dict):
            data[group][part] = value
    return data
