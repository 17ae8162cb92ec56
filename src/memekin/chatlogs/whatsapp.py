"""WhatsApp's "Export chat", from Android or iOS, whose form follows the phone's language."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import get_args

from memekin.chatlogs.files import DIRECTION_MARKS, KNOWN_KINDS, ExportFile
from memekin.chatlogs.lines import (
    Chat,
    DateOrder,
    LeftOut,
    Line,
    LineIds,
    ReaderOptions,
    UnclearDates,
)
from memekin.core.clock import day_of
from memekin.core.messages import Person, Room, RoomDetails, Visibility
from memekin.core.text import LONGEST_MESSAGE
from memekin.core.textfile import MAX_ENTRY, refusal
from memekin.platforms.common import label, with_shown

_FIRST_YEAR, _BUDDHIST_ERA = 2009, 543
_DATE = r"(?P<date>\d{1,4}[./-]\s?\d\d?[./-]\s?\d{1,4})"
_TIME = r"(?P<hour>\d\d?)(?:[:.]|\s?h\s?)(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
_BEFORE, _AFTER = r"(?P<before>[^\d\[\]]{1,20})", r"(?P<after>[^\d\[\]]{0,20}?)"
_HEADERS = [
    re.compile(style.format(stamp))
    for style in (r"\s*\[{}\]\s?", r"\s*{}\s[-–]\s")
    for stamp in (_DATE + _BEFORE + _TIME + _AFTER, _TIME + _BEFORE + _DATE + _AFTER)
]
_DAY_PERIODS = {
    word: first_hour
    for first_hour, words in {
        0: "am vorm fm dop de öö sa pg πμ дп ص 上午 早上 清晨 凌晨 午前 오전 morgens vormittags "
        "damanhã damadrugada delamañana delamadrugada inthemorning",
        12: "pm nachm em odp du ip ös ch ptg μμ пп م 下午 晚上 傍晚 午後 오후 abends nachmittags "
        "datarde danoite delatarde delanoche intheafternoon intheevening",
        11: "中午 mittags meiodia noon",
        18: "nachts atnight meianoite midnight 午夜 半夜",
    }.items()
    for word in words.split()
}
"""Each word beside a 12-hour time, with the first of the twelve hours in which that then falls."""
_FILLERS = ("", "klo", "kl", "à", "às", "a", "alas", "at", "um", "om", "uhr", "г", "ч", "гч", "น")
_SPEAKER = re.compile(r"([^\"“„«:]{1,80}?)\s?:(?:\s|$)")
_NO_WORDS = re.compile(
    r"(?i)null|this message was deleted\.?|you deleted this message\.?|waiting for this message.*"
    r"|missed (?:voice|video) call|se eliminó este mensaje\.?|eliminaste este mensaje\.?"
    r"|mensagem apagada|diese nachricht wurde gelöscht\.?|ce message a été supprimé\.?"
    r"|данное сообщение удалено|(?:image|video|audio|sticker|gif|document) omitted"
    r"|[^:]{1,20}: https://maps\.google\.com/\?q=\S+"
    r"|<[^\W\d][^<>\d=/]+>|<[^<>:]+: [^<>]+\.\w{2,5}>|.+\.\w{2,5} \((?:\w+ \w+|file attached)\)"
)
"""A first line that stands for something else. Media is known by its form in any language."""
_EDITED = re.compile(r"\s<[^\W\d]+(?: [^\W\d]+){1,5}\.?>$")
_IOS_NOTE = re.compile("\\s\u200e(?:<[^<>]+>|[^\\W\\d]+(?: [^\\W\\d]+){1,2})$")
_TITLE = re.compile(r"^WhatsApp[ -]Chat (?:with|mit|-) | ?\(\d+\)$")


@dataclass(slots=True)
class _Entry:
    number: int
    """Of its first line."""
    header: re.Match[str]
    text: str
    is_from_ios: bool


def person_id(name: str) -> str:
    return f"whatsapp:{name}"


def read(source: ExportFile, options: ReaderOptions) -> Iterator[Line | LeftOut]:
    order, ids, title = _date_order(source, options.dates), LineIds(), _title(source)
    room = Room(f"whatsapp:chat:{title}", Visibility.PRIVATE)
    chat = Chat(room, RoomDetails(), title, is_live=False)
    for entry in _entries(source):
        if (day := _day(entry.header["date"], order)) is None or (when := _time(entry)) is None:
            problem = f"`{entry.header[0].strip(' -[]')}` is no date and time that can be read"
            remedy = "Set the phone to English or to a 24-hour clock, and export the chat again"
            raise refusal(source.path, entry.number, problem, remedy)
        speaker = _SPEAKER.match(entry.text.partition("\n")[0])
        if not (speaker and (text := _words(entry, entry.text[speaker.end() :]))):
            yield LeftOut.WORDLESS
            continue
        name = unicodedata.normalize(
            "NFC", label(DIRECTION_MARKS.sub("", speaker[1])).removeprefix("~ ")
        )
        at = datetime.combine(day, when, options.zone)
        # To the minute and with no zone, so that every phone's export gives the same.
        id_ = ids.next(f"{at:%Y-%m-%d %H:%M}", name, unicodedata.normalize("NFC", text))
        yield Line(chat, id_, Person(person_id(name), name), text, at)


def _title(source: ExportFile) -> str:
    path = source.path.absolute()
    name = path.parent.name.removesuffix(".zip") if path.stem == "_chat" else path.stem
    return label(_TITLE.sub("", DIRECTION_MARKS.sub("", name))) or "WhatsApp"


def _text_lines(source: ExportFile) -> Iterator[str]:
    rest = ""
    for chunk in source.chunks():
        *whole, rest = re.split(r"\r*\n|\r(?=[^\r\n])", (rest + chunk))
        yield from whole
        rest = rest[:MAX_ENTRY]
    yield rest.rstrip("\r")


def _entries(source: ExportFile) -> Iterator[_Entry]:
    """The first line's style holds for all, so that lines pasted from another phone stay text."""
    headers, entry = _HEADERS, None
    for number, line in enumerate(_text_lines(source), 1):
        plain = DIRECTION_MARKS.sub("", line)
        if header := next(filter(None, (each.match(plain) for each in headers)), None):
            text = _after(line, header.end()) if plain != line else line[header.end() :]
            # Unless somebody speaks in it, it is text that only begins like a header.
            if _period(header) is not None or _SPEAKER.match(text):
                if entry:
                    yield entry
                headers = [header.re]
                entry = _Entry(number, header, text, is_from_ios="[" in header[0])
                continue
        if entry and len(entry.text) <= LONGEST_MESSAGE:
            entry.text += f"\n{line}"
    if entry is None:
        raise refusal(source.path, None, "no message was found in this file", KNOWN_KINDS)
    yield entry


