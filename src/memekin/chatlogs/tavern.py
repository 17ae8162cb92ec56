"""SillyTavern's chats, and TavernAI's before them: a header, then a message on each line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from memekin.chatlogs.files import ExportFile
from memekin.chatlogs.json_stream import Json, JsonStream
from memekin.chatlogs.lines import MALFORMED, Chat, CutShort, LeftOut, Line, LineIds, ReaderOptions
from memekin.core.messages import Person, Room, RoomDetails, Visibility
from memekin.memory.turns import character_id
from memekin.platforms.common import label, with_shown
from memekin.runtime.accounts import LOCAL
from memekin.runtime.chat import dm_of
from memekin.schedule.english import MONTHS

_MONTHS = [name[:3] for name in MONTHS]
_IN_WORDS = re.compile(r"(?i)([a-z]{3})[a-z]* (\d+), (\d{4}),? (\d+):(\d+) ?([ap])m")
_IN_UNITS = re.compile(r"(\d{4})-(\d+)-(\d+) ?@ ?(\d+)h ?(\d+)m ?(\d+)s")


def read(source: ExportFile, options: ReaderOptions) -> Iterator[Line | LeftOut]:
    names = set[str]()
    with suppress(CutShort):  # it is raised below, after the lines that came before it
        names.update(_name(each) for _, each in _entries(source) if _is_a_characters(each))
    characters = {name: options.characters.get(name.casefold()) for name in sorted(names)}
    if options.character and len(names) == 1:
        characters = dict.fromkeys(names, options.character)
    room = Room(f"tavern:chat:{', '.join(characters) or source.path.stem}", Visibility.PRIVATE)
    if hearer := options.character or next(filter(None, characters.values()), None):
        room = dm_of(LOCAL, hearer, options.owner)
    chat = Chat(room, RoomDetails(), "", is_live=False, character=hearer)
    ids, latest, asked, has_begun = LineIds(), None, "", False
    for stream, entry in _entries(source):
        try:
            if written := entry.get("send_date") or (not latest and entry.get("create_date")):
                at = _time(written, options)
                # The file's order is the true one: a swipe may be dated after what follows it.
                latest = max(at, latest) if latest and has_begun else at
            if "mes" not in entry:
                continue
            if latest is None:
                raise ValueError
            text, name, has_begun = with_shown(_chosen(entry), ()), _name(entry), True
        except MALFORMED:
            raise stream.fault("this message lacks its text, or a date that can be read") from None
        if not text or entry.get("is_system"):  # a notice, or a message that its user hid
            yield LeftOut.WORDLESS
        elif entry.get("is_user"):
            asked = ids.next(written, name, text)
            author = Person(options.owner.id, options.owner.name if name == "You" else name)
            yield Line(chat, asked, author, text, latest)
        else:
            own = characters.get(name)
            author = Person(character_id(own) if own else f"tavern:{name}", name, is_bot=True)
            yield Line(chat, ids.next(written, name, text), author, text, latest, answers=asked)


def _entries(source: ExportFile) -> Iterator[tuple[JsonStream, Json]]:
    stream = JsonStream(source)
    for _ in stream.entries() if stream.sign() == "[" else iter(stream.sign, ""):
        if not isinstance(entry := stream.value(), dict):
            raise stream.fault("this is not a message")
        yield stream, entry


def _name(entry: Json) -> str:
    return label(str(entry.get("name") or "")) or "You"


def _is_a_characters(entry: Json) -> bool:
    return "mes" in entry and not (entry.get("is_user") or entry.get("is_system"))


def _chosen(entry: Json) -> str:
    """`mes` has the swipe that was chosen, with any edit."""
    swipes, chosen = entry.get("swipes") or [""], entry.get("swipe_id") or 0
    text: str = entry["mes"] or (swipes[chosen] if chosen < len(swipes) else "")
    return text.strip()


def _time(written: object, options: ReaderOptions) -> datetime:
    text = " ".join(str(written).split())
    if re.fullmatch(r"\d{10}(\d{3})?(\.\d*)?", text):
        seconds = float(text)
        return datetime.fromtimestamp(seconds / 1000 if seconds >= 1e11 else seconds, UTC)
    if found := _IN_WORDS.fullmatch(text):
        day, year, hour, minute = map(int, found.groups()[1:5])
        month, hour = _MONTHS.index(found[1].lower()) + 1, hour % 12 + 12 * (found[6] in "pP")
        return datetime(year, month, day, hour, minute, tzinfo=options.zone)
    if found := _IN_UNITS.match(text):
        year, month, day, hour, minute, second = map(int, found.groups())
        return datetime(year, month, day, hour, minute, second, tzinfo=options.zone)
    return options.iso_time(text)
