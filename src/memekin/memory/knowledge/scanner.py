"""Keeps the cache in step with files and folders. Listing and reading them blocks."""

import asyncio
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from memekin.config.sources import Source
from memekin.core.clock import Clock
from memekin.core.errors import Fault, FileFaults
from memekin.core.textfile import read_bytes, refusal, unreadable
from memekin.memory.knowledge.documents import (
    KINDS,
    Format,
    KnowledgeDocument,
    SourceProblems,
    Unreadable,
    check_room,
    one_line,
    origin_of,
)
from memekin.memory.knowledge.reader import ParserProcess

if TYPE_CHECKING:
    from memekin.memory.knowledge.cache import KnowledgeCache

MAX_FILES = 1_000
MAX_ENTRIES = 10_000
"""Of a folder and those below it, whatever their kind."""
MAX_BYTES = 4 * 2**20
MAX_ILLUSTRATED_BYTES = 20 * 2**20
_ILLUSTRATED = ("pdf", "word", "workbook")
_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
    **dict.fromkeys((".docx", ".docm"), "word"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}
_FEEDS = (".json", ".xml", ".rss", ".atom")
"""Read only where they are named, since in a folder most such files are something else."""
_OTHER_DOCUMENTS = re.compile(r"\.(doc|odt|rtf|pages|numbers|epub|pptx?|odp)", re.I)
_SKIPPED = re.compile(r"[.#~].*|__MACOSX")  # hidden files, and editors' locks
FIRST_FILES = 40
FIRST_BYTES = 512 * 2**10
RETRY_AFTER = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class KnowledgeFile:
    path: Path
    format: Format
    size: int
    changed: datetime
    version: str
    within: Path | None

    @property
    def origin(self) -> str:
        return origin_of("path", _printable(self.path))

    @property
    def title(self) -> str:
        return one_line(self.path.name)[:80]

    def read(self) -> bytes:
        """Raises `FileFaults`."""
        real = _confined(self.path, self.within)
        return read_bytes(real, MAX_ILLUSTRATED_BYTES if self.format in _ILLUSTRATED else MAX_BYTES)


@dataclass(slots=True)
class FileListing:
    files: list[KnowledgeFile] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


def is_a_document(path: Path) -> bool:
    return path.suffix.lower() in _FORMATS


def list_files(source: Source) -> FileListing:
    """A file itself, or the files in a folder and below it that are of a known format."""
    listing, path = FileListing(), Path(source.value)
    try:
        if _confined(path, source.within).is_dir():
            _list_folder(path, source.within, listing)
        else:
            listing.files.append(_file(path, source.within))
    except FileFaults as error:
        return FileListing(faults=[*error.faults])
    except OSError as error:
        return FileListing(faults=[unreadable(path, error)])
    return listing


def _list_folder(folder: Path, within: Path | None, listing: FileListing) -> None:
    paths, others = [], []
    for count, path in enumerate(_walk(folder, within, listing.faults), start=1):
        if path and path.suffix.lower() in _FORMATS:
            paths.append(path)
        elif path and _OTHER_DOCUMENTS.fullmatch(path.suffix):
            others.append(path)
        if len(paths) > MAX_FILES or count > MAX_ENTRIES:
            problem = f"this folder has over {MAX_FILES:,} documents or {MAX_ENTRIES:,} entries"
            raise refusal(folder, None, problem, "Name a smaller one")
    # The owner takes these for known, so they are refused by name, unless a copy can be read.
    readable = {path.with_suffix("") for path in paths}
    paths += [path for path in others if path.with_suffix("") not in readable]
    for path in sorted(paths):
        try:
            listing.files.append(_file(path, within))
        except FileFaults as error:
            listing.faults += error.faults
    if not paths and not listing.faults:
        raise refusal(folder, None, f"this folder has no {KINDS}", "Add some")


def _walk(top: Path, within: Path | None, faults: list[Fault]) -> Iterator[Path | None]:
    """One item for each entry: its path if it may be a file. No folder is entered twice."""
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        try:
            if (real := _confined(folder, within)) in seen:
                continue
            seen.add(real)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if _SKIPPED.fullmatch(entry.name):
                        yield None
                    elif os.path.isdir(entry):  # noqa: PTH112  # It alone takes a looping link.
                        waiting.append(folder / entry.name)
                        yield None
                    else:
                        yield folder / entry.name
        except FileFaults as error:
            faults += error.faults
        except OSError as error:
            faults.append(unreadable(folder, error))


def _file(path: Path, within: Path | None) -> KnowledgeFile:
    try:
        if within and path.is_symlink():
            _confined(path, within)
        status = path.stat()
        changed = datetime.fromtimestamp(status.st_mtime, UTC)
    except (OSError, OverflowError, ValueError) as error:
        cause = error if isinstance(error, OSError) else ValueError()
        raise FileFaults([unreadable(path, cause)]) from None
    if not stat.S_ISREG(status.st_mode):
        raise refusal(path, None, "this is a pipe or a device", "Put a file in its place")
    suffix = path.suffix.lower()
    format: Format | None = "saved feed" if suffix in _FEEDS else _FORMATS.get(suffix)
    if format is None:
        raise refusal(path, None, f"this is not a {KINDS}", "Save it as one of those")
    version = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return KnowledgeFile(path, format, status.st_size, changed, version, within)


