"""Who the character is and how it talks. Formats get mixed, so every file is read for all keys."""

import re
from typing import Any

from memekin.characters.character import name_key
from memekin.characters.file import MAX_NAME
from memekin.characters.formats.dialogue import Speakers, read_examples, without_dialogue
from memekin.characters.formats.draft import Draft
from memekin.characters.formats.values import Fields, items, lines, text, texts, words

NAMES = ("name", "char_name", "character_name", "display_name", "agent_name", "bot_name")
HEADINGS = {
    "lore": "[Background facts]",
    "topics": "[Favourite topics]",
    "style.all": "[How to write]",
    "style.chat": "[How to write in a chat]",
}
"""The sections of an exported card's description, for what a card has no field of its own."""

_MAX_SYSTEM, _SYSTEM_OPENING = 600, 400
_SYSTEM = ("system", "system_prompt", "prompt")
_DESCRIPTION = (
    *("bio", "description", "char_persona", "persona", "context", "biography", "about"),
    *("summary", "identity"),
)
_TRAITS = ("adjectives", "personality", "traits", "personality_traits")
_DIALOGUE = (
    *("messageExamples", "mes_example", "example_dialogue", "example_dialogs", "definition"),
    *("example_messages", "example_conversations", "chat_examples", "sampleChat"),
)
_PROSE = {
    "lore": ("lore", "backstory", "background", "appearance"),
    "style.all": (
        *("voice_patterns", "speech_patterns", "speaking_style", "communication_style"),
        *("writing_style", "tone", "rules", "guidelines"),
    ),
}
_LABELLED = ("role", "goals", "values", "beliefs", "quirks", "likes", "dislikes", "catchphrases")
_TOPICS = ("topics", "themes", "interests", "expertise")
_GREETINGS = (
    *("greetings", "first_mes", "char_greeting", "greeting", "first_message"),
    "alternate_greetings",
)
_TEXTS = {
    "scenario": ("scenario", "world_scenario"),
    "instructions": ("instructions", "post_history_instructions"),
}
TELLING = (
    *(*_SYSTEM, *_DESCRIPTION, *_TRAITS, *_DIALOGUE, *_GREETINGS, *_TEXTS["scenario"]),
    *("lore", "backstory", "topics", "style", "postExamples", "character_book", "lorebook"),
)
"""Keys that show a file to be about a character."""


def read_name(draft: Draft, fields: Fields, fallback: str) -> None:
    written = text(fields.take(*NAMES))
    name = _as_name(written) or _as_name(fallback) or "Nameless"
    draft.data["name"] = name
    if name == written:
        draft.report.kept.append("name")
    elif _as_name(written):
        draft.report.changed.append(f"`name` was cut to one line of up to {MAX_NAME} characters")
    else:
        draft.report.changed.append("there is no name, so the file's name stands in")


def read_persona(draft: Draft, fields: Fields) -> None:
    _read_aliases(draft, fields)
    speakers = Speakers([draft.data["name"], *draft.data.get("aliases", ())])
    for theirs, value in fields.each(*_DIALOGUE):
        read_examples(draft, theirs, value, speakers)
    for theirs, value in fields.each(*_DESCRIPTION):
        _read_description(draft, theirs, value, speakers)
    for theirs, value in fields.each(*_TRAITS):
        _read_traits(draft, theirs, value)
    _read_system(draft, fields)
    _read_style(draft, fields.take("style"))
    _read_lists(draft, fields)
    for theirs, value in fields.each("examples"):
        if any(isinstance(each, list | dict) for each in items(value)):
            read_examples(draft, theirs, value, speakers)
        else:
            draft.add(theirs, "postExamples", texts(value))
    for ours, keys in _TEXTS.items():
        for theirs, value in fields.each(*keys):
            add_text(draft, theirs, ours, text(value))


def add_text(draft: Draft, theirs: str, ours: str, more: str) -> None:
    if more and more not in (before := draft.data.get(ours, "")):
        draft.data[ours] = f"{before}\n{more}".strip()
        draft.note(theirs, ours)


