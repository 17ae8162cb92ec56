"""YAML as people type it: a parser that forgives unquoted prose, and its errors in plain words."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.cyaml import CBaseLoader
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import Event
from ruamel.yaml.scanner import Scanner, ScannerError
from ruamel.yaml.tokens import (
    BlockEntryToken,
    FlowEntryToken,
    FlowSequenceStartToken,
    ScalarToken,
    ValueToken,
)

from memekin.core.errors import Fault, FileFaults
from memekin.core.textfile import refusal

MAX_DEPTH = 20
TOO_DEEP = (f"the nesting is deeper than the limit of {MAX_DEPTH} levels", "Flatten it")
NO_SPACE_AFTER_DASH = ("there is no space after the dash", "Write it as `- entry`")

# The braces of `{{user}}` and `${NAME}` would open a mapping, so they cross the parser disguised
# as two code points that Unicode sets aside for a program's own use.
_PLACEHOLDER = re.compile(r"\{\{ *\w+ *\}\}|\$\{[^{}\n]{0,200}\}")
_HIDE_BRACES = str.maketrans("{}", "\ufdd0\ufdd1")
_SHOW_BRACES = str.maketrans("\ufdd0\ufdd1", "{}")

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufdd0-\ufdd2\ufffe\uffff]")
_ODD_SPACE = "\xa0\u2000-\u200a\u202f\u205f\u3000"
_ANY_ODD_SPACE = re.compile(f"[\u200b{_ODD_SPACE}]")
_MARGIN = re.compile(rf"^(?:[ \t\u200b{_ODD_SPACE}]|-(?=\s))+", re.MULTILINE)
_NOISE = re.compile(r"^(?:```\w* *$| +$|\f)", re.MULTILINE)  # fences, blank lines, page breaks
_BULLET = re.compile(r"[–—•*] ")

_REST_OF_LINE = re.compile(r" *([^\n\0]*)")
_PROSE = re.compile(
    r"""
      [@`%,\]}] | \?$ | &(?![\w-])          # signs that cannot start a value
    | !(?!![a-z])                           # not a tag
    | \*(?![\w-]+$)                         # *sighs*, not an alias
    | [|>](?![-+\d]{0,2}$)                  # >be me, not the head of a block
    | (?:\[\w[^][,:]*\]|\{\w+\})\ *[^\s:,]  # [sighs] and more
    | (["'])(?:(?!\1)[^\\])*\1[,.!?]?\ +[^\s:].*(?<!\1)$    # "quoted" and more
    """,
    re.VERBOSE,
)
_ORDINARY_WORDS = re.compile(r"(?: ++[\w,.'!?-]++(?= ++\w))+ ++")
_PROSE_WITH_COLON = re.compile(r"""(?!-\ )[^"'\[{&!#].*:(?:\ |$)""")
_STRUCTURE = re.compile(r"""-\ |[\[{"']|.*:(?:\ |$)""")

HASH_BREAK = "\ufdd2"
"""YAML ends unquoted text at ` #`, but people write `#1` and `#general`. Such a text is scanned
whole, with this private code point where YAML would have ended it."""
_HASH_WORD = re.compile(r"#[^\s\0#-]")
_HASH_NUMBER = re.compile(r"#\d")
_UP_TO_A_COMMENT = re.compile(r"(?:(?!  #| #(?![^\s\0#-]))[^\n\0])*+")
_LINE_BELOW = re.compile(r"[^\n]*+\n(?: *+(?:#[^\n]*+)?\n)*+( *+)([^\n\0]+)")
_BRACKETS_END = re.compile(r"[\]}](?:,?$| #)")
_ENTRY_ENDS = re.compile(r"[\]},](?:$| #)")
_LONGEST_IN_BRACKETS = 2_000
_READ_OTHERWISE = re.compile(
    r"""(?mx) \#[^\s\#] | [\t\x85\u2028\u2029\ufeff] | ^[ ]*[–—•] | ^(?:%|---|\.\.\.)
    | (?: ^ | [-:][ ] | [\[{,] ) [ ]* [?&!*:] | [|>][-+\d]*[ ]*\# | [\]}]\#"""
)
"""What may be sound YAML, and still mean something else to the forgiving scanner."""
_BEFORE_A_VALUE = BlockEntryToken | ValueToken | FlowEntryToken | FlowSequenceStartToken


def tidy(text: str, path: Path) -> str:
    """Undo what web pages and chat programs do to pasted YAML, keeping every line's number."""
    text = _NOISE.sub("", text)
    if found := _UNPRINTABLE.search(text):
        problem = f"there is an invisible control character (U+{ord(found[0]):04X})"
        raise refusal(path, text.count("\n", 0, found.start()) + 1, problem, "Retype the line")
    if not _ANY_ODD_SPACE.search(text):
        return text
    text = _MARGIN.sub(lambda margin: _plain_spaces(margin[0]), text)
    return re.sub(rf":[{_ODD_SPACE}]", ": ", text)


def _plain_spaces(margin: str) -> str:
    return re.sub(f"[{_ODD_SPACE}]", " ", margin.replace("\u200b", "").replace("\u3000", "  "))


def without_tabs(text: str, width: int) -> str:
    """The text as an editor with that tab width shows it."""
    return _MARGIN.sub(lambda margin: margin[0].expandtabs(width), text).replace("\t", " ")


def events(text: str, path: Path) -> Iterator[Event]:
    """Parse lazily, so that a limit can stop it early. Pass each scalar through `restored`."""
    yaml = YAML(typ="base", pure=True)
    yaml.Scanner = _ForgivingScanner
    try:
        yield from yaml.parse(_disguised(text))
    except MarkedYAMLError as error:
        raise FileFaults([_explain(error, yaml.scanner.long_quote, text, path)]) from None
    except (AssertionError, ValueError):  # how ruamel.yaml refuses a version it does not know
        line = text.partition("%YAML")[0].count("\n") + 1
        raise refusal(path, line, "the `%YAML` version is unknown", "Remove the line") from None


def needs_no_forgiving(text: str) -> bool:
    """Whether `strict_events` gives the same as `events`, unless it fails."""
    return not _READ_OTHERWISE.search(text)


def strict_events(text: str) -> Iterator[Event]:
    """From libyaml, which is twenty times as fast. Raises `YAMLError`."""
    return iter(CBaseLoader(_disguised(text)).get_event, None)


def _disguised(text: str) -> str:
    return _PLACEHOLDER.sub(lambda found: found[0].translate(_HIDE_BRACES), text)


def restored(value: str) -> str:
    """A scalar with its braces back, and with the halves of JSON's `\\ud83d\\ude00` joined."""
    if value.isascii() and value.isprintable():
        return value
    whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _UNPRINTABLE.sub("", whole.translate(_SHOW_BRACES))


class _ForgivingScanner(Scanner):
    """Takes the rest of a line as text where YAML could make nothing else of it."""

    long_quote: range = range(0)
    """The lines of the latest quoted text, if it had several: its quote may have been left open."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level > MAX_DEPTH:  # the scanner reads far ahead of whoever counts levels
            raise ScannerError(None, None, "too deep", self.reader.get_mark())
        self.scan_to_next_token()
        if self._at_bullet():
            self.stale_possible_simple_keys()
            self.unwind_indent(self.reader.column)
            self.fetch_block_entry()
        else:
            super().fetch_more_tokens()
        if self.tokens and isinstance(self.tokens[-1], _BEFORE_A_VALUE):
            self._fetch_from_hash()

    def fetch_block_entry(self) -> None:
        super().fetch_block_entry()
        self._fetch_prose(_PROSE)

    def fetch_value(self) -> None:
        super().fetch_value()
        self._fetch_prose(_PROSE, _PROSE_WITH_COLON)

    def scan_plain(self) -> Any:
        token = super().scan_plain()
        text, at = self.reader.buffer, self.reader.pointer
        if self.reader.line == token.end_mark.line:
            goes_on = at == token.end_mark.index + 1 and _HASH_WORD.match(text, at)
        else:  # At a line's start, only a number tells it from a line that was switched off.
            is_indented = not self.flow_level and self.reader.column > self.indent >= 0
            goes_on = is_indented and _HASH_NUMBER.match(text, at)
        if goes_on and (not self.flow_level or _ENTRY_ENDS.search(self._up_to_a_comment())):
            self._scan_from_hash(token)
        return token

    def scan_plain_spaces(self, indent: Any, start_mark: Any) -> Any:
        """Takes the middle of a sentence in one step, since word by word is most of a load."""
        found = _ORDINARY_WORDS.match(self.reader.buffer, self.reader.pointer)
        if self.flow_level or not found:
            return super().scan_plain_spaces(indent, start_mark)
        self.reader.forward(len(found[0]))
        return [found[0]]

    def scan_flow_scalar(self, style: Any) -> Any:
        try:
            token = super().scan_flow_scalar(style)
        except (OverflowError, ValueError):  # a code past the end of Unicode
            raise ScannerError(None, None, "escape", self.reader.get_mark()) from None
        first, last = token.start_mark.line, token.end_mark.line
        self.long_quote = range(first, last + 1) if last > first else range(0)
        return token

    def _at_bullet(self) -> bool:
        """Whether a line starts here with what a word processor or Markdown makes of a dash."""
        text, at = self.reader.buffer, self.reader.pointer
        if self.flow_level or not _BULLET.match(text, at):
            return False
        return not text[at - self.reader.column : at].strip()

    def _fetch_prose(self, *kinds: re.Pattern[str]) -> None:
        text, at = self.reader.buffer, self.reader.pointer
        if self.flow_level or not (rest := _REST_OF_LINE.match(text, at)):
            return
        prose = rest[1].partition(" #")[0].rstrip()
        if any(kind.match(prose) for kind in kinds):
            self.reader.forward(rest.start(1) - at)
            start = self.reader.get_mark()
            self.reader.forward(len(prose))
            self.tokens.append(ScalarToken(prose, True, start, self.reader.get_mark()))
            self.allow_simple_key = False
            if text[self.reader.pointer] == " " and _HASH_WORD.match(text, self.reader.pointer + 1):
                self.reader.forward()
                self._scan_from_hash(self.tokens[-1])

    def _fetch_from_hash(self) -> None:
        """Take a value that starts with `#` as text, unless it only remarks on a key or a list."""
        text, at = self.reader.buffer, self.reader.pointer
        start = at + (text[at] == " ")
        if not _HASH_WORD.match(text, start):
            return
        if self.flow_level:
            is_text = bool(_BRACKETS_END.search(self._up_to_a_comment()))
        else:
            margin, below = self._line_below()
            is_key = isinstance(self.tokens[-1], ValueToken)
            is_nested = margin + (is_key and below.startswith("- ")) > self.indent
            if _HASH_NUMBER.match(text, start):
                is_text = not (is_nested and _STRUCTURE.match(below))
            else:
                in_an_entry = not is_key or text[at - self.reader.column : at].lstrip()[0] == "-"
                is_text = in_an_entry and not is_nested
        if is_text:
            self.reader.forward(start - at)
            self.tokens.append(ScalarToken("", True, mark := self.reader.get_mark(), mark))
            self._scan_from_hash(self.tokens[-1])

    def _scan_from_hash(self, token: ScalarToken) -> None:
        """Add the text that starts at this `#`, with any lines that continue it."""
        parts = [token.value, HASH_BREAK]
        while True:
            rest = self._up_to_a_comment()
            parts.append(re.split(r"[][{},]", rest)[0].rstrip() if self.flow_level else rest)
            self.reader.forward(len(parts[-1]))
            token.end_mark, self.allow_simple_key = self.reader.get_mark(), False
            margin, below = (0, "") if self.flow_level else self._line_below()
            if not margin > self.indent >= 0 or _STRUCTURE.match(below):
                break
            parts += self.scan_plain_spaces(self.indent + 1, token.start_mark)
            if self.reader.peek() == "#" and not _HASH_NUMBER.match(self.reader.prefix(2)):
                break
        token.value = "".join(parts)

    def _up_to_a_comment(self) -> str:
        """The rest of the line. A comment's `#` has no word after it, or two spaces before it."""
        text, at = self.reader.buffer, self.reader.pointer
        end = at + _LONGEST_IN_BRACKETS if self.flow_level else len(text)
        found = _UP_TO_A_COMMENT.match(text, at, end)
        return found[0].rstrip() if found else ""

    def _line_below(self) -> tuple[int, str]:
        """The indentation and the text of the next line that is neither blank nor a comment."""
        found = _LINE_BELOW.match(self.reader.buffer, self.reader.pointer)
        return (len(found[1]), found[2]) if found else (0, "")


_QUOTE_IT = "or put the whole text in double quotes"
_OPEN_QUOTE = ("a quote that opens here is not closed", f"Close it, {_QUOTE_IT}")
_MISALIGNED = (
    "this line does not fit with those above it",
    f"Indent it as far as its neighbours, {_QUOTE_IT}",
)
# What ruamel.yaml says; whether the fault lies where the construct began; what Memekin says.
_EXPLANATIONS = [
    ("too deep", False, TOO_DEEP),
    ("escape", False, (
        "a backslash in double quotes starts a code that does not exist",
        "Use single quotes, or write the backslash twice",
    )),
    ("quoted scalar", True, _OPEN_QUOTE),
    ("flow sequence", True, (
        "the list that `[` opens here lacks a comma or its `]`", f"Add it, {_QUOTE_IT}",
    )),
    ("flow mapping", True, (
        "the group that `{` opens here lacks a comma or its `}`", f"Add it, {_QUOTE_IT}",
    )),
    ("flow node", False, (
        "a value or a closing bracket is missing", "Check the commas and brackets up to here",
    )),
    ("simple key", True, (
        "this line is neither `key: value` nor `- entry`",
        "Add the colon or the dash; if it continues a text, put that whole text in double quotes",
    )),
    ("sequence entries", False, (
        "a list starts on the same line as its key", f"Move the `-` to the next line, {_QUOTE_IT}",
    )),
    ("cannot start any token", False, (
        "a value starts with a sign that YAML reserves", "Put the whole text in double quotes",
    )),
    ("block scalar", False, (
        "the text after `|` or `>` is not evenly indented", "Indent all its lines alike",
    )),
    ("directive", False, ("a line starts with `%`", "Remove it, or make it a comment with `#`")),
]  # fmt: skip
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_CRAMPED = re.compile(r" *(?:- )*[A-Za-z_]+(?P<sign>:(?!//)(?=\S)| *=|：)| *(?P<dash>-)[^\s-]")


def _explain(error: MarkedYAMLError, long_quote: range, text: str, path: Path) -> Fault:
    """ruamel.yaml's own text is never shown: it quotes the file, which may hold a secret."""
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        return Fault(path, line, "a merge conflict is unresolved", "Keep one of its two sides")
    said = f"{error.context} {error.problem}"
    at_start, words = next(
        ((at_start, words) for sign, at_start, words in _EXPLANATIONS if sign in said),
        (False, _MISALIGNED),
    )
    lines = text.rstrip("\n").split("\n")
    mark = error.context_mark if at_start or not error.problem_mark else error.problem_mark
    index = min(mark.line, len(lines) - 1)
    if index in long_quote:
        return Fault(path, long_quote.start + 1, *_OPEN_QUOTE)
    if words is _MISALIGNED or "simple key" in said:
        # A key that lacks its space reads as text, and the parser trips on the line after it.
        for suspect in (index, index - 1) if index else (index,):
            if slip := cramped(lines[suspect]):
                return Fault(path, suspect + 1, *slip)
        if re.search(r"""(:|-) +(["']).*\2.*\S""", lines[index][:500]):
            words = (
                "there is more after the closing quote",
                "Remove it, or use other outer quotes",
            )
    return Fault(path, index + 1, *words)


def cramped(line: str) -> tuple[str, str] | None:
    """The problem and remedy if the line reads `key:value`, `key = value` or `-entry`."""
    if not (found := _CRAMPED.match(line)):
        return None
    if found["dash"]:
        return NO_SPACE_AFTER_DASH
    return "the key is not followed by a colon and a space", "Write it as `key: value`"
