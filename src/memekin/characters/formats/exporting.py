"""Write a character as Eliza JSON, or as a V3 card in a PNG.

A card is written as V3 in `ccv3` and as V2 in `chara`. What a format has no field for travels in
`settings.memekin` or `extensions.memekin`. On import, a field that another tool edited since wins.
"""

import base64
import io
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memekin.characters.character import USUAL_TALKATIVENESS, Character
from memekin.characters.data import data_of
from memekin.characters.formats import containers, importing
from memekin.characters.formats.attachments import (
    MAX_FILES,
    MAX_TOTAL,
    as_png,
    documents_in,
    is_binary,
)
from memekin.characters.formats.books import write_book
from memekin.characters.formats.containers import OpenedFile
from memekin.characters.formats.imported import flattened
from memekin.characters.formats.importing import eliza_extras
from memekin.characters.formats.parsing import CaseInsensitiveFields, digest, text, texts, words
from memekin.characters.formats.persona import CHARACTER, HEADINGS
from memekin.characters.formats.scrubbing import SecretScrubber
from memekin.characters.picture import MAX_BYTES
from memekin.config.sources import Source
from memekin.core.errors import FileFaults
from memekin.core.text import data_url, shown
from memekin.core.textfile import decode, read_bytes, refusal

_V3_ONLY = (
    *("assets", "nickname", "group_only_greetings", "creator_notes_multilingual", "source"),
    *("creation_date", "modification_date"),
)


def _eliza_fields(data: Mapping[str, Any]) -> dict[str, Any]:
    """Only the root keys of the strict 1.x schema, which has no `lore`."""
    name = data["name"]

    def named(line: str, user: str = "the user") -> str:
        """Eliza knows neither macro, and has names for people in its examples alone."""
        line = re.sub(r"(?i)\{\{char\}\}", lambda _: name, line)
        return re.sub(r"(?i)\{\{user\}\}", user, line)

    def each(key: str) -> list[str]:
        return list(map(named, data.get(key, ())))

    def turn(speaker: str, said: str) -> dict[str, Any]:
        who = name if speaker == CHARACTER else "{{name1}}"
        return {"name": who, "content": {"text": named(said, "{{name1}}")}}

    return {
        "name": name,
        **eliza_extras(CaseInsensitiveFields(data.get("extras.eliza"))),
        **({"system": named(data["system"])} if "system" in data else {}),
        "bio": each("bio") + each("lore"),
        "messageExamples": [
            [turn(*pair) for line in lines for pair in line.items()]
            for lines in data.get("messageExamples", ())
        ],
        **{key: each(key) for key in ("postExamples", "topics", "adjectives")},
        "knowledge": [
            source.get("text") or {"path": source["path"], "shared": False}
            for source in data.get("knowledge", ())
        ],
        "style": {key: each(f"style.{key}") for key in ("all", "chat", "post")},
        "settings": {},
    }


def _card_fields(data: Mapping[str, Any]) -> dict[str, Any]:
    extras = CaseInsensitiveFields(data.get("extras.card"))
    extensions = dict(found) if isinstance(found := extras.take("extensions"), dict) else {}
    depth_prompt = text(
        CaseInsensitiveFields(CaseInsensitiveFields(extensions).take("depth_prompt")).take("prompt")
    )
    if "talkativeness" in data or "talkativeness" in extensions:
        extensions["talkativeness"] = str(data.get("talkativeness", USUAL_TALKATIVENESS))
    first, *others = data.get("greetings") or [""]
    nickname, unused = text(extras.take("nickname")), extras.take("character_book")
    notes = {
        key: text(extras.take(key)) for key in ("creator_notes", "creator", "character_version")
    }
    fields = {
        "name": data["name"],
        "description": _description(data),
        "personality": ", ".join(data.get("adjectives", ())),
        "scenario": data.get("scenario", ""),
        "first_mes": first,
        "mes_example": "\n".join(map(_dialogue, data.get("messageExamples", ()))),
        "system_prompt": data.get("system", ""),
        "post_history_instructions": data.get("instructions", "")
        .removesuffix(depth_prompt)
        .strip(),
        "alternate_greetings": others,
        "group_only_greetings": texts(extras.take("group_only_greetings")),
        "tags": words(extras.take("tags")),
        **notes,
        "extensions": extensions,
    }
    if nickname in data.get("aliases", ()):
        fields["nickname"] = nickname
    if data.get("lorebook", {}).get("entries"):
        fields["character_book"] = write_book(data["lorebook"], unused)
    return fields | {key: value for key, value in extras.rest().items() if key not in fields}


def _description(data: Mapping[str, Any]) -> str:
    sections = [[heading, *data[key]] for key, heading in HEADINGS.items() if key in data]
    return "\n\n".join("\n".join(lines) for lines in [data.get("bio", []), *sections] if lines)


def _dialogue(lines: list[dict[str, str]]) -> str:
    turns = (pair for line in lines for pair in line.items())
    said = (f"{who if who == CHARACTER else '{{user}}'}: {words}" for who, words in turns)
    return "\n".join(["<START>", *said])


