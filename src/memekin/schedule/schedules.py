"""When and where a character posts, as owners write it and as it is told back to them."""

import hashlib
import math
import re
from dataclasses import astuple, dataclass, replace
from datetime import datetime, time, timedelta, tzinfo
from enum import StrEnum
from typing import Self

from memekin.core.errors import InvalidValue
from memekin.schedule.cron import DAY_NAMES, read_cron
from memekin.schedule.english import (
    NAMED_TIMES,
    UNIT,
    UNITS,
    WEEKDAY,
    QuietHours,
    duration_in,
    duration_text,
    plainly_typed,
    time_in,
)
from memekin.schedule.zones import zone_in_words, zone_named

EXAMPLE = "Try `daily 09:00`, `mon,thu 9pm Berlin`, `tomorrow at 9` or `every 4h meme about cats`"
USUAL_TIME = time(12)
_DAY = rf"{WEEKDAY}(?:(?<=day)s)?\b"
_AND = r"(?: ?[,&+/] ?(?:and )?| and | )"
_SPAN = rf"(?:{_DAY}(?:(?: ?- ?| to ){_DAY})?|week(?:day|end)s?\b)"
_NTH = r"(?P<nth>[12]\d|3[01]|[1-9])(?:st|nd|rd|th)"
_DAYS = re.compile(
    rf"(?:daily|(?:every|each) ?day)\b|(?:weekly )?(?:every |each |on )?({_SPAN}(?:{_AND}{_SPAN})*)"
    rf"|(?P<monthly>monthly|(?:every|each) month)\b(?: (?:on )?the {_NTH})?"
)
_TIME = rf"(?:\d\d?(?:[:.h]?\d\d)?(?: ?[ap]\.?m\b\.?|h)?|{'|'.join(NAMED_TIMES)})(?![\w:])"
_TIMES = re.compile(rf"(?:at |@ ?)?({_TIME}(?:{_AND}{_TIME})*)")
_UNIT = rf"{UNIT}(?![a-z])"
_INTERVAL = re.compile(rf"hourly\b|every ?((?:[\d.]+ ?{_UNIT} ?)+|(?:hour|minute|week)\b)")
_GROUPS = {"weekday": "1-5", "weekend": "0,6"}
_GROUP_WORDS = {tuple(range(7)): "daily", (1, 2, 3, 4, 5): "weekdays", (0, 6): "weekends"}
_ID = r"([1-9]\d{0,19})"
_DISCORD = r"(?:discord:)?(?:https?://)?(?:\w+\.)?discord(?:app)?\.com/channels"
_TELEGRAM = r"(?:telegram:)?(?:https?://)?(?:t|telegram)\.me"
_SPELLINGS = {
    r"x|twitter|(?:x|twitter)\.com": "x",
    rf"discord:#?{_ID}": r"discord:\1",
    rf"(?:discord:)?<#{_ID}>": r"discord:\1",
    rf"{_DISCORD}/\d+/{_ID}(?:/\d+)?/?": r"discord:\1",
    r"(?:telegram|tg):(-?\d{1,20}(?::\d{1,20})?|@\w{1,32})": r"telegram:\1",
    rf"{_TELEGRAM}/c/{_ID}/?": r"telegram:-100\1",
    rf"{_TELEGRAM}/c/{_ID}/{_ID}/\d+/?": r"telegram:-100\1:\2",
    rf"{_TELEGRAM}/(?:s/)?(?!joinchat)([a-z]\w{{3,31}})/?": r"telegram:@\1",
}
_REMEDIES = {
    rf"{_TELEGRAM}/c/": (
        "That link may be a message's or a topic's. For `t.me/c/123/45` write `telegram:-100123`,"
        " or `telegram:-100123:45` for the topic"
    ),
    r".*discord": "Right-click the channel, choose Copy Link, and paste that",
    rf"telegram|tg:|{_TELEGRAM}": (
        "Write `telegram:CHAT_ID`, `telegram:CHAT_ID:TOPIC_ID` or `telegram:@name`"
    ),
    r"(?:https?://)?(?:x|twitter)\b": "Write just `x`: a character posts from its own account",
    "": "Write `discord:CHANNEL_ID`, `telegram:CHAT_ID` or `x`",
}
MINUTE = timedelta(minutes=1)
LONGEST_INTERVAL = timedelta(days=366)
MAX_TOPIC = 200
_DAY_MINUTES = 24 * 60
_MAX_WORDS = 500
_FORM = re.compile(r"\b(?:as )?(?:an? )?(meme|text|mixed)s?\b")


