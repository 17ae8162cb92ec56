"""Text from outside: measured, checked, and made safe to store and to show."""

import re
import unicodedata
from urllib.parse import urlsplit

from memekin.core.errors import MemekinError

LONGEST_MESSAGE = 8_000
"""In characters: about twice what Discord or Telegram lets anybody send."""
LONGEST_NAME = 32

_QUOTATION = r"(?ms)```.*?```|`[^`\n]*`|^>[^\n]*|\"[^\"\n]*\"|“[^”\n]{0,500}”|https?://\S+"


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in ("http", "https") and host and parts.port != 0
    except ValueError:
        return False
    return bool(usable) and " " not in url and url.isprintable()


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def well_formed(text: str) -> str:
    """Replace halves of surrogate pairs, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Others' words must not move the cursor or recolour the owner's terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def without_quotations(text: str) -> str:
    """With code, quotes and links, which are not the writer's own speech, each as one sign."""
    return re.sub(_QUOTATION, " ¤ ", text)


def checked_message(text: str) -> str:
    if len(text) > LONGEST_MESSAGE:
        raise MemekinError(
            f"That message is over the limit of {LONGEST_MESSAGE:,} characters. "
            "Send it in shorter pieces."
        )
    return well_formed(text)


def plain_name(name: str) -> str:
    """A member's name with nothing in it that a platform would format, link or ping."""
    kept = (
        char
        if char in "'-" or unicodedata.category(char).startswith(("L", "M", "N", "So"))
        else " "
        for char in name
    )
    return " ".join("".join(kept).split())[:LONGEST_NAME].strip(" -") or "that member"
