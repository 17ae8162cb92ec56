"""A message's words, with the styles that change their meaning spelt as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from memekin.core.text import well_formed
from memekin.platforms.common import quoted
from memekin.platforms.telegram.client import Json

QUOTATIONS = ("blockquote", "expandable_blockquote", "pullquote")
_MARKS = {"spoiler": "||", "strikethrough": "~~", "code": "`", "pre": "```"}
_RICH_MEDIA = {
    "photo": "[a picture]",
    "animation": "[a GIF]",
    "video": "[a video, which cannot be played here]",
    "audio": "[an audio file, which cannot be played here]",
    "voice_note": "[a voice message, which cannot be played here]",
    "location": "[a map]",
}


def raw_words(message: Json) -> str:
    return well_formed(str(message.get("text") or message.get("caption") or ""))


def entities_of(message: Json) -> list[Json]:
    entities = message.get("entities") or message.get("caption_entities") or ()
    return sorted(entities, key=lambda entity: (entity["offset"], -entity["length"]))


def bounds_of(text: str, entity: Json) -> tuple[int, int]:
    """An entity's ends as indexes. Telegram measures in UTF-16 units."""
    units, offset = text.encode("utf-16-le", "surrogatepass"), entity["offset"]
    start, end = (
        len(units[: 2 * at].decode("utf-16-le", "surrogatepass"))
        for at in (offset, offset + entity["length"])
    )
    return start, end


def words_of(message: Json, *, styled: bool = True) -> str:
    """Its text, caption or rich text."""
    if rich := message.get("rich_message"):
        return well_formed(_blocks(rich["blocks"]))
    return _spelt(raw_words(message), entities_of(message), styled)


def field(holder: Json, name: str) -> str:
    """A text that has its entities beside it, such as a poll's question."""
    return words_of({"text": holder.get(name), "entities": holder.get(f"{name}_entities")})


def nodes_in(rich: Any) -> Iterator[Json]:
    """Every object in a rich message, at any depth, in order."""
    if isinstance(rich, dict):
        yield rich
        rich = [*rich.values()]
    if isinstance(rich, list):
        for each in rich:
            yield from nodes_in(each)


def _spelt(text: str, entities: list[Json], styled: bool) -> str:
    added: defaultdict[int, str] = defaultdict(str)
    closed: defaultdict[int, str] = defaultdict(str)
    for entity in entities:
        kind, (start, end) = entity["type"], bounds_of(text, entity)
        before = after = ""
        if kind == "text_mention":
            before = "@"
        elif kind == "text_link":
            after = _address(text[start:end], entity["url"])
        elif styled and kind in QUOTATIONS:
            before = "> " if text[start - 1 : start] in ("", "\n") else "\n> "
            after = "" if "\n" in text[end - 1 : end + 1] or end == len(text) else "\n"
            for line_break in re.finditer(r"\n(?!\Z)", text[start:end]):
                closed[start + line_break.end()] += "> "
        elif styled and kind in _MARKS:
            is_block = kind == "code" and "\n" in text[start:end]
            before = after = _MARKS["pre" if is_block else kind]
        added[start] += before
        closed[end] = after + closed[end]
    if not entities:
        return text
    return "".join(closed[at] + added[at] + sign for at, sign in enumerate([*text, ""]))


def _address(label: str, url: str) -> str:
    return "" if label.rstrip("/") == url.rstrip("/") else well_formed(f" ({url})")


def _blocks(blocks: list[Json]) -> str:
    return "\n".join(filter(None, map(_block, blocks)))


def _block(block: Json) -> str:
    """By the fields that it has, so that a new kind of block still gives its words."""
    lines = [note for name, note in _RICH_MEDIA.items() if name in block]
    lines += [_inline(block.get(name)) for name in ("summary", "text", "expression")]
    lines += map(_item, block.get("items", ()))
    lines += (" | ".join(map(_inline, row)) for row in block.get("cells", ()))
    lines.append(_blocks(block.get("blocks", [])))
    lines += [_inline(block.get(name)) for name in ("caption", "credit")]
    text, kind = "\n".join(filter(None, lines)), block.get("type")
    if kind == "pre":
        return f"```\n{text}\n```"
    if kind in QUOTATIONS:
        return quoted(text)
    return text or ("" if kind in ("divider", "anchor") else "[a part that cannot be read here]")


def _item(item: Json) -> str:
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    text = _blocks(item["blocks"])
    gap = "\n" if text.startswith(">") else " "
    return f"{item.get('label') or '-'} {box}".rstrip() + gap + text


def _inline(rich: Any) -> str:
    if not isinstance(rich, dict):
        return "".join(map(_inline, rich)) if isinstance(rich, list) else str(rich or "")
    text = _inline(rich.get("text") or rich.get("alternative_text") or rich.get("expression"))
    if rich.get("type") == "text_mention":
        return f"@{text}"
    if target := rich.get("url") or rich.get("email_address"):
        return text + _address(text, target)
    if credit := _inline(rich.get("credit")):
        return f"{text} ({credit})"
    mark = _MARKS.get(rich.get("type", ""), "")
    return f"{mark}{text}{mark}"
