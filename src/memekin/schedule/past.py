"""The days in the past that a question names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from memekin.schedule.english import (
    COUNTS,
    DAY,
    DAY_OF_MONTH,
    MONTH,
    WEEKDAY,
    month_in,
    months_on,
    weekday_in,
)

_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = COUNTS | {"a few": 3, "两": 2, "一": 1, "二": 2, "三": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_UNIT_DAYS |= {"天": 1, "日": 1, "周": 7, "週間": 7, "个月": 30, "ヶ月": 30, "年": 365}
_DAYS_BACK = {
    "day before yesterday|前天|一昨日|おととい": (2, 2),
    "anteayer|anteontem|vorgestern|avant-hier|позавчера": (2, 2),
    "yesterday|last night|昨天|昨晚|昨日|きのう": (1, 1),
    r"\b(?:ayer|anoche|ontem|gestern|hier (?:soir|matin)|вчера)\b": (1, 1),
    r"\b(?:hoy|hoje|heute|aujourd.hui|сегодня)\b": (0, 0),
    "semana pass?ada|letzte woche|semaine derni[eè]re|прошлой неделе": (13, 3),
    "today|this morning|今天|今日|今朝": (0, 0),
    "this week|(?:last|this|the) weekend|这周|今週": (7, 0),
    "last week|上周|上个?星期|先週": (13, 3),
}

_MONTH = rf"{MONTH}\b\.?"
_DAY = rf"{DAY_OF_MONTH}\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_IN = r"\b(?:in|during|of|since|last|this|early|late|mid|by|before|after|around)[ -]"


@dataclass(frozen=True, slots=True)
class Period:
    start: datetime
    end: datetime
    yearly: bool = False
    """No year was named, so the same days of earlier years are meant as well."""


def find_period(text: str, now: datetime) -> tuple[Period | None, str]:
    """The first period named in a lower-case text, and the text without it."""
    today = midnight_of(now)
    for pattern, read in _FORMS:
        if match := pattern.search(text):
            try:
                return read(match, today), f"{text[: match.start()]} {text[match.end() :]}"
            except (ValueError, OverflowError):
                continue  # No such day.
    return None, text


def midnight_of(now: datetime) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0)


def _calendar(match: re.Match[str], today: datetime) -> Period:
    parts = match.groupdict()
    name, year, day = parts.get("month") or "1", parts.get("year"), parts.get("day")
    month = _SEASONS.get(name) or month_in(name)
    start = today.replace(year=int(year or today.year), month=month, day=int(day or 1))
    if not year and start > today:
        start = start.replace(year=start.year - 1)
    months = 3 if name in _SEASONS else 1 if parts.get("month") else 12
    return Period(start, start + DAY if day else _months_on(start, months), yearly=not year)


def _numeric(match: re.Match[str], today: datetime) -> Period:
    """The day is first, unless it cannot be or slashes suggest an American date."""
    day, month = int(match[1]), int(match[3])
    if month > 12 or (match[2] == "/" and day <= 12):
        day, month = month, day
    start = today.replace(year=int(match["year"]), month=month, day=day)
    return Period(start, start + DAY)


def _ago(match: re.Match[str], today: datetime) -> Period:
    unit = _UNIT_DAYS[match[2]] * DAY
    middle = today + DAY / 2 - unit * (_COUNTS.get(match[1]) or int(match[1]))
    slack = unit * (1.5 if match[1].startswith("a ") else 0.6)
    return Period(middle - slack, middle + slack)


def _weekday(match: re.Match[str], today: datetime) -> Period:
    start = today - DAY * ((today.weekday() - weekday_in(match[1]) - 1) % 7 + 1)
    return Period(start, start + DAY)


def _days_back(first: int, last: int) -> "_Reader":
    return lambda _, today: Period(today - first * DAY, today - (last - 1) * DAY)


def _months_back(count: int) -> "_Reader":
    return lambda _, today: Period(_months_on(today, -count), _months_on(today, 1 - count))


def _last_year(_: re.Match[str], today: datetime) -> Period:
    end = today.replace(month=1, day=1)
    return Period(_months_on(end, -12), end)


def _months_on(moment: datetime, count: int) -> datetime:
    year, month = months_on(moment, count)
    return moment.replace(year=year, month=month, day=1)


_Reader = Callable[[re.Match[str], datetime], Period]
_READERS: dict[str, _Reader] = {
    rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)": _calendar,
    rf"\b(\d\d?)([./-])(\d\d?)\2{_YEAR}": _numeric,
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?": _calendar,
    rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?": _calendar,
    rf"\b{_MONTH},? (?:of )?{_YEAR}": _calendar,
    rf"\b(?P<month>{'|'.join(_SEASONS)}),? (?:of )?{_YEAR}": _calendar,
    rf"{_IN}{_MONTH}": _calendar,
    rf"\blast (?P<month>{'|'.join(_SEASONS)})\b": _calendar,
    rf"(?:{_YEAR}年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?": _calendar,
    rf"{_IN}{_YEAR}": _calendar,
    rf"(\d{{1,3}}|{'|'.join(_COUNTS)}) ?({'|'.join(_UNIT_DAYS)})(?:s? ago|前)": _ago,
    **{words: _days_back(*days) for words, days in _DAYS_BACK.items()},
    rf"\b(?:on|last) ({WEEKDAY})(?<=day)\b": _weekday,
    "this month|这个月|今月": _months_back(0),
    "last month|上个月|先月": _months_back(1),
    "last year|去年": _last_year,
}
_FORMS = [(re.compile(pattern), read) for pattern, read in _READERS.items()]