def _after(line: str, count: int) -> str:
    """What follows so many characters, not counting direction marks."""
    for mark in DIRECTION_MARKS.finditer(line):
        count += mark.start() < count
    return line[count:]


def _words(entry: _Entry, text: str) -> str:
    if entry.is_from_ios:
        if text.startswith("\u200e"):  # which marks all that WhatsApp itself wrote
            return ""
        text = _IOS_NOTE.sub("", text.rstrip())
    first, _, rest = (text := DIRECTION_MARKS.sub("", text).strip()).partition("\n")
    return with_shown(
        _EDITED.sub("", rest if _NO_WORDS.fullmatch(first.strip()) else text).strip(), ()
    )


def _period(header: re.Match[str]) -> int | None:
    """As in `_DAY_PERIODS`. It is -1 on a 24-hour clock, and None if a word is unknown."""
    sides = ("".join(filter(str.isalpha, header[side])).lower() for side in ("before", "after"))
    words = [word for word in sides if word not in _FILLERS]
    return _DAY_PERIODS.get("".join(words)) if words else -1


def _time(entry: _Entry) -> time | None:
    hour, minute, second = (int(entry.header[part] or 0) for part in ("hour", "minute", "second"))
    if (first := _period(entry.header)) is None or hour > 23 or minute > 59 or second > 59:
        return None
    if first >= 0 and hour <= 12:
        hour = (first + (hour - first) % 12) % 24
    return time(hour, minute, second)


def _numbers(written: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", written)]


def _day(written: str, order: DateOrder) -> date | None:
    parts = dict(zip(order, _numbers(written), strict=True))
    year = parts["y"] + 2000 * (parts["y"] < 100) - _BUDDHIST_ERA * (parts["y"] > 2500)
    with suppress(ValueError):
        return date(year, parts["m"], parts["d"]) if year >= _FIRST_YEAR else None
    return None


def _date_order(source: ExportFile, given: DateOrder | None) -> DateOrder:
    """The only one in which every date exists. Raises `UnclearDates` if there are several."""
    dates: dict[str, int] = {}
    for entry in _entries(source):
        dates.setdefault(entry.header["date"], entry.number)
    orders: list[DateOrder] = [given] if given else list(get_args(DateOrder))
    for written, line in dates.items():
        if not (orders := [order for order in orders if _day(written, order)]):
            problem = f"{written} is no date in the order of the others"
            remedy = "Mend that line, or export the chat again"
            if given:
                problem, remedy = (
                    f"{written} is no date in the order {given}",
                    "Give another --dates",
                )
            raise refusal(source.path, line, problem, remedy)
    # Few phones put a short year first, and then the first number changes less than the last.
    firsts, _, lasts = map(set, zip(*map(_numbers, dates), strict=True))
    if len(orders) > 1 and len(firsts) >= len(lasts):
        orders = [order for order in orders if order != "ymd"]
    for written, line in dates.items():
        days = {order: day for order in orders if (day := _day(written, order))}
        if len(set(days.values())) > 1:
            readings = {order: day_of(datetime.combine(day, time())) for order, day in days.items()}
            raise UnclearDates(source.path, line, written, readings)
    return orders[0]
