"""Taking off the JSON or the quotation marks that a model put round its whole reply."""

import json
import re

_TEXT_KEYS = ("text", "reply", "response", "answer", "message", "content")
_FENCED = re.compile(r"```(?:json)?\s*+([\[{].*?)(?:```)?", re.DOTALL | re.IGNORECASE)
_BROKEN_JSON = re.compile(
    rf"""\{{(?:\s*+"\w++":\s*+"[^"]*+",)*?\s*+(["']?)(?:{"|".join(_TEXT_KEYS)})\1\s*+:\s*+"""
    r"""(?P<quote>["'])(?P<text>(?:\\u[0-9a-f]{4}|\\[^u]|(?!(?P=quote)\s*+(?:[,}]|$))[^\\])*+)"""
    r"""(?P<closed>(?P=quote))?""",
    re.IGNORECASE,
)
_QUOTES = {'"': '"', "“": "”", "„": "“", "«": "»", "「": "」", "'": "'", "‘": "’"}
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")


def unwrap_json(text: str, speaker: str) -> tuple[str, bool]:
    """The text inside a wrapper such as `{"text": "gm"}`, and whether it was seen to end.

    JSON with no such key may be what was asked for, and stays.
    """
    fenced = _FENCED.fullmatch(text)
    source = fenced[1] if fenced else text
    if not source.startswith(("{", "[")) or (fenced and "```" in source):
        return text, False
    try:
        inside = _text_in(json.loads(source, strict=False), (*_TEXT_KEYS, speaker.lower()))
    except (ValueError, RecursionError):
        if broken := _BROKEN_JSON.match(source):
            return _unescape(broken["text"]), bool(broken["closed"])
        return text, False
    return (text, False) if inside is None else (inside, True)


def _text_in(value: object, keys: tuple[str, ...]) -> str | None:
    match value:
        case [dict(only)]:
            return _text_in(only, keys)
        case dict():
            fields = {key.lower(): field for key, field in value.items()}
            found = [fields[key] for key in keys if key in fields]
            for field in found:
                if inside := field if isinstance(field, str) else _text_in(field, keys):
                    return inside
            if (found or not fields) and all(field in (None, "") for field in found):
                return ""
    return None


def _unescape(text: str) -> str:
    def plain(escapes: re.Match[str]) -> str:
        return escapes[1] or str(json.loads(f'"{escapes[0]}"'))

    return re.sub(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt])+|\\(.)", plain, text)


def unwrap_quotes(text: str, truncated: bool) -> str:
    """Without marks that enclose all of it. `"a" or "b"` is not one quotation, and stays."""
    opening = text[:1]
    if not (closing := _QUOTES.get(opening)):
        return text
    closed = text.endswith(closing)
    inside = text[1:-1] if closed else text[1:]
    escaped = opening == '"' and '\\"' in inside
    bare = _APOSTROPHE.sub("", inside.replace('\\"', ""))
    if opening in bare or closing in bare or not (closed or truncated):
        return text
    return _unescape(inside) if escaped else inside
