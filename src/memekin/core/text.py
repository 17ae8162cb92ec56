"""Text from outside: measured, checked, cut, and made safe to store and to show."""

import base64
import difflib
import ipaddress
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias
from urllib.parse import quote, urlsplit

from memekin.core.errors import MemekinError

Span: TypeAlias = tuple[int, int]
_SENTENCE_END = re.compile(
    r"""(?P<inside>```.*?```|^[^\w\n]{0,4}\d{1,2}\. """
    r"""|\[[^\[\]\n]{0,200}\]\(|\b(?:e\.g|i\.e|vs)\. )"""
    r"""|[.!?…]["”'’»)*_~]{0,4} +|[。！？]+[」』”）]{0,2}|\n\s*""",
    re.DOTALL | re.MULTILINE,
)
_LEADS_ON = re.compile(r"[:：👇⬇↓][\W_]*\Z")
_ITEM = re.compile(r"[-*•] |\d{1,2}[.)] ")
LONGEST_MESSAGE = 8_000
"""In characters: about twice what Discord or Telegram lets anybody send."""
LONGEST_NAME = 32
_MAX_SHOWN = 40
# Tokens and keys are long unbroken runs; a password in an address follows a colon or an `=`.
_MAYBE_SECRET = re.compile(r"(?<=[:=]).+|(?=[\w.+/-]*\d)[\w.+/-]{16,}|[^\W_]{24,}", re.DOTALL)
_QUOTATION = r"(?ms)```.*?```|`[^`\n]*`|^>[^\n]*|\"[^\"\n]*\"|“[^”\n]{0,500}”|https?://\S+"
_SECRET_SHAPES = re.compile(
    r"""(?<!\d)\d{5,}:[\w-]{20,}                        # a Telegram token
    | (?<![\w-])[\w-]{20,}\.[\w-]{6}\.[\w-]{20,}        # a Discord token
    | (?<=/webhooks/)\d+/[\w.-]+                        # a Discord webhook's token
    | \bsk-[\w-]{16,}                                   # a model provider's key
    | \bmk_[\w-]{40,}                                   # a key of the API
    | (?<=://)[^/\s:@]+:[^/\s]+(?=@)                    # a password in a URL""",
    re.VERBOSE,
)


def without_sentences(text: str, pointers: Sequence[Span], phrases: Sequence[Span] = ()) -> str:
    """Less the sentences that hold these, and those that only led up to them.

    A pointer is a link or an address. One that stands alone belongs to the sentence before it.
    """
    ends = (end.end() for end in _SENTENCE_END.finditer(text) if not end["inside"])
    edges = sorted({0, *ends, len(text)})
    spans, signs = [*pairwise(edges)], [*text]
    gone = {
        number
        for start, end in (*phrases, *pointers)
        for number in range(bisect_right(edges, start) - 1, bisect_left(edges, end))
    }
    for start, end in pointers:
        signs[start:end] = "\0" * (end - start)
    rests = ["".join(signs[start:end]) for start, end in spans]
    is_bare = ["\0" in rest and not any(map(str.isalpha, rest)) for rest in rests]
    list_goes_on = False
    for number in reversed(range(1, len(spans))):
        is_item, before = bool(_ITEM.match(rests[number])), rests[number - 1]
        list_goes_on = is_item and (list_goes_on or number not in gone)
        leads_up = _LEADS_ON.search(before[-12:]) or (is_bare[number] and not _ITEM.match(before))
        if number in gone and leads_up and not list_goes_on:
            gone.add(number - 1)
    return without(text, (_keeping_the_break(text, *spans[number]) for number in gone))


def without(text: str, spans: Iterable[Span]) -> str:
    """With the spans, which may overlap, cut out. What stood around one is never joined."""
    pieces, at = [], 0
    for start, end in sorted(spans):
        pieces.append(text[at:start])
        at = max(at, end)
    kept: list[str] = []
    for piece in filter(None, (piece.strip(" ") for piece in [*pieces, text[at:]])):
        closes = re.match(r"\n|[.,!?;:)]+(?:\s|$)", piece)
        kept.append(piece if not kept or closes or kept[-1].endswith("\n") else f" {piece}")
    return "".join(kept).strip()


def _keeping_the_break(text: str, start: int, end: int) -> Span:
    shares_its_line = start > 0 and text[start - 1] != "\n"
    line_break = text.find("\n", start + len(text[start:end].rstrip()), end)
    return start, line_break if shares_its_line and line_break >= 0 else end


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


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{in_base64(data)}"


def translatable(line: str) -> str:
    """Mark a fixed line that is defined in one place, and given to `tr` in another."""
    return line


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def cut(text: str, most: int) -> str:
    """With `…` in place of all but the first `most` characters."""
    return text if len(text) <= most else f"{text[:most]}…"


def well_formed(text: str) -> str:
    """Replace halves of surrogate pairs, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Others' words must not move the cursor or recolour the owner's terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def redacted(text: str, secrets: Iterable[str] = (), mark: str = "[secret]") -> str:
    """With `mark` for each of `secrets`, in any case or as in a URL, and for all that looks like
    a token, a key or a password."""
    forms = {form for secret in secrets if secret for form in (secret, quote(secret))}
    if forms:
        longest_first = sorted(forms, key=len, reverse=True)
        text = re.sub(f"(?i){'|'.join(map(re.escape, longest_first))}", mark, text)
    return _SECRET_SHAPES.sub(mark, text)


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


def plain_name(name: str, otherwise: str = "that member") -> str:
    """A member's name with nothing in it that a platform would format, link or ping."""
    kept = (
        char
        if char in "'-" or unicodedata.category(char).startswith(("L", "M", "N", "So"))
        else " "
        for char in name
    )
    return " ".join("".join(kept).split())[:LONGEST_NAME].strip(" -") or otherwise


def shown(text: str) -> str:
    """The owner's words for a fault: short, on one line, and without what may be a secret."""
    safe = " ".join(_MAYBE_SECRET.sub("…", text[: _MAX_SHOWN * 2]).split())
    safe = "".join(sign for sign in safe if sign.isprintable() or sign == "\u200d")
    return f"`{cut(safe, _MAX_SHOWN)}`"


def closest(text: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The choice that `text` is probably a misspelling of."""
    by_fold = {folded_key(choice): choice for choice in choices}
    matches = difflib.get_close_matches(folded_key(text[:100]), by_fold, n=1, cutoff=cutoff)
    if not matches:  # two swapped letters leave too little of a short word in place
        matches = [fold for fold in by_fold if sorted(fold) == sorted(folded_key(text[:100]))]
    return by_fold[matches[0]] if matches else None


def did_you_mean(text: str, choices: Iterable[str], cutoff: float = 0.7) -> str:
    """A clause to end a problem with, or nothing."""
    match = closest(text, choices, cutoff)
    return f" (did you mean `{match}`?)" if match else ""


def folded_key(key: str) -> str:
    if key.isascii() and key.isalnum():
        return key.lower()
    return re.sub(r"[\s_\-\u200b]", "", unicodedata.normalize("NFKC", key).casefold())


def listed(choices: Iterable[str]) -> str:
    return ", ".join(f"`{choice}`" for choice in choices)
