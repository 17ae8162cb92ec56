"""Read a text file however an editor saved it."""

import codecs
import os
import re
import stat
from pathlib import Path

from memekin.core.errors import Fault, FileFaults

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_WIDE_STARTS = [
    (re.compile(rb"\xff\xfe\0\0|[^\0]\0\0\0"), "utf-32-le"),
    (re.compile(rb"\0\0\xfe\xff|\0\0\0[^\0]"), "utf-32-be"),
    (re.compile(rb"\xff\xfe|[^\0]\0"), "utf-16-le"),
    (re.compile(rb"\xfe\xff|\0[^\0]"), "utf-16-be"),
]
# Western text has an accent here and there. Whole words of high bytes are another script.
_HIGH_BYTES = re.compile(rb"[\x80-\x9f\xa1-\xff]{4,}")
_SAVE_AS_UTF8 = "Save it as plain text in UTF-8"


def refusal(path: Path, line: int | None, problem: str, remedy: str) -> FileFaults:
    """The error for a fault past which a file cannot be read."""
    return FileFaults([Fault(path, line, problem, remedy)])


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, as `decode` gives it. Raises `FileFaults`."""
    return decode(read_bytes(path, max_bytes), path)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """An ordinary file's bytes, never waiting on a pipe or a device. Raises `FileFaults`."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise refusal(path, None, f"this is {kind}, not a file", "Put a file in its place")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:
        raise FileFaults([unreadable(path, error)]) from None
    if len(data) > max_bytes:
        problem = f"the file is larger than the limit of {max_bytes // 1024:,} KB"
        raise refusal(path, None, problem, "Make it smaller")
    return data


def unreadable(path: Path, error: OSError | ValueError) -> Fault:
    """Why the system would not open a file or a folder."""
    if isinstance(error, PermissionError):
        return Fault(path, None, "Memekin has no permission to read this", "Let its user read it")
    if not isinstance(error, FileNotFoundError):
        reason = getattr(error, "strerror", None) or "not a valid path"
        return Fault(path, None, f"this cannot be read ({reason.lower()})", "Check the path")
    if os.path.lexists(path):
        return Fault(path, None, "this is a link to nothing", "Repair the link or remove it")
    return Fault(path, None, "this does not exist", "Check the path")


def decode(data: bytes, path: Path) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252, with `\\n` line ends and no byte-order mark.

    Raises `FileFaults`, naming `path`, for anything else.
    """
    encoding = next((name for start, name in _WIDE_STARTS if start.match(data)), None)
    try:
        text = data.decode(encoding) if encoding else _decode_narrow(data, path)
    except UnicodeDecodeError:
        raise refusal(path, None, "the file is not text, or is cut short", _SAVE_AS_UTF8) from None
    text = re.sub(r"\r\r?\n|\r", "\n", text)
    # Marks turn up inside files that were joined, and Ctrl-Z ends what `copy` joined on Windows.
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    if "\0" in text:
        raise refusal(path, None, "the file is not text", _SAVE_AS_UTF8)
    if text.startswith("{\\rtf"):
        raise refusal(path, 1, "the file was saved as rich text", _SAVE_AS_UTF8)
    return text


def _decode_narrow(data: bytes, path: Path) -> str:
    """Each line is decoded alone, since a file that two editors touched can hold both encodings."""
    lines = []
    for number, line in enumerate(data.rstrip(b"\0").splitlines(keepends=True), start=1):
        if b"\0" in line:
            problem = "the file is not text, or changes its encoding here"
            raise refusal(path, number, problem, _SAVE_AS_UTF8)
        text = _decode_line(line.removeprefix(codecs.BOM_UTF8))
        if text is None:
            problem = "the text is in an encoding other than UTF-8, UTF-16, UTF-32 or Windows-1252"
            raise refusal(path, number, problem, _SAVE_AS_UTF8)
        lines.append(text)
    return "".join(lines)


def _decode_line(line: bytes) -> str | None:
    western = all(len(set(run)) < 3 for run in _HIGH_BYTES.findall(line))
    for encoding in ("utf-8", "cp1252") if western else ("utf-8",):
        try:
            return line.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None
