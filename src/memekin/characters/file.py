"""Read one character file, and tell ours from other tools'."""

import re
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from memekin.characters.character import (
    Character,
    ExampleLine,
    FallbackLines,
    Paragraph,
    SamplingKeys,
    TemperamentKeys,
    WritingStyle,
    name_key,
)
from memekin.characters.data import read_extras, tree_of, with_extras_as_text
from memekin.characters.lorebook import KeyList, Lorebook, LoreEntry
from memekin.characters.picture import read_mood_pictures, read_picture
from memekin.characters.posts import ScheduleKeys, read_posts
from memekin.config import yamlfile
from memekin.config.fields import Texts, keys_of
from memekin.config.sources import is_sentence, read_sources
from memekin.config.validation import ReferenceCheck, Validator
from memekin.config.yamlfile import (
    SUFFIXES,
    ListNode,
    MapNode,
    Node,
    TextNode,
    is_unset,
    read_yaml,
    with_hashes,
)
from memekin.core.errors import Fault
from memekin.core.text import closest, did_you_mean, folded_key, listed, shown
from memekin.core.traits import DEFAULT_STYLE, EMOTIONS, MEMORY_STYLES, NO_STYLES, Styles

_MEMBER = re.compile(r"\{\{ ?(user|name)\d* ?\}\}|user ?\d*")
_CHARACTER = re.compile(r"\{\{ ?(char|agent|agentname) ?\}\}|char|character|assistant")
_SPOKEN = re.compile(r"([^:\n]{1,80}):\s+(.+)", re.DOTALL)
_HOW = "Write `- user: their words`, then `- NAME: the answer`"
MAX_ID = 40
_RESERVED = re.compile(r"memekin|con|prn|aux|nul|(com|lpt)\d")
OTHER_SUFFIXES = (
    *(".json", ".jsonc", ".json5", ".charx", ".byaf", ".png", ".apng", ".character", ".card", ""),
)
"""The files in a folder that are worth a look inside."""
_ONLY_OURS = {
    *("aliases", "picture", "lines", "replylength", "sampling", "bannedphrases", "temperament"),
    *("moodpictures", "makesmemes", "lorebook", "extras"),
}
_ONLY_THEIRS = {
    *("spec", "firstmes", "mesexample", "characterbook", "loopdelay"),
    *("charname", "charpersona", "chargreeting", "exampledialogue", "worldscenario"),
}
_NESTED = ("all", "chat", "post", "unavailable", "limited", "user", "text", "path", "trust", "date")
SCALE = 8
"""How many times larger than other YAML files it may be, since a lorebook can be long."""
MAX_BYTES = yamlfile.MAX_BYTES * SCALE
KEYS = tuple(keys_of(Character))
_NOT_PROSE = {
    folded_key(key)
    for model in (Character, SamplingKeys, TemperamentKeys, Lorebook, LoreEntry, ScheduleKeys)
    for key, known in keys_of(model).items()
    if known.kind not in (Texts, Paragraph, KeyList, WritingStyle) and key != "content"
} | {"path", "file", "folder", "directory", "feed", "url", "trust", "date", *EMOTIONS}
_ADVICE = {
    **dict.fromkeys(keys_of(ScheduleKeys), "Line it up under an entry of `posts`"),
    **dict.fromkeys(keys_of(LoreEntry), "Line it up under an entry of `lorebook`"),
    **dict.fromkeys(keys_of(Lorebook), "Indent it under `lorebook`, beside `entries`"),
    **dict.fromkeys(keys_of(SamplingKeys), "Indent it under `sampling`"),
    **dict.fromkeys(keys_of(TemperamentKeys), "Indent it under `temperament`"),
    **dict.fromkeys(EMOTIONS, "Indent it under `moodPictures`"),
    **dict.fromkeys(KEYS, "Move it to the top level, with no indentation"),
    **dict.fromkeys(keys_of(WritingStyle), "Indent it under `style`"),
    **dict.fromkeys(keys_of(FallbackLines), "Indent it under `lines`"),
    **dict.fromkeys(("description", "personality"), "Put its text under `bio`"),
    **dict.fromkeys(("avatar", "image"), "Call it `picture`"),
    "modelProvider": "Name the model under `model`",
    **dict.fromkeys(("clients", "settings", "secrets"), "Use `memekin.yaml` and `.env` instead"),
    **dict.fromkeys(("trust", "date"), "Line it up under an entry of `knowledge`"),
    **dict.fromkeys(("greeting", "firstMessage"), "Call it `greetings`"),
    **dict.fromkeys(("mood", "temper"), "Call it `temperament`"),
    "happy": "Call it `joy`",
    "sad": "Call it `sadness`",
    "scared": "Call it `fear`",
    "secondaryKeys": "Call it `alsoKeys`",
    "insertionOrder": "Call it `order`",
    "examples": "Call it `messageExamples` or `postExamples`",
    "id": "Remove it: the id is the file's name",
    "plugins": "List what it can do under `actions`",
    **dict.fromkeys(("schedule", "schedules"), "Call it `posts`"),
}