def _confined(path: Path, within: Path | None) -> Path:
    """The real path. Links can change at any time, so this is asked at every use."""
    real = Path(os.path.realpath(path))
    if within and not real.is_relative_to(within):
        problem = "this leads outside the character's folder"
        raise refusal(path, None, problem, "Put a copy in its place")
    # The settings and `.env` may lie in that folder too.
    if within and path.suffix.lower() in _FORMATS and real.suffix.lower() not in _FORMATS:
        raise refusal(path, None, f"this is a link to no {KINDS}", "Remove it")
    return real


def _printable(path: Path) -> str:
    """A name from another system's disk may not be valid Unicode."""
    return str(path).encode("utf-8", "backslashreplace").decode()


@dataclass(frozen=True, slots=True)
class _Failure:
    version: str
    at: datetime
    line: str


class FileScanner:
    def __init__(
        self,
        sources: Sequence[Source],
        cache: "KnowledgeCache",
        problems: SourceProblems,
        clock: Clock,
    ) -> None:
        self._sources = sources
        self._cache = cache
        self._problems = problems
        self._clock = clock
        self._files: dict[str, KnowledgeFile] = {}
        self._failures: dict[str, _Failure] = {}
        self._lock = asyncio.Lock()

    @property
    def searched(self) -> set[str]:
        return {origin_of(source.kind, source.value) for source in self._sources}

    @property
    def usable(self) -> set[str]:
        """The origins of the files that are there, and not known to be unreadable."""
        return self._files.keys() - self._failures.keys()

    def failure(self, origin: str) -> str | None:
        return failure.line if (failure := self._failures.get(origin)) else None

    async def scan(self, *, first_only: bool = False) -> bool:
        """Read what has changed, or only a few small files. Say whether any file went."""
        if not self._sources:
            return False
        async with self._lock, ParserProcess() as reader:
            before = self.usable
            files = await self._list()
            for file in _first(files) if first_only else files:
                if self._is_due(file):
                    await self._read(file, reader)
            self._problems.note("files", (failure.line for failure in self._failures.values()))
            await self._cache.publish()
            return bool(before - self.usable)

    async def _list(self) -> list[KnowledgeFile]:
        files: dict[str, KnowledgeFile] = {}
        for source in self._sources:
            listing = await asyncio.to_thread(list_files, source)
            found = {file.origin: file for file in listing.files}
            self._problems.note(source, listing.faults)
            self._cache.assign(source, [*found])
            files |= found
        for origin in self._files.keys() - files.keys():
            self._cache.drop(origin)
            self._failures.pop(origin, None)
        self._files = files
        await self._cache.publish()
        return _quickest_first(files.values())

    def _is_due(self, file: KnowledgeFile) -> bool:
        if failure := self._failures.get(file.origin):
            return failure.version != file.version or self._clock.now() > failure.at + RETRY_AFTER
        held = self._cache.document(file.origin)
        return held is None or held.version != file.version

    async def _read(self, file: KnowledgeFile, reader: ParserProcess) -> None:
        try:
            stored = await self._cache.archived(file.origin)
            if stored and stored.version == file.version:
                await self._cache.put(stored, save=False)
            else:
                if file.format == "pdf":  # It may take long, so the others should not wait for it.
                    await self._cache.publish()
                _, pieces = await reader.parse(file.format, await asyncio.to_thread(file.read))
                document = KnowledgeDocument(
                    file.origin, file.title, pieces, file.changed, file.version
                )
                await self._cache.put(document, save=True)
        except (FileFaults, Unreadable) as error:
            line = str(_fault(file, error))
            self._failures[file.origin] = _Failure(file.version, self._clock.now(), line)
            self._cache.drop(file.origin)
        else:
            self._failures.pop(file.origin, None)


async def try_reading(sources: Iterable[Source]) -> tuple[list[Fault], int]:
    """What a scan would refuse, and the count of the rest's passages. Nothing is stored."""
    paths = dict.fromkeys(source for source in sources if source.kind == "path")
    listings = [await asyncio.to_thread(list_files, source) for source in paths]
    faults = [fault for listing in listings for fault in listing.faults]
    files = {file.origin: file for listing in listings for file in listing.files}
    passages = 0
    async with ParserProcess() as reader:
        for file in _quickest_first(files.values()):
            try:
                _, pieces = await reader.parse(file.format, await asyncio.to_thread(file.read))
                check_room(passages + len(pieces))
                passages += len(pieces)
            except (FileFaults, Unreadable) as error:
                faults.append(_fault(file, error))
    return [*dict.fromkeys(faults)], passages


def _fault(file: KnowledgeFile, error: FileFaults | Unreadable) -> Fault:
    if isinstance(error, FileFaults):
        return error.faults[0]
    return Fault(file.path, None, error.problem, error.remedy)


def _quickest_first(files: Iterable[KnowledgeFile]) -> list[KnowledgeFile]:
    return sorted(files, key=lambda file: (file.format == "pdf", file.size))


def _first(files: Sequence[KnowledgeFile]) -> list[KnowledgeFile]:
    """The smallest, as many as can be read at once, in the order given."""
    smallest = sorted(files, key=lambda file: file.size)[:FIRST_FILES]
    totals = accumulate(file.size for file in smallest)
    chosen = {file for file, total in zip(smallest, totals, strict=True) if total <= FIRST_BYTES}
    return [file for file in files if file in chosen]
