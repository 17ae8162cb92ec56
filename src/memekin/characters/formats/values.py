"""Get the wanted type from whatever another tool's file has in its place."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from typing import Any

MAX_LINE = 240
"""Longer text is split, so that the prompt's budget can cut between its parts."""

_SENTENCE_END = re.compile(r"(?<=[.!?…;])\s+|(?<=[.!?][\"”'’)\]*])\s+|(?<=[。！？])")
_PIECE = re.compile(r"(?:\{\{[^{}]{0,500}\}\}|[^\s])+\s*")
_LOPSIDED = re.compile(r"(?<!\{)\{(user|char)\}\}?|\{\{(user|char)\}(?!\})", re.IGNORECASE)


def fold(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.casefold())


class Fields:
    """A mapping's values, each taken once, by a key in any case and with any separator."""

    def __init__(self, tree: Any) -> None:
        self._left: dict[str, tuple[str, Any]] = {}
        for key, value in tree.items() if isinstance(tree, dict) else ():
            if fold(key) not in self._left or not is_empty(value):
                self._left[fold(key)] = key, value

    def peek(self, key: str) -> Any:
        return self._left.get(fold(key), (key, None))[1]

    def each(self, *keys: str) -> Iterator[tuple[str, Any]]:
        """Take those that have a value, with their keys as written."""
        taken = [self._left.pop(fold(key), (key, None)) for key in keys]
        return ((key, value) for key, value in taken if not is_empty(value))

    def take(self, *keys: str) -> Any:
        """The first that has a value. The others are its other spellings, and go with it."""
        return next((value for _, value in self.each(*keys)), None)

    def rest(self) -> dict[str, Any]:
        return dict(self._left.values())


def is_empty(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def items(value: Any) -> list[Any]:
    """Anything that is not a list is a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if not is_empty(item)]


def texts(value: Any) -> list[str]:
    """All the text in a tree. A mapping's keys become labels."""
    match value:
        case list():
            return [text for item in value for text in texts(item)]
        case dict():
            labelled = ((key, ", ".join(texts(inner))) for key, inner in value.items())
            return [
                words if key in ("text", "content") else f"{key}: {words}"
                for key, words in labelled
                if words
            ]
        case None | bool():
            return []
    mended = _LOPSIDED.sub(lambda found: "{{" + (found[1] or found[2]) + "}}", str(value)).strip()
    return [mended] if mended else []


def text(value: Any) -> str:
    return "\n".join(texts(value))


def words(value: Any) -> list[str]:
    """A list of short things, which may come as one text with commas."""
    if isinstance(value, str):
        return texts(re.split(r"[,;\n，、]", value))
    return texts(value)


def lines(value: Any) -> list[str]:
    """Prose as lines of moderate length, broken after a sentence where there is one."""
    paragraphs = (line.strip() for each in texts(value) for line in _outside_macros(each))
    return [line for paragraph in paragraphs if paragraph for line in _wrapped(paragraph)]


def _outside_macros(prose: str) -> list[str]:
    whole = re.sub(r"\{\{[^{}]*\}\}", lambda macro: macro[0].replace("\n", " "), prose)
    return whole.split("\n")


def _wrapped(paragraph: str) -> Iterator[str]:
    if len(paragraph) <= MAX_LINE:
        yield paragraph
        return
    sentences: list[str] = []
    for part in _SENTENCE_END.split(paragraph):
        last = sentences[-1] if sentences else ""
        if len(last) < 1000 and last.rfind("{{") > last.rfind("}}"):
            sentences[-1] += " " + part
        elif part:
            sentences.append(part)
    line = ""
    for sentence in sentences:
        spaced = sentence if sentence.endswith(tuple("。！？")) else sentence + " "
        for piece in _PIECE.findall(spaced) if len(spaced) > 2 * MAX_LINE else [spaced]:
            if line and len(line) + len(piece.rstrip()) > MAX_LINE:
                yield line.strip()
                line = ""
            line += piece
    yield line.strip()


def number(value: Any) -> float | None:
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    if isinstance(value, bool) or not math.isfinite(found):
        return None
    return int(found) if found.is_integer() else found


def flag(value: Any, default: bool = False) -> bool:
    if value is None:
        return default
    return str(value).strip().lower() not in ("false", "no", "off", "0", "")


def digest(value: Any) -> str:
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:20]