@dataclass(frozen=True, slots=True)
class _SpokenLine:
    line: int
    speaker: str
    text: str


def _read_examples(
    validator: Validator, node: Node, names: Sequence[str]
) -> tuple[tuple[ExampleLine, ...], ...]:
    """The conversations of the character that goes by `names`, which are none if it has no name."""
    examples = []
    for entries in _conversations(validator, node):
        before = len(validator.faults)
        spoken = [said for entry in entries for said in _spoken_lines(validator, entry)]
        if spoken and names and len(validator.faults) == before:
            own = _own_speakers(validator, spoken, names)
            examples.append(tuple(ExampleLine(said.text, said.speaker in own) for said in spoken))
    return tuple(examples)


def _conversations(validator: Validator, node: Node) -> list[list[Node]]:
    """Lines that follow one another without the outer dash are one conversation."""
    conversations: list[list[Node]] = []
    loose = False
    for entry in validator.entries(node):
        whole = isinstance(entry, ListNode) or (
            isinstance(entry, MapNode) and len(entry.pairs) > 1 and not _is_long_form(entry)
        )
        if whole or not loose:
            conversations.append([])
        conversations[-1] += validator.entries(entry)
        loose = not whole
    return conversations


def _is_long_form(entry: MapNode) -> bool:
    return any(_names_the_words(key.value) for key, _ in entry.pairs)


@lru_cache(maxsize=256)
def _names_the_words(key: str) -> bool:
    return bool(closest(key, ["content", "text"], cutoff=0.85))


def _spoken_lines(validator: Validator, entry: Node) -> list[_SpokenLine]:
    if isinstance(entry, MapNode):
        return (
            _long_form(validator, entry) if _is_long_form(entry) else _short_form(validator, entry)
        )
    if isinstance(entry, ListNode):
        validator.fault(entry.line, "a conversation has a list where a line should be", _HOW)
        return []
    found = [_SPOKEN.fullmatch(line.strip()) for line in entry.value.split("\n") if line.strip()]
    if not all(found):
        validator.fault(entry.line, "this example does not say who speaks", _HOW)
    return [_SpokenLine(entry.line, said[1].strip(), said[2]) for said in found if said]


def _short_form(validator: Validator, entry: MapNode) -> list[_SpokenLine]:
    spoken = []
    for speaker, words in entry.pairs:
        if text := validator.text(words, f"what {shown(speaker.value)} says"):
            spoken.append(_SpokenLine(speaker.line, speaker.value, text))
        elif text is not None:
            remedy = "Add the words, in double quotes if they hold a comma or start with `#`"
            validator.fault(speaker.line, f"{shown(speaker.value)} says nothing", remedy)
    return spoken


def _long_form(validator: Validator, entry: MapNode) -> list[_SpokenLine]:
    before = len(validator.faults)
    keys = validator.keys(entry, "this example", ["user", "name", "content", "text"])
    speakers = [keys[key] for key in ("user", "name") if key in keys]
    contents = [keys[key] for key in ("content", "text") if key in keys]
    if len(speakers) != 1 or len(contents) != 1:
        if len(validator.faults) == before:
            remedy = "Write it as `{user: NAME, content: {text: WORDS}}`"
            validator.fault(entry.line, "this example needs one speaker and one text", remedy)
        return []
    words: Node | None = contents[0]
    if not isinstance(contents[0], TextNode):
        words = validator.keys(contents[0], "`content`", ["text"], required=["text"]).get("text")
    speaker = validator.text(speakers[0], "the speaker")
    text = validator.text(words, "`text`") if words else None
    return [_SpokenLine(entry.line, speaker, text)] if speaker and text else []


