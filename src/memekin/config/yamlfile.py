"""Read a YAML file into a tree that knows its lines and keeps every value as it was typed.

So `No`, `007` and `1.10` stay text, and a key with nothing, `null` or `~` after it is as if left
out. In a sentence, `#` starts a comment only if a space follows it or two spaces come before it.
After a number, a choice or a path, any ` #` starts one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml import events as yaml
from ruamel.yaml.error import YAMLError

from memekin.config import yaml_syntax
from memekin.config.yaml_syntax import MAX_DEPTH, TOO_DEEP
from memekin.core.errors import FileFaults
from memekin.core.textfile import read_text, refusal

SUFFIXES = (".yaml", ".yml")
MAX_BYTES = 256 * 1024
MAX_VALUES = 10_000
MAX_CHARACTERS = 1_000_000

_NULLS = ("", "~", "null", "Null", "NULL")
_TAB_WIDTHS = (2, 4, 8)
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|seq|map|merge)")
_CURLY_QUOTED = re.compile(r"[“„]([^“”„]*)[”“]|‘([^‘]*)’")


@dataclass(frozen=True, slots=True)
class TextNode:
    """Any scalar. Whether `No` or `007` is text is for the key that holds it to say."""

    line: int
    value: str
    quoted: bool = False
    after_hash: str = ""
    """From a ` #` on, what YAML calls a comment but may be part of a sentence, as `#1 dog` is."""


@dataclass(frozen=True, slots=True)
class ListNode:
    line: int
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class MapNode:
    """A mapping, with any repeated keys still in it."""

    line: int
    pairs: tuple[tuple[TextNode, Node], ...]
    in_braces: bool = False
    as_typed: str | None = None
    """The source, if it may be just a sentence with a colon in it."""


Node: TypeAlias = TextNode | ListNode | MapNode


def read_yaml(path: Path, scale: int = 1) -> Node:
    """The file's one document; an empty file gives empty `TextNode`. Raises `FileFaults`.

    `scale` multiplies the limits on its size.
    """
    return parse_yaml(read_text(path, MAX_BYTES * scale), path, scale)


def parse_yaml(text: str, path: Path, scale: int = 1) -> Node:
    """What `read_yaml` would give if `path` held this text, as `decode` gives it."""
    text = yaml_syntax.tidy(text, path)
    if yaml_syntax.needs_no_forgiving(text):
        with suppress(YAMLError, FileFaults):
            return _TreeBuilder(text, path, scale, yaml_syntax.strict_events(text)).document()
    try:
        return _TreeBuilder(text, path, scale).document()
    except FileFaults:
        if "\t" not in text:
            raise
    return _read_with_tabs(text, path, scale)


def is_unset(node: Node) -> bool:
    """Whether a value is empty, or one of YAML's words for nothing."""
    return isinstance(node, TextNode) and (not node.value if node.quoted else node.value in _NULLS)


def data_in(node: Node) -> Any:
    """The tree as texts, lists and dictionaries."""
    match node:
        case TextNode():
            return node.value
        case ListNode():
            return [data_in(item) for item in node.items]
        case MapNode():
            return {key.value: data_in(value) for key, value in node.pairs}


def with_hashes(node: Node, is_prose: Callable[[str, TextNode], bool], key: str = "") -> Node:
    """The tree with `after_hash` joined to each text that `is_prose`, given its nearest key."""
    match node:
        case ListNode():
            return ListNode(
                node.line, tuple(with_hashes(item, is_prose, key) for item in node.items)
            )
        case MapNode():
            pairs = ((name, with_hashes(value, is_prose, name.value)) for name, value in node.pairs)
            return replace(node, pairs=tuple(pairs))
        case TextNode() if node.after_hash and is_prose(key, node):
            return TextNode(node.line, f"{node.value} {node.after_hash}".strip())
    return node


def _read_with_tabs(text: str, path: Path, scale: int) -> Node:
    """Accept tabs if every usual tab width that makes sense of the file makes the same sense."""
    readings, refusals = [], []
    for spaced in dict.fromkeys(yaml_syntax.without_tabs(text, width) for width in _TAB_WIDTHS):
        try:
            readings.append(_TreeBuilder(spaced, path, scale).document())
        except FileFaults as error:
            refusals.append(error)
    if readings and all(_outline(other) == _outline(readings[0]) for other in readings):
        return readings[0]
    tabbed = [n for n, line in enumerate(text.split("\n"), start=1) if re.match(r"[ -]*\t", line)]
    if not readings:
        furthest = max(refusals, key=lambda error: error.faults[0].line or 0)
        if len({error.faults for error in refusals}) == 1 or furthest.faults[0].line not in tabbed:
            raise furthest
    problem = "tabs make it unclear what is nested under what"
    raise refusal(path, tabbed[0] if tabbed else None, problem, "Indent with spaces only")


def _outline(node: Node) -> object:
    match node:
        case TextNode():
            return node.value.split()
        case ListNode():
            return tuple(map(_outline, node.items))
        case MapNode():
            return {(key.line, key.value): _outline(value) for key, value in node.pairs}


