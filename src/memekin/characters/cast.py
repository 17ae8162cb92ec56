"""A folder of characters."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from memekin.characters.character import Character, name_key
from memekin.characters.file import CharacterFile, id_of, read_file
from memekin.core.errors import Fault, FileFaults, MemekinError
from memekin.core.form import closest, shown
from memekin.core.textfile import unreadable
from memekin.core.yamlfile import SUFFIXES

# Hidden files, editors' locks and backups, and the settings file when it shares the folder.
_SKIPPED = re.compile(r"[.#~].*|.*(~|\.(bak|orig|old|tmp))\.ya?ml|memekin\.ya?ml", re.IGNORECASE)


class Cast(Mapping[str, Character]):
    """Characters by id, in the order of their ids."""

    def __init__(self, characters: Iterable[Character] = ()) -> None:
        self.version = 0
        self.become(characters)

    def become(self, characters: Iterable[Character]) -> None:
        """Change in place, so that all who hold the cast see the new one."""
        self.version += 1
        self._by_id = {each.id: each for each in sorted(characters, key=lambda each: each.id)}
        members = self._by_id.values()
        self._by_name = (
            {name_key(alias): each for each in members for alias in each.aliases}
            | {name_key(each.name): each for each in members}
            | {name_key(each.id): each for each in members}
        )

    def __getitem__(self, id: str) -> Character:
        return self._by_id[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)

    def find(self, text: str) -> Character | None:
        """The character with this id, else name, else alias, in any case."""
        return self._by_name.get(name_key(text))

    def require(self, text: str) -> Character:
        """Like `find`, but raises a `MemekinError` that lists the cast."""
        if character := self.find(text):
            return character
        match = closest(text, self._by_name)
        hint = f" (did you mean `{self._by_name[match].id}`?)" if match else ""
        members = ", ".join(self) or "empty"
        raise MemekinError(f"There is no character {shown(text)}{hint}. The cast is {members}.")


def bundled_folder() -> Path:
    """Where the bundled cast is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    packed = package / "bundled"
    return packed if packed.is_dir() else package.parents[1] / "characters"


def load_cast(folder: Path | None) -> tuple[Cast, list[Fault]]:
    """The characters in a folder, or the bundled ones, and the faults of those left out."""
    folder = folder or bundled_folder()
    paths, faults = _character_paths(folder)
    files = []
    for path in paths:
        try:
            files.append(read_file(path))
        except FileFaults as error:
            faults += error.faults
    files = _with_distinct_names(files, faults)
    cast = Cast(_with_distinct_aliases(files, faults))
    return cast, sorted(faults, key=lambda fault: fault.file)


def _character_paths(folder: Path) -> tuple[list[Path], list[Fault]]:
    try:
        entries = sorted(folder.iterdir(), key=lambda path: (path.name.lower(), path.name))
    except NotADirectoryError:
        return [], [Fault(folder, None, "this is not a folder", "Name the characters' folder")]
    except (OSError, ValueError) as error:
        return [], [unreadable(folder, error)]
    paths: dict[str, Path] = {}
    faults = []
    for path in entries:
        if _SKIPPED.fullmatch(path.name):
            continue
        if path.name.lower().endswith(tuple(f"{suffix}.txt" for suffix in SUFFIXES)):
            faults.append(Fault(path, None, "the name ends in `.txt`", "Remove that ending"))
        elif path.suffix.lower() in SUFFIXES:
            first = paths.setdefault(id_of(path), path)
            if first != path:
                problem = f"`{first.name}` already has the id `{id_of(path)}`"
                faults.append(Fault(path, None, problem, "Rename or remove one of the two files"))
    if not paths and not faults:
        remedy = "Add a `.yaml` file with at least a `name`, or choose another folder"
        faults.append(Fault(folder, None, "the folder has no character files", remedy))
    return list(paths.values()), faults


def _with_distinct_names(files: list[CharacterFile], faults: list[Fault]) -> list[CharacterFile]:
    """Of two with one name, the one named as its file stays: the other is likely a copy of it."""

    def rank(file: CharacterFile) -> tuple[bool, str]:
        return name_key(file.character.name) != name_key(file.character.id), file.character.id

    kept: dict[str, CharacterFile] = {}
    for file in sorted(files, key=rank):
        first = kept.setdefault(name_key(file.character.name), file)
        if first is not file:
            problem = f"`{first.path.name}` already has the name {shown(file.character.name)}"
            faults.append(Fault(file.path, file.lines["name"], problem, "Rename one of the two"))
    return list(kept.values())


def _with_distinct_aliases(files: list[CharacterFile], faults: list[Fault]) -> Iterator[Character]:
    """An alias that would call two characters is dropped, and its character stays."""
    owners = {
        name_key(name): file for file in files for name in (file.character.name, file.character.id)
    }
    for file in files:
        aliases = []
        for alias in file.character.aliases:
            owner = owners.setdefault(name_key(alias), file)
            if owner is file:
                aliases.append(alias)
            else:
                problem = f"the character in `{owner.path.name}` already answers to {shown(alias)}"
                faults.append(Fault(file.path, file.lines["aliases"], problem, "Remove the alias"))
        yield replace(file.character, aliases=tuple(aliases))