def _own_speakers(
    validator: Validator, spoken: Sequence[_SpokenLine], names: Sequence[str]
) -> set[str]:
    """Which of a conversation's speakers stand for the character."""
    keys = {said.speaker: name_key(said.speaker) for said in spoken}
    members = {speaker for speaker, key in keys.items() if _MEMBER.fullmatch(key)}
    known = set(map(name_key, names))
    own = {speaker for speaker, key in keys.items() if key in known or _CHARACTER.fullmatch(key)}
    own -= members
    others = keys.keys() - members - own
    if members and not own and len(others) == 1:
        return others  # whoever answers the user, as after the character was renamed
    slips = [
        (said, match)
        for said in spoken
        if said.speaker in others and (match := closest(said.speaker, names[::-1], cutoff=0.8))
    ]
    for said, match in slips:
        problem = f"{shown(said.speaker)} is not the character's name (did you mean `{match}`?)"
        validator.fault(said.line, problem, "Correct it, or write `user` for anyone else")
    if not own and not slips:
        problem = f"{shown(names[0])} never speaks in this conversation"
        validator.fault(spoken[0].line, problem, "Give the answer under that name, or `{{char}}`")
    return own


@dataclass(frozen=True, slots=True)
class CharacterFile:
    """A character and where it was written."""

    path: Path
    character: Character
    lines: Mapping[str, int]
    """The line of each top-level key's value."""
    post_lines: tuple[int, ...] = ()
    """The line of each schedule's target."""
    action_lines: tuple[int, ...] = ()


def load_character(path: Path) -> Character:
    """The character in a YAML file. Raises `FileFaults` with all that is wrong in it."""
    return read_file(path).character


def read_file(path: Path) -> CharacterFile:
    return read_tree(path, read_yaml(path, SCALE))


def read_data(path: Path, data: Mapping[str, Any]) -> CharacterFile:
    """The character that `writing.save` would make of `data`, were `path` its file."""
    return read_tree(path, tree_of(with_extras_as_text(data)))


def read_tree(
    path: Path, tree: Node, styles: Styles = NO_STYLES, check: ReferenceCheck | None = None
) -> CharacterFile:
    """`path` is not read: it gives the id, and the folder of the pictures. Raises `FileFaults`."""
    validator, id = Validator(path, _ADVICE, check), id_of(path)
    tree, books = _with_book_files(validator, with_hashes(tree, is_prose))
    data = validator.shape(tree, Character)
    lines = {key: validator.lines[key,] for key in data}
    if not (id and id.isprintable()):
        remedy = "Rename it with plain letters"
        validator.fault(None, "the file's name cannot serve as an id", remedy)

    def node(key: str) -> Node:
        """Of a key whose value depends on another, on the disk, or on its lines."""
        return data.get(key) or TextNode(1, "")

    name = " ".join((data.get("name") or "").split())
    names = (name, *data.get("aliases", ()), id) if name else ()
    posts = read_posts(validator, node("posts"), has_picture="picture" in data)
    actions = _actions(validator, node("actions"))
    if model := data.get("model"):
        validator.may_refer(lines["model"], "model", model)
    if "lorebook" in data:
        data["lorebook"] |= {"character": name, "files": books}
    data |= {
        "id": id,
        "messageExamples": _read_examples(validator, node("messageExamples"), names),
        "knowledge": read_sources(validator, node("knowledge"), confined=True),
        "picture": read_picture(validator, node("picture")),
        "moodPictures": read_mood_pictures(validator, node("moodPictures")),
        "posts": tuple(posts),
        "actions": tuple(actions),
        "extras": read_extras(validator, node("extras")),
        **_memory(validator, node("memory"), styles),
    }
    character = validator.validate(Character, data)
    validator.raise_faults()
    assert character is not None
    character = _with_distinct_aliases(character)
    return CharacterFile(path, character, lines, tuple(posts.values()), tuple(actions.values()))


def _with_book_files(validator: Validator, tree: Node) -> tuple[Node, tuple[Path, ...]]:
    """With their entries in place of the files that `lorebook` names, and those files."""
    pairs = [*tree.pairs] if isinstance(tree, MapNode) else []
    for number, (key, value) in enumerate(pairs):
        if folded_key(key.value) != "lorebook" or is_unset(value):
            continue
        is_long = isinstance(value, MapNode) and not Lorebook.is_shorthand(value)
        own = cast("MapNode", value).pairs if is_long else ((TextNode(key.line, "entries"), value),)
        lists = [node for name, node in own if folded_key(name.value) == "entries"]
        entries = [it for node in lists[:1] if not is_unset(node) for it in validator.entries(node)]
        if names := [entry for entry in entries if isinstance(entry, TextNode)]:
            from memekin.characters.formats.book_files import read_book_files

            book, paths = read_book_files(validator, names)
            written = [entry for entry in entries if not isinstance(entry, TextNode)]
            joined = ListNode(value.line, (*written, *map(tree_of, book.pop("entries"))))
            given = {folded_key(name.value) for name, _ in own}
            theirs = tree_of(
                {name: it for name, it in book.items() if folded_key(name) not in given}
            )
            keys = [(name, joined if node is lists[0] else node) for name, node in own]
            pairs[number] = key, MapNode(value.line, (*keys, *cast("MapNode", theirs).pairs))
            return replace(cast("MapNode", tree), pairs=tuple(pairs)), paths
    return tree, ()


