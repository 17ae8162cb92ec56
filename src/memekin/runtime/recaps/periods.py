"""The stretch of time that a recap covers, from a member's words or from a schedule."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memekin.languages import tr
from memekin.schedule.english import DAY, WEEKDAY, duration_in, time_in, weekday_in
from memekin.schedule.past import find_period, midnight_of
from memekin.schedule.schedules import Schedule
from memekin.schedule.timetable import Timetable

LONGEST = timedelta(days=31)
LONGEST_WORDS = 100
_LEAD = re.compile(r"(?:(?:for|of|in|over|the|this|last|past) )+")
_RECAP = re.compile(r"\brecaps?\b|\bwhat happened\b(?! (?:to|in|at) (?!the|this))")
_SUMMARY = re.compile(r"\b(?:summary|digest|round-?up|highlights|in review)\b")
_OF_THE_ROOM = re.compile(
    r"\b(?:chat|room|channel|server|group|community|members|conversations?|talk|here|everyone)\b"
)
_ONLY_A_TIME = re.compile(
    r"\b(?:an?|the|of|this|our|last|past|short|quick|today|yesterday|(?:dai|week|month|night)ly"
    r"|day|week|weekend|month|evening)(?:['’]s)?\b|\W"
)


@dataclass(frozen=True, slots=True)
class RecapPeriod:
    start: datetime
    """In the zone in which its times are told."""
    end: datetime | None = None
    """None for one that runs up to the present."""

    def in_words(self, now: datetime) -> str:
        today = midnight_of(now.astimezone(self.start.tzinfo))
        if self.end is None:
            since = self.moment(self.start, now)
            return tr("Today") if self.start == today else tr("Since {time}", time=since)
        if (self.start, self.end) == (today - DAY, today):
            return tr("Yesterday")
        days = self.start.date(), (self.end - timedelta.resolution).date()
        return " – ".join(dict.fromkeys(map(str, days)))

    def moment(self, at: datetime, now: datetime) -> str:
        """In digits, which read in any language."""
        at, now = at.astimezone(self.start.tzinfo), now.astimezone(self.start.tzinfo)
        if at.date() == now.date():
            return f"{at:%H:%M}"
        return f"{at:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def period_in(words: str, now: datetime) -> RecapPeriod | None:
    """None unless they name a time that has begun, and is no longer than `LONGEST`."""
    text = " ".join(words.lower().split()).strip(".?!")
    try:
        period = _read(text, now) if len(text) <= LONGEST_WORDS else None
    except OverflowError:
        return None
    if period is None or period.start > now or (period.end or now) - period.start > LONGEST + DAY:
        return None
    return period if period.end and period.end <= now else RecapPeriod(period.start)


def asks_for_a_recap(topic: str) -> bool:
    """Of a schedule's topic: so does `weekly recap`, but not `a recap of the cup final`."""
    rest, is_recap = _RECAP.subn(" ", topic.lower())
    rest, is_summary = _SUMMARY.subn(" ", rest)
    is_bare = not _ONLY_A_TIME.sub("", rest)
    return bool(is_recap or is_summary) and (is_bare or bool(_OF_THE_ROOM.search(rest)))


def is_a_recap(schedule: Schedule) -> bool:
    return any(map(asks_for_a_recap, schedule.about))


def since_the_slot_before(timetable: Timetable, at: datetime) -> RecapPeriod:
    """At most `LONGEST`, and a day for the only slot.

    The search widens by steps, since slots may be a minute apart.
    """
    for span in (timedelta(hours=2), 2 * DAY, LONGEST):
        earlier = []
        for slot in timetable.after(at - span):
            if slot.at.timestamp() >= at.timestamp():
                break
            earlier.append(slot.at)
        if earlier:
            return RecapPeriod(earlier[-1])
    repeats = any(slot.at.timestamp() > at.timestamp() for slot in timetable.after(at))
    return RecapPeriod((at - (LONGEST if repeats else DAY)).astimezone(timetable.zone))


def _read(text: str, now: datetime) -> RecapPeriod | None:
    today, named = midnight_of(now), text.removeprefix("since ")
    is_since = named != text
    bare = named[lead.end() :] if (lead := _LEAD.match(named)) else named
    if not text:
        return RecapPeriod(today)
    if is_since and (clock := time_in(bare)):
        start = today.replace(hour=clock.hour, minute=clock.minute)
        return RecapPeriod(start if start <= now else start - DAY)
    if length := 30 * DAY if bare == "month" and named != "last month" else duration_in(bare):
        return RecapPeriod((now.astimezone(UTC) - length).astimezone(now.tzinfo))
    if re.fullmatch(WEEKDAY, bare):
        back = (today.weekday() - weekday_in(bare)) % 7 or 7 * named.startswith("last ")
        start = today - DAY * back
        return RecapPeriod(start, None if is_since else start + DAY)
    found, rest = find_period(named, now)
    if found is None or _LEAD.sub("", f"{rest.strip()} ").strip():
        return None
    return RecapPeriod(found.start, None if is_since else found.end)
