"""A time to come, as members write it in a reminder, a plan or a schedule.

It is read strictly. The date libraries guess: to them `at 5` is May.
"""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

from memekin.core.errors import ActionError, InvalidValue
from memekin.core.text import translatable
from memekin.languages import ENGLISH, current_language, tr
from memekin.schedule.english import (
    COUNTS,
    DAY,
    DAY_OF_MONTH,
    HOURS,
    MONTH,
    NAMED_TIMES,
    PARTS_OF_DAY,
    UNIT,
    UNITS,
    WEEKDAY,
    month_in,
    months_on,
    unit_in,
    weekday_in,
)
from memekin.schedule.other_languages import times_in
from memekin.schedule.zones import zone_named

PAST = translatable(
    "That time has passed. Name one that is still to come, such as: tomorrow at 9am"
)
LONGEST_REQUEST = 700
FURTHEST, FURTHEST_PLAN = 3660 * DAY, 60 * DAY
UNREADABLE = translatable(
    "I cannot tell when that is. Write it like: in 10 minutes, at 18:30, tomorrow at 9am, "
    "on Friday at 5pm, or on 3 May."
)
ONLY_ONCE = translatable("A reminder comes only once. Name one time, such as: tomorrow at 9am")
_STILL_TO_COME = "Name one that is still to come, such as `tomorrow at 9am`"
_Fields: TypeAlias = dict[str, Any]
_COUNTS_IN_WORDS = COUNTS | {"half a": 0.5, "half an": 0.5}
_UNIT = rf"(?:months?|years?|{UNIT})"
_SPAN = (
    rf"(?:(\d{{1,9}}(?:\.\d{{1,3}})?) ?({_UNIT})|({'|'.join(_COUNTS_IN_WORDS)}) (?=\w\w)({_UNIT}))"
    r"(?![a-z])( and a half)?"
)
_ON = rf"(?:on )?(?:(?:{WEEKDAY}),? )?(?:the )?"
_DAY, _YEAR = rf"{DAY_OF_MONTH}(?!:)", r"(?:,? (?P<year>\d{4}))?"
_HOUR = rf"(?P<hour>\d\d?|{'|'.join(HOURS)})"
_MINUTE = r"(?:[:.h](?P<minute>\d\d)(?::\d\d)?)"
_AT, _HALF = r"(?:at |by |@ ?)", r" ?(?P<half>[ap])\.?m\.?"
_END = r"(?![\w/]|[:.]\d)[ ,]*"
_ZONE = (
    r"(?i)\(?(?:in )?(?:((?:a[a-z]{3,9}|europe|indian|pacific|etc|us)/[\w/+-]+"
    r"|(?:utc|gmt)(?: ?[+-][\d:]+)?|(?:[ecmp]|ae)[sd]t|[bijk]st|[ce]es?t|msk|(?-i:[ECMP]T))"
    r"|(\w+(?: \w+){0,2}?) time(?: ?zone)?)(?!\w)\)?[ ,]*"
)
# Of the pieces, those that are no time in the middle of a sentence: `my SAT`, `a 2 day hike`.
_ONLY_WORDS = re.compile(
    rf"(?i)(?:(?:on |this |next )?{WEEKDAY}(?<!day)|(?:after )?{_SPAN}.*"
    rf"|{'|'.join(PARTS_OF_DAY)})\W*"
)
_WEEKEND = r"(?:on )?(?:this|next|(?:at |over )?the) weekend"
_LINK = r"(?i)^[\s,:|-]*(?:(?:to|that|about|of)\s+)?"


