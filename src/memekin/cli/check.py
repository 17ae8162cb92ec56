"""`memekin check`."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memekin.actions.loading import candidate_at, load_plugins, plugins_of
from memekin.app.project import catalogues_of, missing_for, unknown_names
from memekin.characters import Cast, load_cast
from memekin.characters.cast import cast_of, personas_for, read_any, read_folder
from memekin.characters.file import CharacterFile
from memekin.config.accounts import AccountSettings
from memekin.config.loading import check_accounts, find_settings, load_settings
from memekin.config.settings import Settings
from memekin.config.sources import Source
from memekin.core.clock import Clock
from memekin.core.errors import Fault, FileFaults
from memekin.core.text import shown
from memekin.languages.files import read_file
from memekin.schedule.schedules import PostMode, Target
from memekin.schedule.timetable import Timetable


@dataclass(frozen=True, slots=True)
class _Note:
    """Worth knowing, but no reason to fail."""

    about: Fault

    def __str__(self) -> str:
        return f"Note: {self.about}"


def check(settings: Path | None, files: Sequence[Path]) -> int:
    if files:
        found = [each for file in files for each in _found_in(file, settings)]
    else:
        found = _found_in_project(settings)
    for each in dict.fromkeys(found):
        print(each)
    faults = [each for each in found if isinstance(each, Fault)]
    if not faults:
        print("No faults found.")
    return int(bool(faults))


def project_faults(path: Path | None) -> list[Fault]:
    return [each for each in _found_in_project(path) if isinstance(each, Fault)]


def _found_in_project(path: Path | None) -> list[Fault | _Note]:
    """With broken settings, the characters are still checked where they usually are."""
    try:
        settings = load_settings(path)
    except FileFaults as error:
        usual = (path.parent if path else Path()) / "characters"
        styles = load_plugins(_lenient(path).plugins).memory_styles
        return [*error.faults, *(load_cast(usual, styles)[1] if usual.is_dir() else ())]
    plugins = load_plugins(settings.plugins, settings.plugin_settings)
    files, faults = read_folder(settings.characters, plugins.memory_styles)
    cast, faults = cast_of(files, faults)
    posts = (each for file in files for each in _found_in_posts(file, settings, cast))
    return [
        *dict.fromkeys([*plugins.faults.values(), *plugins.settings_faults]),
        *unknown_names(path, settings, plugins),
        *check_accounts(path, cast),
        *_staff_room_faults(path, settings),
        *_owner_faults(path, settings),
        *faults,
        *(each for file in files for each in missing_for(file, settings, plugins)),
        *_pattern_faults(files),
        *_knowledge_faults(files, settings.knowledge),
        *posts,
        *catalogues_of(settings)[1],
    ]


def _pattern_faults(files: Sequence[CharacterFile]) -> Iterator[Fault]:
    for file in files:
        for key in file.character.lorebook.unusable:
            problem = f"the pattern {shown(key)} is invalid or past a limit, so it matches nothing"
            yield Fault(
                file.path, file.lines.get("lorebook"), problem, "Mend it, or use plain words"
            )


def _knowledge_faults(files: Sequence[CharacterFile], shared: Sequence[Source] = ()) -> list[Fault]:
    sources = [*shared, *(source for file in files for source in file.character.knowledge)]
    if not sources:
        return []
    from memekin.memory.knowledge.scanner import try_reading

    with ThreadPoolExecutor(1) as thread:  # The caller may be in an event loop of its own.
        return thread.submit(asyncio.run, try_reading(sources)).result()[0]


def _lenient(path: Path | None) -> Settings:
    """As much of the settings as can be read, for checking other files by."""
    for only in ((), ("plugins",)):
        with suppress(FileFaults):
            return load_settings(path, only=only)
    return Settings()


def _owner_faults(path: Path | None, settings: Settings) -> Iterator[Fault]:
    platforms = {owner.partition(":")[0] for owner in settings.owner}
    is_reached = any(account.platform in platforms for account in settings.accounts)
    if platforms and not is_reached and (file := path or find_settings()):
        named = " or ".join(sorted(map(str.title, platforms)))
        problem = f"there is no {named} account to send notices to the `owner`"
        yield Fault(file, None, problem, "Add one to `accounts`, or name yourself on its platform")


def _staff_room_faults(path: Path | None, settings: Settings) -> Iterator[Fault]:
    if not (settings.staff_room and (file := path or find_settings())):
        return
    platform = Target.parse(settings.staff_room).platform
    if platform == "x":
        yield Fault(file, None, "`staff_room` cannot be on X", "Name a room on Discord or Telegram")
    elif all(account.platform != platform for account in settings.accounts):
        problem = f"there is no {platform.title()} account to reach the `staff_room`"
        yield Fault(file, None, problem, "Add one to `accounts`, or name another room")


def _found_in_posts(file: CharacterFile, settings: Settings, cast: Cast) -> Iterator[Fault | _Note]:
    id = file.character.id
    for schedule, line in zip(file.character.posts, file.post_lines, strict=True):
        timetable = Timetable(schedule, settings.timezone, id)
        if schedule.at and not any(timetable.after(Clock().now())):
            problem = "the time in `at` has passed, so this schedule has no post to come"
            yield _Note(Fault(file.path, line, problem, "Remove it, or name a later time"))
            continue
        if schedule.mode is PostMode.DRY_RUN:
            continue
        platform = schedule.to.platform
        accounts = [each for each in settings.accounts if each.platform == platform]
        if not accounts:
            problem = f"there is no {platform.title()} account, so this schedule cannot post"
            yield _Note(Fault(file.path, line, problem, "Add one to `accounts` in the settings"))
        elif platform == "x" and id in cast and id not in _speakers(accounts, cast):
            problem = f"no X account speaks for `{id}`, and each has only one character"
            yield Fault(file.path, line, problem, "Give it an account of its own, or change `to`")
        elif all(each.characters and id not in each.characters for each in accounts):
            problem = f"no {platform.title()} account has `{id}` among its `characters`"
            yield Fault(file.path, line, problem, "Add it to one, or change `to`")
        if schedule.mode is PostMode.APPROVE and not settings.staff_room:
            problem = "there is no `staff_room`, so drafts wait for `memekin posts approve`"
            yield _Note(Fault(file.path, line, problem, "Name one to approve them from chat"))


def _speakers(accounts: Sequence[AccountSettings], cast: Cast) -> set[str]:
    return {persona.id for account in accounts for persona in personas_for(account, cast)}


def _found_in(file: Path, path: Path | None) -> Sequence[Fault | _Note]:
    if file.stem.lower() == "memekin" and not file.is_dir():
        return _found_in_project(file)
    if ".py" in map(str.lower, file.suffixes) and (candidate := candidate_at(file)):
        return [*plugins_of([candidate]).faults.values()]
    if file.suffix.lower() == ".po":
        return read_file(file)[1]
    settings = _lenient(path)
    if file.resolve() == settings.locales:
        return catalogues_of(settings)[1]
    plugins = load_plugins(settings.plugins)
    if file.resolve() == settings.plugins:
        return [*plugins.faults.values()]
    if file.is_dir():
        files, faults = read_folder(file, plugins.memory_styles)
        faults = cast_of(files, faults)[1]
    else:
        try:
            files, faults = [read_any(file, plugins.memory_styles)], []
        except FileFaults as error:
            return _found_in_project(file) if _is_settings(file) else error.faults
    missing = (fault for each in files for fault in missing_for(each, settings, plugins))
    return [*faults, *missing, *_pattern_faults(files), *_knowledge_faults(files)]


def _is_settings(file: Path) -> bool:
    """Settings may have any name, and are told by having no key that is not theirs."""
    try:
        return load_settings(file) is not None and file.stat().st_size > 0
    except FileFaults:
        return False
