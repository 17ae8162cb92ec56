"""What a line of Unix cron means, and the moments at which cronsim has it fire."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from memekin.core.errors import InvalidValue
from memekin.schedule.english import MONTHS, WEEKDAYS, plainly_typed

DAY_NAMES = (WEEKDAYS[-1], *WEEKDAYS[:-1])
MAX_LENGTH = 400

_LONGEST_CLOCK_CHANGE = timedelta(hours=3)
_NICKNAMES = {
    "@hourly": "0 * * * *",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
}
_FIVE = 'Write minute, hour, day, month and weekday, as in `"0 9 * * mon"`'
_NAME = "|".join(name[:3] for name in (*DAY_NAMES, *MONTHS))
_SLASHED_NAMES = re.compile(rf"\b(?:{_NAME})[a-z]*/(?:{_NAME})")
_PART = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d+))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Cron:
    """A schedule's stored id is made from these fields, so they must stay as they are."""

    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    """Sunday is 0."""
    either_day: bool
    """Whether a date needs only one of `days` and `weekdays`."""
    real_time: bool
    """Whether it fires as often as a clock change shows its time: twice, or not at all."""

    @property
    def times(self) -> list[int]:
        """In minutes from midnight."""
        return [60 * hour + minute for hour in self.hours for minute in self.minutes]

    def moments(self, zone: ZoneInfo, since: datetime) -> Iterator[int]:
        """In whole seconds since 1970, from `since` on."""
        start = (since.astimezone(UTC) - _LONGEST_CLOCK_CHANGE).astimezone(zone)
        moments: Iterator[float]
        if self.real_time:
            moments = self._as_shown(start)
        else:
            moments = map(datetime.timestamp, CronSim(self.line, start))
        last = since.timestamp() - 1
        for moment in moments:
            if moment > last:
                yield int(last := moment)

    @property
    def line(self) -> str:
        """For cronsim, which knows no nickname, long name or range that wraps round."""
        fields = [",".join(map(str, values)) for values in astuple(self)[:5]]
        if not self.either_day:  # a star says so, and this one adds only the field's first value
            at = 2 if self.days[0] == 1 else 4
            fields[at] = f"*/99,{fields[at]}"
        return " ".join(fields)

    def _as_shown(self, start: datetime) -> Iterator[float]:
        """By the wall clock: in a zone, cronsim loses times where the clocks move half an hour."""
        repeats: deque[float] = deque()
        for wall in CronSim(self.line, start.replace(tzinfo=None)):
            first, second = (wall.replace(tzinfo=start.tzinfo, fold=n).timestamp() for n in (0, 1))
            while repeats and repeats[0] < first:
                yield repeats.popleft()
            if first <= second:  # else the clocks skip it
                yield first
            if first < second:
                repeats.append(second)


@dataclass(frozen=True, slots=True)
class _Field:
    name: str
    values: range
    names: tuple[str, ...] = ()

    def read(self, text: str) -> tuple[int, ...]:
        return tuple(sorted({value for part in text.split(",") for value in self._part(part)}))

    def _part(self, text: str) -> list[int]:
        if not (part := _PART.fullmatch(text)):
            raise self._unreadable()
        low, size = self.values.start, len(self.values)
        first = self._value(part["first"]) if part["first"] else low
        last = self._value(part["last"]) if part["last"] else self.values[-1]
        if part["first"] and not part["last"] and not part["step"]:
            last = first
        if not 1 <= (step := int(part["step"] or 1)) <= size:
            remedy = f"Use a step from 1 to {size}, or in place of `cron` one such as `every: 90m`"
            raise InvalidValue(f"has a step that its {self.name} field cannot take", remedy)
        last += size if last < first else 0
        return [low + (value - low) % size for value in range(first, last + 1, step)]

    def _value(self, word: str) -> int:
        if word.isdigit() and (int(word) in self.values or (self.names, word) == (DAY_NAMES, "7")):
            return int(word)
        for value, name in enumerate(self.names, self.values.start):
            if len(word) >= 3 and name.startswith(word):
                return value
        raise self._unreadable()

    def _unreadable(self) -> InvalidValue:
        high = 7 if self.names == DAY_NAMES else self.values[-1]
        names = f" or names such as `{self.names[1][:3]}`" if self.names else ""
        return InvalidValue(
            f"has something in its {self.name} field that Unix cron does not know",
            f"Use `*`, or {self.values.start} to {high}{names}, in lists, ranges or steps",
        )


_FIELDS = (
    _Field("minute", range(60)),
    _Field("hour", range(24)),
    _Field("day", range(1, 32)),
    _Field("month", range(1, 13), MONTHS),
    _Field("weekday", range(7), DAY_NAMES),
)


def tidy_cron(line: str) -> str:
    """The line without the capitals, long dashes and spaces that it was typed with."""
    return " ".join(plainly_typed(line).lower().strip("`").split()).replace(", ", ",")


@lru_cache(maxsize=256)
def read_cron(line: str) -> Cron:
    """Raises `InvalidValue`."""
    words = _five_fields(line)
    minutes, hours, days, months, weekdays = map(_Field.read, _FIELDS, words)
    # As in Vixie's cron, `*/2` counts as a star here, though it leaves days out.
    either_day = not (words[2].startswith("*") or words[4].startswith("*"))
    real_time = words[1].startswith("*") or len(hours) == 24
    cron = Cron(minutes, hours, days, months, weekdays, either_day, real_time)
    try:
        CronSim(cron.line, datetime.now(UTC))
    except CronSimError:
        remedy = "Change the day or the month"
        raise InvalidValue("names a day that its month never has", remedy) from None
    return cron


def _five_fields(line: str) -> list[str]:
    if len(line) > MAX_LENGTH:
        raise InvalidValue(f"is longer than {MAX_LENGTH} characters", "Use ranges and steps")
    line = tidy_cron(line)
    if line.startswith(("every", "@every")):
        raise InvalidValue(
            "is an interval, not a cron line", "Replace it with one such as `every: 4h`"
        )
    if f"@{line}" in _NICKNAMES:
        line = f"@{line}"
    if line.startswith("@") and line not in _NICKNAMES:
        remedy = f"Use one of {', '.join(f'`{name}`' for name in _NICKNAMES)}"
        raise InvalidValue("is not a nickname for a time", remedy)
    words = _NICKNAMES.get(line, line).replace("?", "*").split()
    if _SLASHED_NAMES.search(line):
        raise InvalidValue("has names with `/` between them", "Use commas, as in `mon,wed,fri`")
    if re.search(r"tz=|[a-z]/[a-z]", line):
        raise InvalidValue("holds a time zone or a command", "Remove it; a zone goes in `timezone`")
    if len(words) in (6, 7):
        remedy = f"Leave out the seconds, the year or the command. {_FIVE}"
        raise InvalidValue(f"has {len(words)} fields, and Unix cron has 5", remedy)
    if len(words) != 5:
        raise InvalidValue("does not have the 5 fields of a cron line", _FIVE)
    return words
