"""Other tools' lorebooks, such as a card's `character_book`, to our `lorebook` and back."""

import re
from collections.abc import Mapping
from typing import Any

from memekin.characters.formats.imported import CharacterImportReport, ImportedCharacter
from memekin.characters.formats.parsing import (
    CaseInsensitiveFields,
    digest,
    flag,
    items,
    number,
    parse,
    text,
    texts,
)
from memekin.characters.lorebook import Lorebook, LoreEntry, is_pattern
from memekin.config.fields import keys_of, ranges_of

_RANGES = ranges_of(Lorebook) | ranges_of(LoreEntry)
_LOGIC = ("any", "notAll", "notAny", "all")
"""In the order of SillyTavern's `selectiveLogic`."""
_KEY = re.compile(r"\s*(/(?:[^/\\]|\\.){1,500}+/[a-z]*(?=\s*(?:,|$))|[^,]+)")


def read_book(imported: ImportedCharacter, theirs: str, value: Any) -> dict[str, Any]:
    """Gives what we have no use for, with each entry's part under the digest of its content."""
    if isinstance(value, str) and (content := imported.fetch(value)):
        tree = parse(content, imported.source.path, whole_file=False)
        value = book_in(imported.scrubber.tree(tree))
    ours, unused = converted(value, imported.report)
    if ours:
        imported.data["lorebook"] = ours
        imported.note(theirs, "lorebook")
    return unused


def book_in(tree: Any) -> Any:
    """Without what a tool or a card wraps around it."""
    for key in ("data", "character_book", "lorebook"):
        fields = CaseInsensitiveFields(tree)
        if fields.peek("entries") is None:
            tree = fields.peek(key) or tree
    return tree


def converted(value: Any, report: CharacterImportReport) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data of our `lorebook`, which is empty with no entries, and the rest."""
    book = CaseInsensitiveFields(value)
    listed = book.take("entries") if isinstance(value, dict) else value
    entries, unused = [], {}
    for each in items(list(listed.values()) if isinstance(listed, dict) else listed):
        fields = CaseInsensitiveFields(each)
        if entry := _entry(fields):
            if not (entry.keys() & {"keys", "constant"} or "@@activate" in entry["content"]):
                entry["enabled"] = False
                report.changed.append("lorebook entries with no keys are switched off")
            entries.append(entry)
            unused[digest(entry["content"])] = _filled(fields.rest())
        else:
            report.dropped.append("lorebook entries with no content")
    ours = {}
    if entries:
        settings = {
            "scanDepth": _within(book.take("scan_depth"), "scanDepth"),
            "tokenBudget": _within(book.take("token_budget"), "tokenBudget"),
            "recursive": flag(book.take("recursive_scanning", "recursive")) or None,
        }
        ours = _filled(settings) | {"entries": entries}
    return ours, _filled(book.rest() | {"entries": _filled(unused)})


def write_book(book: Mapping[str, Any], unused: Any) -> dict[str, Any]:
    others = CaseInsensitiveFields(unused)
    by_digest = CaseInsensitiveFields(others.take("entries"))
    entries = [
        _card_entry(entry, CaseInsensitiveFields(by_digest.peek(digest(entry["content"]))))
        for entry in book["entries"]
    ]
    settings = {
        "scan_depth": book.get("scanDepth"),
        "token_budget": book.get("tokenBudget"),
        "recursive_scanning": book.get("recursive", False),
    }
    return {"extensions": {}} | others.rest() | _filled(settings) | {"entries": entries}


def _entry(fields: CaseInsensitiveFields) -> dict[str, Any] | None:
    """`use_regex` is ignored, as SillyTavern sets it everywhere: a pattern is a `/key/`."""
    fields.take("use_regex")
    extensions = CaseInsensitiveFields(fields.peek("extensions"))

    def either(*keys: str) -> Any:
        own = fields.take(*keys)
        return extensions.take(*keys) if own is None else own

    also = _keys(fields.take("secondary_keys", "keysecondary", "secondkey"))
    also = also if flag(fields.take("selective")) else _keys(fields.take("alsoKeys"))
    logic = _LOGIC[int(number(either("selectiveLogic")) or 0) % len(_LOGIC)]
    chance = _within(either("probability"), "probability")
    entry = {
        "keys": _keys(fields.take("keys", "key", "keywords")),
        "content": text(fields.take("content", "entry", "text")),
        "name": text(fields.take("name") or fields.take("comment", "displayName")),
        "enabled": flag(fields.take("enabled"), True) and not flag(fields.take("disable")),
        "order": _within(fields.take("insertion_order", "order", "insertorder"), "order"),
        "priority": _within(fields.take("priority"), "priority"),
        "constant": flag(fields.take("constant", "forceActivation", "alwaysActive")),
        "caseSensitive": flag(either("case_sensitive")),
        "alsoKeys": also,
        "logic": (ours if (ours := fields.take("logic")) in _LOGIC else logic) if also else None,
        "excludeKeys": _keys(fields.take("excludeKeys")),
        "probability": chance if flag(either("useProbability"), True) else None,
        "scanDepth": _within(either("scan_depth"), "scanDepth"),
    }
    if not entry["content"]:
        return None
    usual = keys_of(LoreEntry)
    return {key: value for key, value in _filled(entry).items() if value != usual[key].default}


def _card_entry(entry: Mapping[str, Any], unused: CaseInsensitiveFields) -> dict[str, Any]:
    extensions = CaseInsensitiveFields(unused.take("extensions"))
    said = _filled(
        {
            "selectiveLogic": _LOGIC.index(entry["logic"]) if "logic" in entry else None,
            "probability": entry.get("probability"),
            "useProbability": "probability" in entry or None,
            "scan_depth": entry.get("scanDepth"),
        }
    )
    stale = {"selectiveLogic": 0, "probability": 100, "scan_depth": None}
    said = {key: stale[key] for key in stale if key in extensions.rest()} | said
    excluded = ",".join(entry.get("excludeKeys", ()))
    card = {
        "keys": entry.get("keys", []),
        "content": (f"@@exclude_keys {excluded}\n" if excluded else "") + entry["content"],
        "enabled": entry.get("enabled", True),
        "insertion_order": entry.get("order", 100),
        "constant": entry.get("constant", False),
        "case_sensitive": entry.get("caseSensitive", False),
        "selective": bool(entry.get("alsoKeys")),
        "secondary_keys": entry.get("alsoKeys", []),
        "use_regex": any(map(is_pattern, entry.get("keys", ()))),
        "extensions": extensions.rest() | said,
    }
    named = _filled({"name": entry.get("name"), "priority": entry.get("priority")})
    return _filled({"comment": entry.get("name")}) | unused.rest() | card | named


def _keys(value: Any) -> list[str]:
    return texts(_KEY.findall(value.strip()) if isinstance(value, str) else value)


def _within(value: Any, key: str) -> float | None:
    if (found := number(value)) is None:
        return None
    allowed = _RANGES[key]
    return min(max(round(found) if allowed.whole else found, allowed.low), allowed.high)


def _filled(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value not in (None, "", [], {})}
