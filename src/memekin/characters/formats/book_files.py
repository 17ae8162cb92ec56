"""`lorebook: FILE`: a lorebook that another tool saved, read where it lies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memekin.characters.formats.books import book_in, converted
from memekin.characters.formats.containers import open_file
from memekin.characters.formats.imported import CharacterImportReport
from memekin.characters.formats.scrubbing import SecretScrubber
from memekin.config.validation import Validator
from memekin.config.yamlfile import TextNode
from memekin.core.errors import FileFaults
from memekin.core.text import shown
from memekin.core.textfile import refusal

KINDS = "a lorebook of SillyTavern, NovelAI, Agnai, RisuAI or Chub, or a card that has one"


def read_book_files(
    validator: Validator, names: Sequence[TextNode]
) -> tuple[dict[str, Any], tuple[Path, ...]]:
    """The data of one lorebook with all their entries, and their real paths."""
    whole: dict[str, Any] = {"entries": []}
    paths = []
    for name in names:
        if not validator.may_refer(name.line, "path", name.value):
            continue
        try:
            path = _inside(validator.path.parent, name.value)
            book = read_book(path)
        except FileFaults as error:
            fault = error.faults[0]
            where = f"on its line {fault.line}, " if fault.line else ""
            problem = f"the lorebook {shown(name.value)} cannot be used: {where}{fault.problem}"
            validator.fault(name.line, problem, fault.remedy)
        else:
            whole = book | whole | {"entries": [*whole["entries"], *book["entries"]]}
            paths.append(path)
    return whole, tuple(paths)


def _inside(folder: Path, written: str) -> Path:
    try:
        path = (folder / written.replace("\\", "/")).resolve()
        if "://" not in written and path.relative_to(folder.resolve()).parts:
            return path
    except (OSError, RuntimeError, ValueError):
        pass
    remedy = "Save a copy beside this file, and give that name"
    raise refusal(folder, None, "it is no file in this file's folder", remedy)


def read_book(path: Path) -> dict[str, Any]:
    """Raises `FileFaults`."""
    tree = open_file(path).tree
    book, _ = converted(book_in(SecretScrubber(tree).tree(tree)), CharacterImportReport())
    if not any(entry.keys() & {"keys", "constant"} for entry in book.get("entries", ())):
        raise refusal(path, None, "it has no entry with keys and content", f"Give {KINDS}")
    return book
