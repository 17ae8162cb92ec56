"""The English words for times, and the reading of a time of day or a length of time.

Schedules, reminders, plans and questions about the past all take their words from here.
"""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from memekin.core.errors import InvalidValue

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_ZERO_TO_NINETEEN = (
    "zero one two three four five six seven eight nine ten eleven twelve "
    "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: number for number, word in enumerate(_ZERO_TO_NINETEEN.split())}
NUMBERS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
HOURS = {word: number for word, number in NUMBERS.items() if 1 <= number <= 12}
COUNTS = HOURS | {"fifteen": 15, "twenty": 20, "thirty": 30, "a": 1, "an": 1, "a couple of": 2}
NAMED_TIMES = {"noon": time(12), "midday": time(12), "midnight": time(0)}
PARTS_OF_DAY = {"morning": time(9), "afternoon": time(15), "evening": time(18), "night": time(20)}
UNITS = {name: timedelta(**{f"{name}s": 1}) for name in ("week", "day", "hour", "minute", "second")}
DAY = UNITS["day"]

# Patterns, for lower-case text.
WEEKDAY = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
MONTH = rf"(?P<month>{'|'.join(MONTHS)}|sept|{'|'.join(name[:3] for name in MONTHS)})"
DAY_OF_MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
UNIT = rf"(?:(?:{'|'.join(UNITS)}|wk|hr|min|sec)s?|[wdhms])"

_TIME = re.compile(r"(\d\d?)(?:[:.h]?(\d\d)(?::00)?)? ?(?:h|([ap])\.?m\.?)?", re.ASCII)
_AMOUNT = re.compile(rf"(\d{{1,6}}(?:[.,]\d\d?)?) ?({UNIT})(?![a-z]),? ?(?:and )?", re.ASCII)


def weekday_in(word: str) -> int:
    """Of what `WEEKDAY` matches. Monday is 0."""
    return [name[:3] for name in WEEKDAYS].index(word[:3].lower())


def month_in(word: str) -> int:
    """Of digits, or of what `MONTH` matches."""
    return (
        int(word) if word.isdigit() else [name[:3] for name in MONTHS].index(word[:3].lower()) + 1
    )


def unit_in(word: str) -> timedelta:
    """Of what `UNIT` matches."""
    return next(length for name, length in UNITS.items() if name[0] == word[0])


def months_on(day: date, count: int) -> tuple[int, int]:
    """The year and the month that lie so many months after a day's."""
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return year, month + 1


def plainly_typed(text: str) -> str:
    """With `-` for every kind of dash, and the usual letters and digits for wide ones."""
    return re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", text))


def _plain(text: str) -> str:
    return " ".join(re.sub("[~〜]", "-", plainly_typed(text[:100])).lower().split())


def time_in(text: str) -> time | None:
    """The time of day in `9`, `09:00`, `21.30`, `9h30`, `9pm` or `noon`."""
    if not (found := _TIME.fullmatch(text := _plain(text))):
        return NAMED_TIMES.get(text)
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if minute > 59 or 60 * hour + minute > 24 * 60 or (half and not 1 <= hour <= 12):
        return None
    return time(hour % 12 + 12 * (half == "p") if half else hour % 24, minute)


def duration_in(text: str) -> timedelta | None:
    """The length of time in `90m`, `2h30m`, `1.5 hours` or `day`. A bare number is none, but 0."""
    text = re.sub(r"^(?:an? |one )?(?=[a-z]{3})", "1 ", _plain(text))
    text = re.sub(r"(\dh)(\d\d)$", r"\1\2m", text)
    if not text or _AMOUNT.sub("", text):
        return timedelta() if text == "0" else None
    amounts = (unit_in(unit) * float(n.replace(",", ".")) for n, unit in _AMOUNT.findall(text))
    return timedelta(seconds=round(sum(amounts, timedelta()).total_seconds()))


def duration_text(length: timedelta) -> str:
    """As `duration_in` reads it."""
    hours, seconds = divmod(length.seconds, 3600)
    amounts = zip((length.days, hours, *divmod(seconds, 60)), "dhms", strict=True)
    return "".join(f"{amount}{unit}" for amount, unit in amounts if amount) or "0m"


@dataclass(frozen=True, slots=True)
class QuietHours:
    start: time
    end: time

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `InvalidValue`."""
        remedy = "Write it as `22:00-08:00` or `10pm-8am`"
        ends = re.split(r" ?-+ ?| (?:to|until|till) ", _plain(text).removeprefix("from "))
        start, end = map(time_in, ends) if len(ends) == 2 else (None, None)
        if start is None or end is None:
            raise InvalidValue("is not a span of hours", remedy)
        if any(re.search(r"[ap]\.?m", each) for each in ends) and any(
            re.fullmatch(r"([1-9]|1[0-2])([:.]\d\d)?", each) for each in ends
        ):
            raise InvalidValue("has `am` or `pm` at one end only", remedy)
        if start == end:
            raise InvalidValue("ends when it starts, which leaves no hour to speak in", remedy)
        return cls(start, end)

    def covers(self, moment: datetime, zone: ZoneInfo) -> bool:
        return self.includes(moment.astimezone(zone).time())

    def includes(self, now: time) -> bool:
        if self.start < self.end:
            return self.start <= now < self.end
        return now >= self.start or now < self.end

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"