def read_timing(text: str) -> tuple[str | timedelta, str]:
    """The cron line or interval that opens a lower-case text, and the rest. Or `InvalidValue`."""
    if found := _INTERVAL.match(text):
        if (every := duration_in(found[1] or "1h")) is None:
            raise InvalidValue("has an interval that cannot be read", EXAMPLE)
        return every, text[found.end() :]
    days, rest = _take(_DAYS, text)
    times, rest = _take(_TIMES, rest)
    if not days:
        days, rest = _take(_DAYS, rest)
    if not days:
        raise InvalidValue("does not say on which days", EXAMPLE)
    clock = [time_in(each) for each in re.findall(_TIME, times[1])] if times else [USUAL_TIME]
    known = sorted({each for each in clock if each is not None})
    if None in clock or re.match(r"(?:at )?[\d:]", rest):
        raise InvalidValue("has a time that cannot be read", EXAMPLE)
    if len({each.minute for each in known}) > 1:
        remedy = "Give each a schedule, or try `daily 09:00, 18:00`"
        raise InvalidValue("has times with different minutes", remedy)
    hours = ",".join(str(each.hour) for each in known)
    day = days["nth"] or ("1" if days["monthly"] else "*")
    return f"{known[0].minute} {hours} {day} * {_weekdays(days[1]) if days[1] else '*'}", rest


def _take(pattern: re.Pattern[str], text: str) -> tuple[re.Match[str] | None, str]:
    found = pattern.match(text)
    return found, text[found.end() :].lstrip(" ,") if found else text


def _weekdays(text: str) -> str:
    return ",".join(
        _GROUPS.get(span[:7]) or "-".join(day[:3] for day in re.findall(_DAY, span))
        for span in re.findall(_SPAN, text)
    )


def cron_in_words(line: str) -> str:
    cron = read_cron(line)
    times = _joined([f"{each // 60:02}:{each % 60:02}" for each in cron.times[:4]])
    if len(cron.months) == 12 and len(cron.days) == 31:
        weekdays = tuple(range(7)) if cron.either_day else cron.weekdays
        names = [f"{DAY_NAMES[day].title()}s" for day in sorted(weekdays, key=lambda day: day or 7)]
        if len(weekdays) == 7 and len(cron.hours) == 24 and cron.minutes == (0,):
            return "every hour"
        if len(cron.times) <= 4:
            return f"{_GROUP_WORDS.get(weekdays) or _joined(names)} at {times}"
    is_monthly = (len(cron.months), len(cron.days), len(cron.weekdays)) == (12, 1, 7)
    if is_monthly and not cron.either_day and len(cron.times) <= 4:
        [day] = cron.days
        ending = "th" if 10 < day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
        return f"monthly on the {day}{ending} at {times}"
    return f"cron `{line}`"


def interval_in_words(every: timedelta) -> str:
    short = duration_text(every)
    if not (found := re.fullmatch(r"(\d+)([dhm])", short)):
        return f"every {short}"
    unit = next(name for name in UNITS if name[0] == found[2])
    return f"every {unit}" if found[1] == "1" else f"every {found[1]} {unit}s"


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


@dataclass(frozen=True, slots=True)
class Target:
    platform: str
    chat: str = ""
    """A channel's or a thread's id on Discord. On Telegram `ID`, `ID:TOPIC` or `@name`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Also from a pasted link. Raises `InvalidValue`."""
        text = re.sub(r"\s*:\s*", ":", plainly_typed(text[:200]).strip())
        for pattern, spelling in _SPELLINGS.items():
            if found := re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE):
                platform, _, chat = found.expand(spelling).partition(":")
                return cls(platform, chat)
        remedy = next(words for start, words in _REMEDIES.items() if re.match(start, text.lower()))
        raise InvalidValue("is not a place to post", remedy)

    def __str__(self) -> str:
        return f"{self.platform}:{self.chat}" if self.chat else self.platform


class PostMode(StrEnum):
    LIVE = "live"
    DRY_RUN = "dry-run"
    APPROVE = "approve"