def _with_distinct_aliases(character: Character) -> Character:
    names: dict[str, str] = {}
    for name in (character.name, *character.aliases):
        names.setdefault(name_key(name), name)
    aliases = tuple(names.values())[1:]
    return character if aliases == character.aliases else replace(character, aliases=aliases)


def _memory(validator: Validator, node: Node, of_plugins: Styles) -> dict[str, Any]:
    name, styles = name_key(validator.text(node, "`memory`") or ""), {**MEMORY_STYLES, **of_plugins}
    if name and name not in styles:
        problem = f"{shown(name)} is not a memory style{did_you_mean(name, styles)}"
        remedy = f"Use one of {listed(styles)}. A running cast needs a restart for a new plugin"
        validator.fault(node.line, problem, remedy)
    return {"memory": styles.get(name, DEFAULT_STYLE), "pluginStyle": name * (name in of_plugins)}


def _actions(validator: Validator, node: Node) -> dict[str, int]:
    """Each with its line."""
    return {
        name: entry.line
        for entry in validator.texts(node, "`actions`")
        for part in re.split(r"[,;、\n]", unicodedata.normalize("NFKC", entry.value))
        if (name := part.strip())
    }


def is_prose(key: str, text: TextNode) -> bool:
    """Whether a `#word` after this text is part of it. An unknown key is an example's speaker."""
    match folded_key(key):
        case "name" | "aliases":
            return text.after_hash[1:2].isdigit()
        case "knowledge":
            return is_sentence(text.value)
        case "messageexamples":
            return bool(text.value)
        case folded:
            return folded not in _NOT_PROSE


def id_of(path: Path) -> str:
    """The id of the character in a file: `doge` for `Doge.yaml` and `doge.character.json`."""
    # macOS spells an accent in a file's name as two code points.
    id = unicodedata.normalize("NFC", path.stem).strip().lower()
    return id if is_yaml(path) else re.sub(r"(?<=.)\.(character|card)$", "", id)


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def id_taken(path: Path, first: Path) -> Fault:
    problem = f"`{first.name}` already has the id `{id_of(path)}`"
    return Fault(path, None, problem, "Rename or remove one of the two files")


def read_ours(path: Path, styles: Styles = NO_STYLES) -> CharacterFile | None:
    """None for a file that is another tool's. Raises `FileFaults` for a mistake in one of ours."""
    if not is_yaml(path):
        return None
    tree = read_yaml(path, SCALE)
    return None if is_foreign(tree) else read_tree(path, tree, styles)


def is_foreign(tree: Node) -> bool:
    """One or two odd keys are a mistake, unless they are some tool's own."""
    pairs = tree.pairs if isinstance(tree, MapNode) else ()
    keys = {folded_key(key.value) for key, _ in pairs}
    strangers = keys - {key.lower() for key in KEYS}
    if not strangers or keys & _ONLY_OURS:
        return False
    if keys & _ONLY_THEIRS:
        return True
    return "name" in keys and (
        ("bio" not in keys and ("context" in keys or keys >= {"description", "personality"}))
        or len(keys & {"modelprovider", "clients", "plugins", "settings", "username"}) > 1
        or sum(not closest(key, (*KEYS, *_NESTED)) for key in sorted(strangers)[:50]) > 2
    )


def id_for(name: str) -> str:
    """A file stem that is safe on every system, and is its own id."""
    text = unicodedata.normalize("NFKC", re.sub("['’]", "", name[:1000])).lower()
    kept = "".join(sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text)
    words = [word for word in kept.split() if any(map(str.isalnum, word))]
    id = unicodedata.normalize("NFC", "-".join(words)[:MAX_ID].rstrip("-"))
    if not id:
        return f"character-{zlib.crc32(name.encode('utf-8', 'replace')):08x}"
    return f"{id}-character" if _RESERVED.fullmatch(id) else id