@dataclass(frozen=True, slots=True, kw_only=True)
class NamedTime:
    """What was not said is None, or nought."""

    wait: timedelta = timedelta()
    months: int = 0
    days: int | None = None
    """From today, by the calendar: such a day may have 23 or 25 hours."""
    weekday: int | None = None
    year: int | None = None
    month: int | None = None
    day: int | None = None
    times: tuple[time, ...] = ()
    """What the clock time may mean, in order: `at 8` has two."""
    overnight: bool = False
    """The clock time is in the night that follows the day, as in `tonight at 1`."""
    is_local: bool = False
    """It means nothing without a time zone."""
    zone: tzinfo | None = None

    def after(self, now: datetime, zone: tzinfo | None) -> datetime:
        """The first such moment after `now`, in UTC. Raises `ActionError`."""
        here = now.astimezone(zone or UTC)
        try:
            moments = list(self._moments(here))
        except (OverflowError, ValueError):
            raise ActionError(tr("That is too far off: the limit is ten years.")) from None
        if not moments:
            raise ActionError(tr("There is no such date. Check the day and the month."))
        if (first := next((each for each in moments if each > now), None)) is None:
            raise ActionError(tr(PAST))
        return first

    def _moments(self, here: datetime) -> Iterator[datetime]:
        if not self.is_local:
            start = here
            if self.days or self.months:
                start = datetime.combine(next(self.dates(here.date())), here.timetz())
            yield start.astimezone(UTC) + self.wait
            return
        for day in self.dates(here.date()):
            for clock in self.times or (PARTS_OF_DAY["morning"],):
                # An hour that comes twice gives both, and one that is skipped is an hour later.
                local = datetime.combine(day + timedelta(self.overnight), clock, here.tzinfo)
                first, second = (local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
                yield from (first, max(first, second))

    def dates(self, today: date) -> Iterator[date]:
        """The days that it may mean, in order."""
        if self.day is not None:
            for year, month in self._months(today):
                if 1 <= month <= 12 and 1 <= self.day <= monthrange(year, month)[1]:
                    yield date(year, month, self.day)
        elif self.weekday is not None:
            start = today + timedelta(self.days or 0)
            first = start + timedelta((self.weekday - start.weekday()) % 7)
            yield from (first, first + timedelta(7))
        elif self.days is not None or self.months:
            year, month = months_on(today, self.months)
            day = min(today.day, monthrange(year, month)[1])
            yield date(year, month, day) + timedelta(self.days or 0)
        else:
            yield from (today, today + timedelta(1))

    def _months(self, today: date) -> list[tuple[int, int]]:
        if self.month is None:
            return [months_on(today, count) for count in range(3)]
        years = [self.year] if self.year else range(today.year, today.year + 9)  # for 29 February
        return [(year, self.month) for year in years]


def in_words(wait: timedelta) -> str:
    """By its two largest units: in 2 hours 5 minutes."""
    left, counts = round(wait.total_seconds()), list[tuple[int, str]]()
    if left <= 0:
        return "now"
    for unit in ("day", "hour", "minute", "second"):
        count, left = divmod(left, UNITS[unit] // UNITS["second"])
        if count or counts:
            counts.append((count, unit))
    return "in " + " ".join(f"{n} {unit}{'s' * (n != 1)}" for n, unit in counts[:2] if n)


def no_such_zone(error: InvalidValue) -> str:
    if current_language() in ("", ENGLISH):
        return f"That {error}."
    return tr("I do not know that time zone. Name one such as Europe/Berlin or UTC+2.")


def when_in(text: str) -> NamedTime:
    """All of the text is a time, and perhaps a place. Raises `ActionError`."""
    text = _tidied(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\dT\S+", text):
        return _stamp(text)
    if (words := next(times_in(text), None)) and words.start == 0:
        text = _tidied(f"{words.english} {text[words.end :]}")
    when, rest = _leading(text)
    if when is None:
        raise ActionError(tr(UNREADABLE))
    if not rest or re.match(r"(?i)(to|that|about) ", rest):
        return when
    with suppress(InvalidValue):
        return replace(when, zone=zone_named(re.sub(r"(?i)^in |[()]", "", rest)))
    raise ActionError(tr(UNREADABLE))


def moment_in(words: str, now: datetime, usual: time) -> tuple[datetime, str] | None:
    """For a post that is made once: in UTC, with any zone named. None if it is no one moment.

    `now` is in the default zone. Raises `InvalidValue`.
    """
    words, says_once = re.subn(r"^once\b[ ,]*|[ ,]+once$", "", words)
    if re.search(r"\b(yesterday|ago)\b|^last ", words):
        raise InvalidValue("names a time that has passed", _STILL_TO_COME)
    try:
        when = when_in(words.upper() if re.fullmatch(r"[\d-]{10}t\S+", words) else words)
    except ActionError:
        return None
    has_a_day = when.months or when.wait or (when.days, when.weekday, when.day) != (None,) * 3
    if not (has_a_day or says_once):  # `09:00` may as well mean every day
        return None
    try:
        moment = replace(when, times=when.times or (usual,)).after(now, when.zone or now.tzinfo)
    except ActionError as error:
        if str(error) == tr(PAST):
            raise InvalidValue("names a time that has passed", _STILL_TO_COME) from None
        raise InvalidValue("names a date that there is not", "Check the day and month") from None
    if moment - now > FURTHEST:
        raise InvalidValue("is more than ten years off", "Check the year")
    whole = moment.astimezone(UTC).replace(microsecond=0)
    return whole, when.zone.key if isinstance(when.zone, ZoneInfo) else ""


def split_request(text: str) -> tuple[NamedTime, str]:
    """A time and the rest, whichever comes first. Raises `ActionError`."""
    text = re.sub(r"(?i)^(?:me|мне|mich|moi) ", "", _tidied(text))
    if "|" in text:
        first, _, what = text.partition("|")
        return when_in(first), what
    when, rest = _leading(text)
    if translated := _split_in_another_language(text, at_the_end=when is None):
        return translated
    if when and not re.match(r"(?i)(at|on) (\d|half|quarter)|ago\b|(and|or) \d", rest):
        return when, re.sub(_LINK, "", rest)
    for space in re.finditer(" ", "" if when else text):
        what, (when, rest) = text[: space.start()], _leading(text[space.end() :])
        if when and not rest:
            if re.search(r"(?i)\b(every|each)( \w+)?$|\b(daily|weekly)$", what):
                raise ActionError(tr(ONLY_ONCE))
            if re.search(r"(?i)(\d|\b(last|yesterday|past|before|after|twenty|thirty))$", what):
                break  # the time may have begun earlier, in words that were not understood
            return when, re.sub(_LINK, "", what).rstrip(" ,")
    raise ActionError(tr(UNREADABLE))


def _split_in_another_language(text: str, *, at_the_end: bool) -> tuple[NamedTime, str] | None:
    for words in times_in(text):
        before, after = text[: words.start].rstrip(" ,，、"), text[words.end :]
        if not before or (at_the_end and not after):
            lacks_its_hour = not re.search(r"\d", words.english) and re.match(
                r"(\S+ ){0,2}\d", after
            )
            if lacks_its_hour or re.search(r"\d$", before):
                raise ActionError(tr(UNREADABLE))
            return when_in(words.english), re.sub(r"^(?:de |que |提醒我)", "", before or after)
    return None


@dataclass(frozen=True, slots=True)
class UpcomingDay:
    day: date
    """The last that may be meant, since a late question is better than an early one."""
    start: time | None
    is_exact: bool
    """Whether it is that very day, and not some time in a week."""


def find_upcoming(clause: str, now: datetime) -> tuple[UpcomingDay | None, str]:
    """The day and time named anywhere in a clause, and the clause without them."""
    try:
        said, words, rest = _scattered(clause)
        has_clock, named = "clock" in said, _named_time(said)
        day = _last_day(named, words, now.date()) if words and not named.wait else None
    except (ActionError, OverflowError, ValueError):
        return None, clause
    if day is None or named.zone or day > now.date() + FURTHEST_PLAN:
        return None, clause
    # A plan `at 7` is in the evening, and one `at 8` in the morning.
    start = next((each for each in named.times if each.hour != 7), [None, *named.times][-1])
    if day == now.date() and start and start <= now.time() and (has_clock or "morning" in words):
        return None, clause
    return UpcomingDay(day, start, not re.search(r"week|\bdays?\b(?! after)", words)), rest


def _scattered(text: str) -> tuple[_Fields, str, str]:
    """What the pieces of a time say wherever they stand, their words, and the other words."""
    said: _Fields = {}
    words, others, follows_a_day = "", [], False
    while text := text.lstrip():
        weekend = None if "date" in said else re.match(_WEEKEND + _END, text, re.I)
        piece = ({"date": True}, text[weekend.end() :]) if weekend else _piece(text, said)
        taken = text.removesuffix(piece[1]) if piece else ""
        if piece and (follows_a_day or not _ONLY_WORDS.fullmatch(taken)):
            said |= piece[0]
            words, text, follows_a_day = f"{words} {taken.lower()}", piece[1], "date" in piece[0]
        else:
            word, _, text = text.partition(" ")
            others.append(word)
            follows_a_day = False
    return said, words, " ".join(others)


def _last_day(named: NamedTime, words: str, today: date) -> date | None:
    monday = today - today.weekday() * DAY
    if "weekend" in words:
        return monday + DAY * (13 if "next" in words else 6)
    if "next week" in words:
        return monday + 11 * DAY
    if named.weekday is not None:
        day = monday + named.weekday * DAY
        is_this_week = day > today or (day == today and "this" in words)
        return day if is_this_week and "next" not in words else day + 7 * DAY
    return next((day + named.overnight * DAY for day in named.dates(today) if day >= today), None)


def _tidied(text: str) -> str:
    if len(text) > LONGEST_REQUEST:
        raise ActionError(tr("That is too long for a reminder. Shorten it."))
    if re.match(r"(?i)\s*(me )?(every|each|daily|weekly)\b", text):
        raise ActionError(tr(ONLY_ONCE))
    return " ".join(text.split()).rstrip(".!?")


def _leading(text: str) -> tuple[NamedTime | None, str]:
    """The time with which a text starts, and what is left. Each kind of piece may come once."""
    said: _Fields = {}
    while piece := _piece(text, said):
        found, text = piece
        said |= found
    return _named_time(said) if said else None, text


def _named_time(said: _Fields) -> NamedTime:
    hour, part = said.pop("clock", None), said.pop("part", None)
    if hour or part:
        if said.get("wait"):
            raise ActionError(tr(UNREADABLE))
        said |= {"times": _times(hour, part), "is_local": True}
        is_small_hours = part == "night" and said["times"][0].hour < 6
        said["overnight"] = is_small_hours or (hour or {}).get("name") == "midnight"
    return NamedTime(**{key: value for key, value in said.items() if key != "date"})


def _piece(text: str, said: _Fields) -> tuple[_Fields, str] | None:
    for kind, pattern, read in _PIECES:
        if kind not in said and (match := re.match(f"(?:{pattern}){_END}", text, re.I | re.A)):
            return {kind: True} | read(match), text[match.end() :]
    if (
        said.keys() & {"is_local", "clock", "part"}
        and "zone" not in said
        and (match := re.match(_ZONE, text))
    ):
        name = match[1] or match[2]
        if name.lower() in ("my", "local", "my local"):
            return {}, text[match.end() :]
        try:
            return {"zone": zone_named(name)}, text[match.end() :]
        except InvalidValue as error:
            if match[1]:  # else they are words of the reminder, as in `dinner time`
                raise ActionError(no_such_zone(error)) from None
    return None


def _span(match: re.Match[str]) -> _Fields:
    seconds = days = months = 0.0
    for digits, short, words, long, half in re.findall(_SPAN, match[0].lower()):
        count = (float(digits) if digits else _COUNTS_IN_WORDS[words]) + 0.5 * bool(half)
        if (unit := short or long).startswith(("mo", "y")):
            months += count * (12 if unit[0] == "y" else 1)
        elif unit[0] in "dw" and count % 1 == 0:
            days += count * unit_in(unit).days
        else:
            seconds += count * unit_in(unit).total_seconds()
    if months % 1 or seconds > 1e12:
        raise ActionError(tr(UNREADABLE))
    return {"wait": timedelta(seconds=seconds), "days": int(days), "months": int(months)}


def _named_day(match: re.Match[str]) -> _Fields:
    word = match[0].lower()
    part = {"part": "night"} if "night" in word else {}
    days = 2 if "after" in word else 7 if "week" in word else int(word.startswith(("tom", "tm")))
    return {"days": days, "is_local": True} | part


def _weekday(match: re.Match[str]) -> _Fields:
    weekday = weekday_in(match["name"])
    return {"weekday": weekday, "days": int(bool(match["next"])), "is_local": True}


def _date(match: re.Match[str]) -> _Fields:
    numbers = {
        key: month_in(text) if key == "month" else int(text)
        for key, text in match.groupdict().items()
        if text
    }
    return numbers | {"is_local": True}


def _clock(match: re.Match[str]) -> _Fields:
    return {"clock": {key: (text or "").lower() for key, text in match.groupdict().items()}}


def _times(clock: dict[str, str] | None, part: str | None) -> tuple[time, ...]:
    """Without am or pm, 1 to 6 are in the afternoon, and 7 to 11 whichever comes first."""
    if not clock:
        return (PARTS_OF_DAY[str(part)],)
    if name := clock.get("name"):
        return (NAMED_TIMES[name],)
    written, half, minute = clock["hour"], clock.get("half"), int(clock.get("minute") or 0)
    hour = HOURS.get(written) or int(written)
    if hour > (12 if half else 23) or minute > 59:
        raise ActionError(tr(UNREADABLE))
    if not half and (hour > 12 or written.startswith("0")):
        return (time(hour, minute),)
    early, late = time(hour % 12, minute), time(hour % 12 + 12, minute)
    if half:
        return (early if half == "a" else late,)
    if part:
        return (early if part == "morning" or (part == "night" and hour % 12 < 6) else late,)
    return (late,) if hour % 12 < 7 else (early, late)


def _stamp(text: str) -> NamedTime:
    """ISO 8601, which a model may write."""
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        raise ActionError(tr(UNREADABLE)) from None
    day: _Fields = {"year": at.year, "month": at.month, "day": at.day}
    return NamedTime(**day, times=(at.time(),), is_local=True, zone=at.tzinfo)


_PIECES: tuple[tuple[str, str, Callable[[re.Match[str]], _Fields]], ...] = (
    ("date", rf"(?:in |after )?{_SPAN}(?:,? ?(?:and )?{_SPAN})*(?: from now| later)?", _span),
    (
        "date",
        r"(?:later )?(?:today|tonight)|(?:(?:the )?day after )?tomm?orr?ow|tmrw?|next week",
        _named_day,
    ),
    ("date", rf"{_ON}(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)", _date),
    ("date", rf"{_ON}{_DAY} (?:of )?{MONTH}{_YEAR}", _date),
    ("date", rf"{_ON}{MONTH} (?:the )?{_DAY}{_YEAR}", _date),
    ("date", rf"{_ON}(?<=the )(?P<day>\d\d?)(?:st|nd|rd|th)", _date),
    ("date", rf"(?:on )?(?:this |(?P<next>next ))?(?:coming )?(?P<name>{WEEKDAY})", _weekday),
    ("clock", rf"{_AT}?(?P<name>{'|'.join(NAMED_TIMES)})", _clock),
    ("clock", rf"{_AT}?{_HOUR}{_MINUTE}?{_HALF}", _clock),
    ("clock", rf"{_AT}?(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d)?", _clock),
    ("clock", rf"{_AT}{_HOUR}{_MINUTE}?(?: o'?clock)?(?! (?:thirty|fifteen|forty|\d))", _clock),
    (
        "part",
        rf"(?:this |in the |at )?(?P<part>{'|'.join(PARTS_OF_DAY)})",
        lambda match: {"part": match["part"].lower()},
    ),
)