class PostForm(StrEnum):
    TEXT = "text"
    MEME = "meme"
    MIXED = "mixed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    """It has one of `cron`, `every` and `at`."""

    to: Target
    cron: str = ""
    every: timedelta | None = None
    at: datetime | None = None
    """Its one slot. Without an offset, it is by the clocks of the schedule's zone."""
    jitter: timedelta = timedelta()
    timezone: str = ""
    """The one in the settings, if empty."""
    quiet_hours: QuietHours | None = None
    grace: timedelta = timedelta(hours=1)
    """How late a post may be."""
    about: tuple[str, ...] = ()
    """Its topics. The character's, if there are none."""
    form: PostForm = PostForm.TEXT
    mode: PostMode = PostMode.LIVE

    @property
    def key(self) -> str:
        """From the slots and the target alone, so that other edits keep the schedule's history."""
        timing: object = self.at.isoformat() if self.at else None
        if not self.at:
            timing = duration_text(self.every) if self.every else astuple(read_cron(self.cron))
        text = f"{timing} {self.timezone} {str(self.to).lower()}"
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def is_always_quiet(self) -> bool:
        if self.quiet_hours is None:
            return False
        if self.at:
            return not self.at.tzinfo and self.quiet_hours.includes(self.at.time())
        if self.every is None:
            minutes = read_cron(self.cron).times
        else:
            step = math.gcd(self.every // MINUTE, _DAY_MINUTES)
            minutes = [*range(60 * USUAL_TIME.hour % step, _DAY_MINUTES, step)]
        return all(self.quiet_hours.includes(time(*divmod(each, 60))) for each in minutes)

    def moment(self, zone: tzinfo) -> datetime | None:
        """`at`, in the schedule's zone."""
        if self.at is None:
            return None
        return self.at.astimezone(zone) if self.at.tzinfo else self.at.replace(tzinfo=zone)

    def in_words(self) -> str:
        """Its timing, such as `weekdays at 08:30 (Europe/Berlin)`."""
        if self.at:
            at = (self.timezone and self.moment(zone_named(self.timezone))) or self.at
            words = f"once, on {at:%a} {at.day} {at:%b %Y at %H:%M}"
            words += "" if self.timezone else f" {at:%Z}".rstrip()
        else:
            words = interval_in_words(self.every) if self.every else cron_in_words(self.cron)
        return f"{words} ({zone_in_words(self.timezone)})" if self.timezone else words


def usual_mode(to: Target) -> PostMode:
    return PostMode.APPROVE if to.platform == "x" else PostMode.LIVE


def schedule_from_words(text: str, to: Target, now: datetime | None = None) -> Schedule:
    """From `daily 09:00 Berlin meme about mondays`. Raises `InvalidValue`.

    Given `now` in the default zone, it also reads one moment, such as `tomorrow at 9`.
    """
    if len(text) > _MAX_WORDS:
        raise InvalidValue(f"is longer than {_MAX_WORDS} characters", EXAMPLE)
    when, *topic = re.split(r"(?i)\babout\b:?", " ".join(text.split()), maxsplit=1)
    about = tuple(each.strip() for each in topic)
    if not all(0 < len(each) <= MAX_TOPIC for each in about):
        raise InvalidValue(f"needs 1 to {MAX_TOPIC} characters after `about`", EXAMPLE)
    when, is_a_recap = re.subn(r"\b(?:an? )?recap\b", "", plainly_typed(when).lower())
    about = ("recap",) if is_a_recap else about
    form = _FORM.search(when)
    words = " ".join(_FORM.sub("", when).split()).strip("`\"'“” ")
    schedule = Schedule(
        to=to, about=about, form=PostForm(form[1]) if form else PostForm.TEXT, mode=usual_mode(to)
    )
    try:
        return _repeating(schedule, words)
    except InvalidValue:
        from memekin.schedule.future import moment_in

        if not (now and (once := moment_in(words, now, USUAL_TIME))):
            raise
    return replace(schedule, at=once[0], timezone=once[1])


def _repeating(schedule: Schedule, words: str) -> Schedule:
    timing, rest = read_timing(words)
    if isinstance(timing, timedelta) and (
        timing % MINUTE or not timedelta(hours=1) <= timing <= LONGEST_INTERVAL
    ):
        raise InvalidValue(
            "must be from an hour to a year apart, in whole minutes", "Try `every 4h`"
        )
    return replace(
        schedule,
        cron=timing if isinstance(timing, str) else "",
        every=None if isinstance(timing, str) else timing,
        timezone=_zone_in(rest),
    )


def _zone_in(words: str) -> str:
    if not (name := words.strip(" ,.!()").removeprefix("in ")):
        return ""
    if re.match(r"at |\d", name):
        raise InvalidValue("has both an interval and a time of day", EXAMPLE)
    try:
        return zone_named(name).key
    except InvalidValue as error:
        remedy = f"{error.remedy}, and put a topic after `about`: `daily 09:00 Berlin about cats`"
        raise InvalidValue(f"has something after its time that {error.problem}", remedy) from None