def _as_name(written: str) -> str:
    first = re.sub(r"\{\{[^{}]*\}\}", "", written[:1000]).strip().partition("\n")[0]
    name = " ".join(first.split())
    if len(name) > MAX_NAME:
        opening = re.split(r" [-–—|(\[]|[,:;] ", name)[0]
        name = opening if len(opening) <= MAX_NAME else name[: MAX_NAME + 1].rsplit(" ", 1)[0]
    name = name[:MAX_NAME].strip()
    return name if any(sign.isprintable() and not sign.isspace() for sign in name) else ""


def _read_aliases(draft: Draft, fields: Fields) -> None:
    for theirs, value in fields.each("nickname", "aliases", "nicknames"):
        names = map(_as_name, texts(value) if theirs == "nickname" else words(value))
        others = [
            name for name in names if name_key(name) not in ("", name_key(draft.data["name"]))
        ]
        if others:
            draft.add(theirs, "aliases", others)


def _read_description(draft: Draft, theirs: str, value: Any, speakers: Speakers) -> None:
    if not isinstance(value, str):
        draft.add(theirs, "bio", _prose(value))
        return
    prose, dialogue = without_dialogue(text(value), speakers)
    if dialogue:
        read_examples(draft, theirs, dialogue, speakers)
    sections = re.split(f"^({'|'.join(map(re.escape, HEADINGS.values()))})$", prose, flags=re.M)
    keys = {heading: key for key, heading in HEADINGS.items()}
    for heading, section in zip(["", *sections[1::2]], sections[::2], strict=True):
        if section.strip():
            draft.add(theirs, keys.get(heading, "bio"), lines(section))


def _prose(value: Any) -> list[str]:
    """A list's entries stay whole unless they are long."""
    return [line for each in texts(value) for line in (lines(each) if len(each) > 300 else [each])]


def _read_traits(draft: Draft, theirs: str, value: Any) -> None:
    if isinstance(value, dict):
        groups = Fields(value)
        for key, inner in groups.each(*_TRAITS):
            _read_traits(draft, f"{theirs}.{key}", inner)
        for key, inner in groups.each(*_TOPICS):
            draft.add(f"{theirs}.{key}", "topics", words(inner))
        if rest := lines(groups.rest()):
            draft.add(theirs, "bio", rest)
        return
    traits = words(value.strip().removesuffix(".") if isinstance(value, str) else value)
    short = all(len(each.split()) <= 3 and not re.search(r"[.:{\[(。]", each) for each in traits)
    if short or theirs == "adjectives":
        draft.add(theirs, "adjectives", [each.removeprefix("and ") for each in traits])
        return
    before, summary = draft.data.get("bio", []), _prose(value)
    draft.add(theirs, "bio", summary)
    if len(text(summary)) <= _SYSTEM_OPENING:  # a short summary tells most for its length
        draft.data["bio"] = [*summary, *before]


def _read_system(draft: Draft, fields: Fields) -> None:
    """The prompt gives `system` first claim, so a long one would crowd out the description."""
    for theirs, value in fields.each(*_SYSTEM):
        add_text(draft, theirs, "system", text(value))
    if len(system := draft.data.get("system", "")) > _MAX_SYSTEM:
        opening, *rest = lines(system)
        while rest and (len(opening) + len(rest[0]) < _SYSTEM_OPENING):
            opening += "\n" + rest.pop(0)
        draft.data |= {"system": opening, "bio": [*draft.data.get("bio", ()), *rest]}
        draft.report.changed.append("the end of the long system prompt went to the end of `bio`")


def _read_style(draft: Draft, value: Any) -> None:
    groups = Fields(value)
    for key in ("all", "chat", "post"):
        if directions := _prose(groups.take(key)):
            draft.add(f"style.{key}", f"style.{key}", directions)
    if others := _prose(groups.rest() if isinstance(value, dict) else value):
        draft.add("style", "style.all", others)


def _read_lists(draft: Draft, fields: Fields) -> None:
    for ours, keys in _PROSE.items():
        for theirs, value in fields.each(*keys):
            draft.add(theirs, ours, _prose(value))
    for theirs, value in fields.each(*_LABELLED):
        draft.add(theirs, "lore", lines({theirs.capitalize(): value}))
    for theirs, value in fields.each(*_TOPICS):
        draft.add(theirs, "topics", words(value))
    for theirs, value in fields.each("postExamples", "example_posts", "example_tweets"):
        draft.add(theirs, "postExamples", texts(value))
    for theirs, value in fields.each(*_GREETINGS):
        draft.add(theirs, "greetings", texts(value))
