"""`memekin check`."""

from collections.abc import Sequence
from pathlib import Path

from memekin.characters import load_cast
from memekin.characters.formats import read_any
from memekin.core.errors import Fault, FileFaults
from memekin.core.settings_file import check_accounts, load_settings


def check(settings: Path | None, files: Sequence[Path]) -> int:
    if files:
        faults = [fault for file in files for fault in _faults_in(file)]
    else:
        faults = project_faults(settings)
    for fault in dict.fromkeys(faults):
        print(fault)
    if not faults:
        print("No faults found.")
    return int(bool(faults))


def project_faults(path: Path | None) -> list[Fault]:
    """With broken settings, the characters are still checked where they usually are."""
    try:
        settings = load_settings(path)
    except FileFaults as error:
        usual = (path.parent if path else Path()) / "characters"
        return [*error.faults, *(load_cast(usual)[1] if usual.is_dir() else ())]
    cast, faults = load_cast(settings.characters)
    return [*check_accounts(path, cast), *faults]


def _faults_in(file: Path) -> Sequence[Fault]:
    if file.is_dir():
        return load_cast(file)[1]
    if file.stem.lower() == "memekin":
        return project_faults(file)
    try:
        read_any(file)
    except FileFaults as error:
        return project_faults(file) if _is_settings(file) else error.faults
    return ()


def _is_settings(file: Path) -> bool:
    """Settings may have any name, and are told by having no key that is not theirs."""
    try:
        return load_settings(file) is not None and file.stat().st_size > 0
    except FileFaults:
        return False