@dataclass(frozen=True, slots=True)
class _AnchoredNode:
    """A node, and what each alias of it adds to the counts."""

    node: Node
    values: int
    characters: int
    height: int


class _TreeBuilder:
    """Builds the tree from the parser's events, stopping as soon as a limit is passed."""

    def __init__(
        self, text: str, path: Path, scale: int, events: Iterator[yaml.Event] | None = None
    ) -> None:
        self._text = text
        self._path = path
        self._max_values, self._max_characters = MAX_VALUES * scale, MAX_CHARACTERS * scale
        self._events = events or yaml_syntax.events(text, path)
        self._anchors: dict[str, _AnchoredNode] = {}
        self._values = self._characters = self._deepest = 0
        self._scalar_end: int | None = None

    def document(self) -> Node:
        found: Node | None = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self._node(event, depth=0)
            if isinstance(node, TextNode) and not node.value:
                continue
            if found:
                problem = "a second document starts here"
                remedy = "Remove the `---` above, or move what follows to a file of its own"
                raise refusal(self._path, node.line, problem, remedy)
            found = node
        return found or TextNode(1, "")

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor, line, depth)
        tag = getattr(event, "tag", None)
        if tag and not _STANDARD_TAG.fullmatch(str(tag)):
            problem = "a value starts with `!`, which YAML takes for a tag"
            raise refusal(self._path, line, problem, "Remove it, or put the text in double quotes")

        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(line, depth, values=1, characters=len(getattr(event, "value", "")))
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = ListNode(line, tuple(self._children(depth)))
        else:
            node = self._pairs(event, line, depth)
        if event.anchor:
            self._anchors[event.anchor] = _AnchoredNode(
                node, self._values - values, self._characters - characters, self._deepest - depth
            )
        self._deepest = max(self._deepest, deepest)
        return node

    def _children(self, depth: int) -> list[Node]:
        children = []
        while isinstance(event := next(self._events), yaml.NodeEvent):
            children.append(self._node(event, depth + 1))
        return children

    def _scalar(self, event: yaml.ScalarEvent, line: int) -> TextNode:
        self._scalar_end = None if event.style in ("|", ">") else event.end_mark.index
        parts = [event.value] if event.style else event.value.split(yaml_syntax.HASH_BREAK)
        value, *after_hash = map(str.strip, map(yaml_syntax.restored, parts))
        if not event.style and (curly := _CURLY_QUOTED.fullmatch(value)):
            return TextNode(line, (curly[1] or curly[2] or "").strip(), quoted=True)
        return TextNode(line, value, bool(event.style or event.tag), *after_hash)

    def _pairs(self, event: yaml.NodeEvent, line: int, depth: int) -> MapNode:
        children = self._children(depth)
        pairs = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, TextNode):
                problem = "brackets or braces stand where a key should be"
                raise refusal(self._path, key.line, problem, "Put the whole text in double quotes")
            is_empty = isinstance(value, TextNode) and not value.value
            pairs.append((key, replace(value, line=key.line) if is_empty else value))
        start = event.start_mark.index
        in_braces = self._text.startswith("{", start) and not self._text.startswith("{{", start)
        as_typed = None
        if (
            len(pairs) == 1
            and isinstance(pairs[0][1], TextNode)
            and self._scalar_end
            and not in_braces
        ):
            as_typed = " ".join(self._text[start : self._scalar_end].split())
            if not (pairs[0][1].value or pairs[0][1].after_hash):
                as_typed = re.sub(r": #.*", ":", as_typed)
        return MapNode(line, self._merged(pairs), in_braces, as_typed)

    def _merged(self, pairs: list[tuple[TextNode, Node]]) -> tuple[tuple[TextNode, Node], ...]:
        """Apply `<<: *defaults`: a mapping's own keys win, then those of the earliest source."""
        own = [(key, value) for key, value in pairs if key.value != "<<"]
        inherited: dict[str, tuple[TextNode, Node]] = {}
        for key, value in pairs:
            if key.value != "<<":
                continue
            for source in value.items if isinstance(value, ListNode) else [value]:
                if not isinstance(source, MapNode):
                    problem = "`<<` is not followed by a group of keys"
                    raise refusal(self._path, key.line, problem, "Write it as `<<: *anchor`")
                inherited = {pair[0].value: pair for pair in source.pairs} | inherited
        taken = {key.value for key, _ in own}
        return (*(pair for name, pair in inherited.items() if name not in taken), *own)

    def _alias(self, name: str, line: int, depth: int) -> Node:
        self._scalar_end = None
        if not (anchored := self._anchors.get(name)):
            problem = "a value starts with `*`, but no finished `&` anchor above has that name"
            raise refusal(self._path, line, problem, "If it is text, put it in double quotes")
        self._count(line, depth + anchored.height, anchored.values, anchored.characters)
        return anchored.node

    def _count(self, line: int, depth: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise refusal(self._path, line, *TOO_DEEP)
        if self._values > self._max_values or self._characters > self._max_characters:
            problem = (
                f"the file passes the limit of {self._max_values:,} values or"
                f" {self._max_characters:,} characters, counting all that its aliases repeat"
            )
            raise refusal(self._path, line, problem, "Shorten it, or use fewer aliases")
