"""The visible fields of the two formats that we export, from our flattened data."""

import re
from collections.abc import Mapping
from typing import Any

from memekin.characters.formats.books import write_book
from memekin.characters.formats.dialogue import CHARACTER
from memekin.characters.formats.persona import HEADINGS
from memekin.characters.formats.settings import eliza_extras
from memekin.characters.formats.values import Fields, text, texts, words
from memekin.characters.tuning import USUAL_TALKATIVENESS


def eliza(data: Mapping[str, Any]) -> dict[str, Any]:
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
        **eliza_extras(Fields(data.get("extras.eliza"))),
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


def card(data: Mapping[str, Any]) -> dict[str, Any]:
    extras = Fields(data.get("extras.card"))
    extensions = dict(found) if isinstance(found := extras.take("extensions"), dict) else {}
    depth_prompt = text(Fields(Fields(extensions).take("depth_prompt")).take("prompt"))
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
