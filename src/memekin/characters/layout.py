"""Lay plain data out as YAML that is pleasant to edit, and that reads back exactly."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from memekin.characters.trees import clean

WIDTH = 100

# Far less than YAML allows, since the reader also forgives slips and editors guess at types.
_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[^\W\d_](?:(?!: |:$| #).)*")
_IN_BRACKETS = re.compile(r"[\w' -]+")


def to_yaml(data: Mapping[str, Any]) -> str:
    """Top-level keys with nothing in them are left out."""
    text, spaced = "", False
    for key, value in data.items():
        if value not in (None, "", [], (), {}):
            lines = list(_lines(f"{_one_line(clean(key))}:", value, ""))
            text += "\n" * (bool(text) and (spaced or len(lines) > 1)) + "\n".join(lines) + "\n"
            spaced = len(lines) > 1
    return text


def _lines(head: str, value: object, margin: str) -> Iterator[str]:
    """`head` is a key with its colon, or a dash."""
    inner = f"{margin}  "
    if isinstance(value, Mapping):
        children = [(f"{_one_line(clean(str(key)))}:", child) for key, child in value.items()]
    elif isinstance(value, list | tuple):
        children = [("-", child) for child in value]
    else:
        first, *rest = _scalar(value, WIDTH - len(inner))
        yield f"{margin}{head} {first}"
        yield from (line and f"{inner}{line}" for line in rest)
        return
    if (brief := _in_brackets(value)) and len(f"{margin}{head} {brief}") <= WIDTH:
        yield f"{margin}{head} {brief}"
        return
    lines = (line for label, child in children for line in _lines(label, child, inner))
    yield f"{margin}- {next(lines).lstrip(' ')}" if head == "-" else f"{margin}{head}"
    yield from lines


def _in_brackets(value: Mapping[Any, Any] | list[Any] | tuple[Any, ...]) -> str | None:
    if isinstance(value, Mapping):
        return None if value else "{}"
    if all(isinstance(item, str) and _IN_BRACKETS.fullmatch(item) for item in value):
        return f"[{', '.join(_one_line(clean(item)) for item in value)}]"
    return None


def _scalar(value: object, width: int) -> list[str]:
    if value is None or isinstance(value, bool | int | float):
        return ['""' if value is None else json.dumps(value)]
    text = clean(str(value))
    lines = text.split("\n")
    if all(_is_visible(line) and not line.isspace() for line in lines):
        if len(lines) > 1:
            return ["|-", *lines]
        if len(text) > width and "  " not in text:
            return [">-", *_wrapped(text, width)]
        if '"' in text and not _PLAIN.fullmatch(text):
            return ["|-", text]
    return [_one_line(text)]


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _one_line(text: str) -> str:
    if _is_visible(text) and _PLAIN.fullmatch(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(sign if _is_visible(sign) else f"\\U{ord(sign):08x}" for sign in quoted)


def _is_visible(text: str) -> bool:
    return text.replace("\u200d", "").isprintable()  # the joiner is a part of many emoji