@dataclass(slots=True)
class ExportedCharacter:
    """A character's data and files, ready to travel."""

    id: str
    data: dict[str, Any]
    picture: bytes | None
    assets: list[dict[str, str]]
    documents: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the owner should know before sharing it."""


def pack(character: Character) -> ExportedCharacter:
    """Raises `FileFaults` if a picture has gone."""
    data = data_of(character)
    for key in ("picture", "moodPictures", "knowledge"):
        data.pop(key, None)
    assets = [
        {
            "type": "emotion",
            "uri": data_url(_picture(path), "image/png"),
            "name": mood,
            "ext": "png",
        }
        for mood, path in character.mood_pictures
    ]
    picture = _picture(character.picture) if character.picture else None
    exported = ExportedCharacter(character.id, data, picture, assets)
    scrubber = SecretScrubber(data)
    sources = [each for source in character.knowledge for each in _sent(source, exported, scrubber)]
    exported.data = flattened(scrubber.tree(data | ({"knowledge": sources} if sources else {})))
    if exported.documents:
        exported.notes.append(f"Knowledge documents that are included: {len(exported.documents)}.")
    if character.posts:
        exported.notes.append("Its schedules are included, with the ids of the chats they post to.")
    if scrubber.count:
        exported.notes.append(f"Left out for looking like secrets: {scrubber.count}.")
    return exported


def as_eliza(exported: ExportedCharacter) -> bytes:
    tree = _eliza_fields(exported.data)
    if exported.picture:
        tree["settings"]["avatar"] = data_url(exported.picture, "image/png")
    lore = tree["bio"][len(exported.data.get("bio", ())) :]
    more = {"assets": exported.assets, "lore": list(map(digest, lore))}
    _add_block(exported, tree, tree["settings"], more)
    return json.dumps(tree, ensure_ascii=False, indent=2).encode() + b"\n"


def as_card(exported: ExportedCharacter) -> bytes:
    picture = exported.picture or _plain_picture(exported.data["name"])
    data = _card_fields(exported.data)
    v3 = {"spec": "chara_card_v3", "spec_version": "3.0", "data": data}
    _add_block(
        exported, v3, data["extensions"], {} if exported.picture else {"blank": digest(picture)}
    )
    icon = {"type": "icon", "uri": "ccdefault:", "name": "main", "ext": "png"}
    data["assets"] = [icon, *exported.assets]
    older = {key: value for key, value in data.items() if key not in _V3_ONLY}
    v2 = {"spec": "chara_card_v2", "spec_version": "2.0", "data": older}
    chunks = [
        (keyword, base64.b64encode(json.dumps(card, ensure_ascii=False).encode()))
        for keyword, card in (("chara", v2), ("ccv3", v3))
    ]
    return containers.rebuilt_png(picture, Path(), chunks)


def _add_block(
    exported: ExportedCharacter, tree: dict[str, Any], holder: dict[str, Any], more: dict[str, Any]
) -> None:
    """Import the visible fields, and carry whatever that does not give back."""
    block = {"version": 1, "id": exported.id, "files": exported.documents, **more}
    holder[importing.BLOCK_KEY] = block = {key: value for key, value in block.items() if value}
    container = "PNG" if "spec" in tree else ""
    visible = importing.read(OpenedFile(Path(exported.id), tree, container)).data
    block["fields"] = importing.differences(exported.data, visible)


def _sent(
    source: Source, exported: ExportedCharacter, scrubber: SecretScrubber
) -> list[dict[str, Any]]:
    rating: dict[str, Any] = {"date": source.date.isoformat()} if source.date else {}
    if source.kind == "feed":
        exported.notes.append("A feed is left out, since its address may hold a secret.")
        return []
    if source.kind == "text":
        return [
            {"text": source.value} | rating | ({"trust": source.trust} if source.trust < 1 else {})
        ]
    top = Path(source.value)
    names = [_document(path, source, exported, scrubber) for path in documents_in(top)]
    if not names or not all(names):
        exported.notes.append(f"Not all of the knowledge {shown(top.name)} could be included.")
    return [{"path": name, "trust": source.trust} | rating for name in names if name]


def _document(
    path: Path, source: Source, exported: ExportedCharacter, scrubber: SecretScrubber
) -> str | None:
    real = Path(os.path.realpath(path))
    folder = source.within or real.parent
    if not real.is_relative_to(folder) or len(exported.documents) >= MAX_FILES:
        return None
    if any(part.startswith(".") for part in real.relative_to(folder).parts):
        return None
    room = MAX_TOTAL - sum(len(each["uri"]) for each in exported.documents)
    try:
        content = read_bytes(real, max(room, 0))
        if not is_binary(real, content):
            content = scrubber.text(decode(content, real)).encode()
    except FileFaults:
        return None
    name = re.sub(r"[^\w./-]+", "-", real.relative_to(folder).as_posix())
    exported.documents.append({"path": name, "uri": data_url(content, "application/octet-stream")})
    return name


def _picture(path: Path) -> bytes:
    if not (picture := as_png(read_bytes(path, MAX_BYTES), path)):
        raise refusal(path, None, "the picture is damaged", "Save it again as a PNG")
    return picture


def _plain_picture(name: str) -> bytes:
    """A silhouette, in a hue that the name decides."""
    from PIL import Image, ImageDraw

    hue = int(digest(name), 16) % 360
    picture = Image.new("RGB", (400, 600), f"hsl({hue}, 40%, 35%)")
    for box in ((120, 150, 280, 310), (40, 340, 360, 860)):
        ImageDraw.Draw(picture).ellipse(box, fill=f"hsl({hue}, 40%, 75%)")
    picture.save(buffer := io.BytesIO(), "PNG")
    return containers.rebuilt_png(buffer.getvalue(), Path())
