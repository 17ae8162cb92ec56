"""The files in a characters' folder that no YAML of ours accounts for."""

from collections.abc import Collection, Sequence
from pathlib import Path

from memekin.characters.character import name_key
from memekin.characters.file import CharacterFile
from memekin.characters.formats import id_of, id_taken, png
from memekin.core.errors import Fault, FileFaults

_UNSEEN = b"\0\t\n\r \xef\xbb\xbf\xfe\xff"


def read_strays(
    paths: Sequence[Path], ours: Sequence[CharacterFile], ids: Collection[str], faults: list[Fault]
) -> list[CharacterFile]:
    """Those that are characters, but for any that one of ours was imported from.

    `ids` are those of our files, even the broken ones.
    """
    names = {name_key(file.character.name) for file in ours}
    found: dict[str, CharacterFile] = {}
    for path in filter(may_be_character, paths):
        from memekin.characters.formats.loading import load

        try:
            file, imported_as = load(path, id_of(path))
        except FileFaults as error:
            faults += error.faults if path.suffix else ()
            continue
        if imported_as in ids or name_key(file.character.name) in names:
            continue
        if (first := found.setdefault(id_of(path), file)) is not file:
            faults.append(id_taken(path, first.path))
    return list(found.values())


def may_be_character(path: Path) -> bool:
    """A cheap look, which passes over plain pictures, and files such as `LICENSE`."""
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError:
        return True
    if start.startswith(png.SIGNATURE):
        return png.has_card(path)
    if path.suffix.lower() in ("", ".png", ".apng"):
        return start.translate(None, _UNSEEN).startswith((b"{", b"[{", b"//", b"PK", b"name:"))
    return True
